#include "compat/nccl/rendezvous.h"

#include <uma/access.h>

#include <cstdio>
#include <mutex>
#include <vector>

#include "compat/nccl/poller.h"

namespace uma::nccl {
namespace {

constexpr size_t kMaxBlockBytes = 256;
constexpr size_t kReasonBytes = 400;
constexpr uint64_t kBroken = uint64_t{1} << 63;

struct Created {
  std::mutex mutex;
  std::vector<Memory> memories;
};
Created& created = *new Created;

}  // namespace

struct Rendezvous::Layout {
  uint64_t size;
  uint64_t arrivals;  // over all rounds, with kBroken once `reason` is there
  uint64_t result;    // of the first rank to fail, which then writes `reason`
  char reason[kReasonBytes];
  uint8_t taken[kMaxRanks];
  uma_handle presences[kMaxRanks];  // of the seats that are taken
  // Rounds alternate: a rank that arrives for one has read the one before.
  std::byte blocks[2][kMaxRanks * kMaxBlockBytes];
};

uma_handle Rendezvous::create() {
  sweep();
  Memory memory = allocate(uma_device(), sizeof(Layout));
  const uma_handle handle = handle_of(memory);
  const std::lock_guard lock(created.mutex);
  created.memories.push_back(std::move(memory));
  return handle;
}

// Each rank holds a reference of its own from before it arrives.
void Rendezvous::sweep() {
  const std::lock_guard lock(created.mutex);
  std::erase_if(created.memories, [](const Memory& memory) {
    auto* layout = reinterpret_cast<Layout*>(memory.get());
    uint64_t arrivals = 0;
    uint64_t size = 0;
    return uma_load_acquire_u64(&layout->arrivals, &arrivals) != UMA_OK ||
           uma_load_acquire_u64(&layout->size, &size) != UMA_OK ||
           (arrivals != 0 && arrivals >= size);
  });
}

void Rendezvous::discard(const uma_handle& handle) {
  if (const Memory memory = import_memory(handle))
    check(uma_fetch_or_u64(&reinterpret_cast<Layout*>(memory.get())->arrivals, kBroken, nullptr));
}

Rendezvous::Rendezvous(const uma_handle& handle, int rank, int size, Watch watch)
    : memory_(import_memory(handle)),
      layout_(reinterpret_cast<Layout*>(memory_.get())),
      rank_(rank),
      size_(size),
      watch_(std::move(watch)) {
  if (!memory_) {
    throw Error{ncclInvalidUsage,
                "the unique ID has been used, or the process that got it has ended"};
  }
  or_tell_all([this] { claim_seat(); });
}

void Rendezvous::claim_seat() {
  uint64_t agreed = 0;
  check(uma_compare_swap_u64(&layout_->size, 0, size_, &agreed));
  if (agreed != 0 && agreed != static_cast<uint64_t>(size_)) {
    throw Error{ncclInvalidUsage, "rank " + std::to_string(rank_) + " counts " +
                                      std::to_string(size_) + " ranks, and another counts " +
                                      std::to_string(agreed)};
  }
  presence_ = allocate(uma_device(), 1);
  const uma_handle presence = handle_of(presence_);
  check(uma_copy(&layout_->presences[rank_], &presence, sizeof presence));
  check(uma_fence_release());
  uint8_t was_taken = 0;
  check(uma_swap_u8(&layout_->taken[rank_], 1, &was_taken));
  if (was_taken != 0) {
    throw Error{ncclInvalidUsage,
                "the unique ID has been used by another rank " + std::to_string(rank_)};
  }
}

// Each rank watches one other, so that all are watched at the cost of one question each.
void Rendezvous::check_next_seat() {
  std::vector<uint8_t> taken(size_);
  check(uma_copy(taken.data(), layout_->taken, taken.size()));
  check(uma_fence_acquire());
  int next = (rank_ + 1) % size_;
  while (next != rank_ && taken[next] == 0) next = (next + 1) % size_;
  uma_handle presence{};
  check(uma_copy(&presence, &layout_->presences[next], sizeof presence));
  if (still_exists(presence)) return;
  throw Error{ncclRemoteError,
              "rank " + std::to_string(next) + " has gone before the communicator was formed"};
}

void Rendezvous::all_gather(void* all, const void* own, size_t bytes_each) {
  or_tell_all([&] {
    if (bytes_each > kMaxBlockBytes) throw Error{ncclInternalError, "a block is too large"};
    std::byte* blocks = layout_->blocks[rounds_++ % 2];
    check(uma_put_signal(blocks + rank_ * bytes_each, own, bytes_each, &layout_->arrivals, 1,
                         UMA_SIGNAL_ADD));
    check(uma_quiet());
    await(rounds_ * size_);
    check(uma_copy(all, blocks, size_ * bytes_each));
  });
}

// An ID that was discarded has no result.
Error Rendezvous::failure_of_another() const {
  uint64_t result = 0;
  char reason[kReasonBytes] = {};
  check(uma_load_acquire_u64(&layout_->result, &result));
  check(uma_copy(reason, layout_->reason, sizeof reason - 1));
  return {result != 0 ? static_cast<ncclResult_t>(result) : ncclInvalidUsage,
          std::string("another rank could not join: ") + reason};
}

void Rendezvous::await(uint64_t arrivals) {
  std::optional<Error> trouble;
  for (Poller poller;;) {
    uint64_t seen = 0;
    check(uma_load_acquire_u64(&layout_->arrivals, &seen));
    if ((seen & ~kBroken) >= arrivals) return;
    if ((seen & kBroken) != 0) throw failure_of_another();
    // A rank that has gone may have arrived or failed first, so the count was read once more.
    if (trouble) {
      uint64_t result = 0;
      check(uma_load_acquire_u64(&layout_->result, &result));
      throw result != 0 ? failure_of_another() : Error(*trouble);
    }
    watch_.always();
    if (!poller.pause()) continue;
    poller.say("for " + std::to_string(arrivals - seen) + " of the " + std::to_string(size_) +
               " ranks of a new communicator to join");
    trouble = attempt([this] {
      watch_.seldom();
      check_next_seat();
    });
  }
}

void Rendezvous::or_tell_all(const std::function<void()>& body) {
  const std::optional<Error> error = attempt(body);
  if (!error) return;
  char reason[kReasonBytes] = {};
  std::snprintf(reason, sizeof reason, "%s", error->sentence.c_str());
  uint64_t earlier = 1;
  uma_compare_swap_u64(&layout_->result, 0, error->result, &earlier);
  if (earlier == 0) {
    uma_copy(layout_->reason, reason, sizeof reason);
    uma_fence_release();
    uma_fetch_or_u64(&layout_->arrivals, kBroken, nullptr);
  }
  throw Error(*error);
}

uma_team Rendezvous::form_team() {
  struct Exchange {
    Rendezvous& rendezvous;
    std::optional<Error> error;
  } exchange{*this, {}};
  const auto gather = [](void* all, const void* own, size_t bytes_each, void* argument) {
    auto& self = *static_cast<Exchange*>(argument);
    self.error = attempt([&] { self.rendezvous.all_gather(all, own, bytes_each); });
    return self.error ? 1 : 0;
  };
  uma_team team = UMA_NO_TEAM;
  const uma_status status = uma_team_create(rank_, size_, gather, &exchange, &team);
  if (exchange.error) throw Error(*exchange.error);
  check(status);
  return team;
}

}  // namespace uma::nccl
