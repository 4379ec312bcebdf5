#include "libuma/device/async_queue.h"

#include "libuma/device/transfer.h"
#include "libuma/support/on_unwind.h"
#include "libuma/support/plain.h"
#include "libuma/window/window.h"

namespace uma::lib {
namespace {

// Beyond this many, a failure is merged into the last.
constexpr size_t kMaxFailures = 64;

}  // namespace

AsyncQueue::AsyncQueue(Process& process, const Device& device)
    : process_(process),
      queue_(process.port(), {process.port().new_queue_id(false), device.port().device()}) {}

// It never waits for a ticket while it holds one. If other queues hold them all, this request is
// finished at once, so it does not `last`.
Ticket AsyncQueue::find_ticket(bool& lasts) {
  for (;; retire_oldest()) {
    if (Ticket ticket = queue_.lasting_ticket()) return ticket;
    if (requests_.empty()) break;
  }
  lasts = false;
  return queue_.take_ticket();
}

void AsyncQueue::retire_oldest() {
  Request& request = requests_.front();
  size_t bytes = 0;
  for (const MutableBytes result : request.results) bytes += result.size();
  const uma_status status = request.ticket.wait_for_answer_of(bytes);
  if (status == UMA_OK) {
    const std::byte* answer = request.ticket.answer().data();
    for (const MutableBytes result : request.results) {
      if (result.data() != nullptr) plain_move(result.data(), answer, result.size());
      answer += result.size();
    }
  } else if (failures_.size() == kMaxFailures) {
    failures_.back().last_call = request.call;
  } else if (failures_.empty() || failures_.back().last_call != request.call) {
    failures_.push_back({request.call, request.call, status, last_sentence()});
  }
  requests_.pop_front();
}

uma_status AsyncQueue::complete(uma_ticket call, bool waits) {
  while (!requests_.empty() && requests_.front().call <= call) {
    if (!waits && !requests_.front().ticket.ready())
      return fail(UMA_ERROR_NOT_READY, "the queue has not got that far");
    retire_oldest();
  }
  if (failures_.empty() || failures_.front().first_call > call) return UMA_OK;
  const uma_status status =
      fail(failures_.front().status, "%s", failures_.front().sentence.c_str());
  std::erase_if(failures_, [&](const Failed& failed) { return failed.last_call <= call; });
  return status;
}

uma_status AsyncQueue::gather(std::span<const uma_piece> pieces) {
  return move_pieces(pieces, false);
}
uma_status AsyncQueue::scatter(std::span<const uma_piece> pieces) {
  return move_pieces(pieces, true);
}

// The pieces before one that is refused are still moved.
uma_status AsyncQueue::move_pieces(std::span<const uma_piece> pieces, bool writes) {
  // A later call must not send what an abandoned one has gathered.
  OnUnwind drop([&] { batches_.clear(); });
  uma_status status = guarded([&] {
    for (const uma_piece& piece : pieces) UMA_TRY(move_piece(piece, writes));
    return UMA_OK;
  });
  drop.dismiss();
  std::vector<Batch> batches = std::exchange(batches_, {});
  for (Batch& batch : batches) {
    if (const uma_status sent = send(batch); sent != UMA_OK) status = sent;
  }
  return status;
}

uma_status AsyncQueue::move_piece(const uma_piece& piece, bool writes) {
  if (piece.bytes == 0) return UMA_OK;
  const VirtualAddress address = VirtualAddress::of(piece.fabric);
  Place place;
  Place buffer;
  UMA_TRY(in_context(locate(process_, address, piece.bytes, writes, place),
                     writes ? "write" : "read", address, piece.bytes));
  UMA_TRY(locate(process_, VirtualAddress::of(piece.buffer), piece.bytes, !writes, buffer));
  if (!place.by_packets() || place.entry.diverted || !may_defer(buffer)) {
    // It must not overtake a piece for the same address that waits in a batch.
    if (!place.local()) {
      for (Batch& batch : batches_) UMA_TRY(send(batch));
    }
    return writes ? transfer(process_, piece.fabric, piece.buffer, piece.bytes, Delivery::kPost)
                  : copy(process_, piece.buffer, piece.fabric, piece.bytes);
  }
  touch_pages(piece.buffer, piece.bytes, !writes);
  const PortId port = place.fabric_address().port();
  auto batch = std::ranges::lower_bound(batches_, port, {}, &Batch::port);
  if (batch == batches_.end() || batch->port != port) batch = batches_.insert(batch, {port});
  for (size_t done = 0, chunk = 0; done < piece.bytes; done += chunk) {
    chunk = chunk_at(address + done, piece.bytes - done);
    const Operation operation =
        (place + done).operation(writes ? Opcode::kStore : Opcode::kLoad, chunk);
    const size_t padded = round_up(operation.carried_bytes(), 8);
    if (batch->operations.size() + sizeof operation + padded > kMaxPayloadBytes ||
        batch->answer_bytes + operation.answered_bytes() > kMaxPayloadBytes) {
      UMA_TRY(send(*batch));
    }
    const size_t start = batch->operations.size();
    batch->operations.resize(start + sizeof operation + padded);
    std::memcpy(&batch->operations[start], &operation, sizeof operation);
    std::byte* data = static_cast<std::byte*>(piece.buffer) + done;
    if (writes) {
      plain_move(&batch->operations[start + sizeof operation], data, chunk);
    } else {
      batch->results.emplace_back(data, chunk);
      batch->answer_bytes += chunk;
    }
  }
  return UMA_OK;
}

uma_status AsyncQueue::send(Batch& batch) {
  Batch full = std::exchange(batch, {batch.port});
  if (full.operations.empty()) return UMA_OK;
  if (full.results.empty()) return queue_.post(full.port.node(), {full.operations});
  const auto submit_loads = [&](Ticket& ticket) {
    queue_.submit(ticket, RecordKind::kOperations, {full.operations});
    return UMA_OK;
  };
  return submit(submit_loads, std::move(full.results));
}

uma_status AsyncQueue::atomic(void* word, AtomicOp op, size_t bytes, const void* operand,
                              const void* expected, void* old) {
  const VirtualAddress address = VirtualAddress::of(word);
  Place place;
  UMA_TRY(in_context(locate(process_, address, bytes, true, place), "update", address, bytes));
  if (place.by_packets() && may_defer({VirtualAddress::of(old), !touches_window(old, bytes)})) {
    const auto submit_update = [&](Ticket& ticket) {
      submit_atomic(queue_, ticket, place, op, bytes, operand, expected);
      return UMA_OK;
    };
    return submit(submit_update, {{static_cast<std::byte*>(old), bytes}});
  }
  std::array<std::byte, kMaxAtomicBytes> seen{};
  UMA_TRY(lib::atomic(process_, address, op, bytes, operand, expected, seen.data()));
  return old != nullptr ? copy(process_, old, seen.data(), bytes) : UMA_OK;
}

uma_status AsyncQueue::fence() {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  const auto submit_quiet = [&](Ticket& ticket) {
    queue_.submit_own_quiet(ticket);
    return UMA_OK;
  };
  UMA_TRY(submit(submit_quiet, {}));
  if (!process_.observer().logs_accesses()) return UMA_OK;
  // The log has it where the writes have landed.
  while (!requests_.empty()) retire_oldest();
  process_.observer().note(check::Kind::kQuiet);
  return UMA_OK;
}

}  // namespace uma::lib
