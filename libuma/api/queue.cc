// The calls of <uma/queue.h>.
#include <uma/queue.h>

#include <cinttypes>
#include <mutex>
#include <optional>

#include "libuma/api/open_objects.h"
#include "libuma/collective/arguments.h"
#include "libuma/collective/multimem.h"
#include "libuma/device/mappings.h"
#include "libuma/device/queued_work.h"
#include "libuma/stream/stream.h"
#include "protocol/semantic/atomics.h"

using namespace uma;
using namespace uma::lib;

struct uma_queue final : InFlight {
  // Results are dropped, since their buffers may have gone.
  void detach() {
    Ticket ticket = work->queue().take_ticket();
    work->queue().submit_own_quiet(ticket);
    last_fence = Result::of(ticket.wait());
    work.reset();
  }
  void land() override {
    const std::lock_guard lock(mutex);
    if (!work) return;
    work->land();
    join();
  }
  // What the caller does next comes after the requests so far.
  void join() {
    Observer& observer = work->queue().port().observer();
    if (!agent || !observer.logs_accesses()) return;
    {
      const ActingAs acting(agent->get());
      signal_edge(observer, &agent);
    }
    observe_edge(observer, &agent, check::kForgets);
  }

  // The program uses it from one thread at a time, but any thread may free memory. A progress
  // callback may do so inside one of the queue's calls.
  std::recursive_mutex mutex;
  std::optional<AsyncQueue> work;
  std::optional<StreamAgent> agent;  // unless its user logs the requests
  Result last_fence;                 // once it is detached
  const pid_t owner = getpid();
};

namespace {

static_assert(UMA_ATOMIC_SWAP == static_cast<int>(AtomicOp::kSwap) &&
              UMA_ATOMIC_FLOAT_ADD == static_cast<int>(AtomicOp::kFloatAdd));

uma_status fail_inherited() {
  return fail(UMA_ERROR_NOT_INITIALIZED, "a forked child does not inherit its parent's queues");
}

template <class Body>
uma_status with_queue(uma_queue* queue, Body body) {
  return with_process([&](Process& process) {
    require_pointer(queue, "queue");
    if (!queue->work)
      return fail(UMA_ERROR_NOT_INITIALIZED, "the queue was made before uma_finalize");
    if (&queue->work->queue().port() != &process.port()) return fail_inherited();
    const std::lock_guard lock(queue->mutex);
    const QueueScope scope(queue->work->queue());
    return body(process, *queue->work);
  });
}

// Runs `body` as the queue's own agent, after all that the caller has done.
template <class Body>
uma_status as_agent(uma_queue& queue, Observer& observer, Body body) {
  if (!queue.agent || !observer.logs_accesses()) return body();
  signal_edge(observer, &queue.work);
  const ActingAs acting(queue.agent->get());
  observe_edge(observer, &queue.work, check::kForgets);
  return body();
}

// The ticket is given even if the call is refused, since some of its requests may be on their way.
template <class Body>
uma_status with_ticket(uma_queue* queue, uma_ticket* ticket, Body body) {
  return with_queue(queue, [&](Process& process, AsyncQueue& work) {
    const uma_ticket call = work.begin_call();
    if (ticket != nullptr) *ticket = call;
    return as_agent(*queue, process.observer(), [&] { return body(process, work); });
  });
}

std::span<const uma_piece> pieces_at(const uma_piece* pieces, size_t count) {
  if (count != 0) require_pointer(pieces, "pieces");
  return {pieces, count};
}

uma_status submit_multimem(uma_queue* queue, collective::Action action,
                           collective::Reduction reduction, const void* multicast,
                           const void* buffer, size_t count, uma_ticket* ticket) {
  return with_ticket(queue, ticket, [&](Process& process, AsyncQueue& work) {
    return multimem(process, &work, action, reduction, multicast, buffer, count);
  });
}

uma_status complete(uma_queue* queue, uma_ticket ticket, bool waits) {
  return with_queue(queue, [&](Process&, AsyncQueue& work) {
    if (ticket > work.last_call())
      return fail(UMA_ERROR_INVALID_ARGUMENT, "the queue has given no ticket %" PRIu64, ticket);
    const uma_status status = work.complete(ticket, waits);
    if (status != UMA_ERROR_NOT_READY) queue->join();
    return status;
  });
}

}  // namespace

uma_status uma_queue_create(int device, uma_queue** queue) {
  return with_process([&](Process& process) {
    require_pointer(queue, "queue");
    *queue = nullptr;
    auto made = std::make_unique<uma_queue>();
    const Device& gpu = open_device(process, device);
    made->work.emplace(process, gpu);
    if (process.observer().logs_accesses()) made->agent.emplace(gpu.port());
    process.feature<OpenObjects<uma_queue>>().add(made.get());
    process.feature<QueuedWork>().watch(*made);
    *queue = made.release();
    return UMA_OK;
  });
}

uma_status uma_queue_destroy(uma_queue* queue) {
  if (queue == nullptr) return UMA_OK;
  // A forked child has the tickets, but not the slots that they name.
  if (queue->owner != getpid()) return fail_inherited();
  const std::unique_ptr<uma_queue> owned(queue);
  if (!queue->work) return queue->last_fence.report();
  const uma_status status = with_ticket(queue, nullptr, [&](Process&, AsyncQueue& work) {
    UMA_TRY(work.fence());
    return work.complete(work.last_call(), true);
  });
  queue->join();
  Process::current()->feature<QueuedWork>().unwatch(*queue);
  Process::current()->feature<OpenObjects<uma_queue>>().remove(queue);
  return status;
}

uma_status uma_queue_gather(uma_queue* queue, const uma_piece* pieces, size_t count,
                            uma_ticket* ticket) {
  return with_ticket(queue, ticket, [&](Process&, AsyncQueue& work) {
    return work.gather(pieces_at(pieces, count));
  });
}

uma_status uma_queue_scatter(uma_queue* queue, const uma_piece* pieces, size_t count) {
  return with_queue(queue, [&](Process& process, AsyncQueue& work) {
    const uma_status status = as_agent(*queue, process.observer(),
                                       [&] { return work.scatter(pieces_at(pieces, count)); });
    // Its sources are reusable, and the process reads its own posted writes.
    queue->join();
    return status;
  });
}

uma_status uma_queue_fence(uma_queue* queue, uma_ticket* ticket) {
  return with_ticket(queue, ticket, [](Process&, AsyncQueue& work) { return work.fence(); });
}

uma_status uma_queue_atomic(uma_queue* queue, void* word, uma_atomic_op op, size_t bytes,
                            const void* operand, const void* expected, void* old,
                            uma_ticket* ticket) {
  return with_ticket(queue, ticket, [&](Process&, AsyncQueue& work) {
    const AtomicOp known{number_of(op)};
    if (!is_valid_atomic(known, bytes))
      return fail(UMA_ERROR_INVALID_ARGUMENT, "there is no such atomic on %zu bytes", bytes);
    require_pointer(operand, "operand");
    if (known == AtomicOp::kCompareSwap) require_pointer(expected, "expected");
    UMA_TRY(check_aligned(word, bytes));
    return work.atomic(word, known, bytes, operand, expected, old);
  });
}

uma_status uma_queue_multimem_store(uma_queue* queue, void* multicast, const void* src,
                                    size_t bytes, uma_ticket* ticket) {
  return submit_multimem(queue, collective::Action::kStore, kPlainBytes, multicast, src, bytes,
                         ticket);
}

uma_status uma_queue_multimem_reduce(uma_queue* queue, void* multicast, const void* src,
                                     size_t count, uma_type type, uma_op op, uma_ticket* ticket) {
  collective::Reduction reduction;
  UMA_TRY(check_reduction(type, op, reduction));
  return submit_multimem(queue, collective::Action::kReduce, reduction, multicast, src, count,
                         ticket);
}

uma_status uma_queue_multimem_load_reduce(uma_queue* queue, void* dst, const void* multicast,
                                          size_t count, uma_type type, uma_op op,
                                          uma_ticket* ticket) {
  collective::Reduction reduction;
  UMA_TRY(check_reduction(type, op, reduction));
  return submit_multimem(queue, collective::Action::kLoadReduce, reduction, multicast, dst, count,
                         ticket);
}

uma_status uma_queue_wait(uma_queue* queue, uma_ticket ticket) {
  return complete(queue, ticket, true);
}
uma_status uma_queue_test(uma_queue* queue, uma_ticket ticket) {
  return complete(queue, ticket, false);
}
