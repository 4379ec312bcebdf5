#include "libuma/port/port.h"

#include <sys/mman.h>

#include <thread>

#include "base/arch/cpu.h"
#include "base/spin_policy.h"
#include "libuma/port/waiting.h"
#include "libuma/support/error.h"
#include "libuma/support/plain.h"

namespace uma::lib {
namespace {

using program::kNoSlot;
using program::Slot;
using program::SlotIndex;

// How often a sleeping thread asks whether its node still runs.
constexpr Duration kNap = 250ms;
// After a nap this long, the program's handlers no longer wait for the call to end.
constexpr Duration kLongNap = 100ms;

// Set while this thread may hold the main ring's lock, or must act as if it did.
[[gnu::tls_model("initial-exec")]] constinit thread_local std::atomic<bool> in_main_ring{false};
[[gnu::tls_model("initial-exec")]] constinit thread_local SpinPolicy spin_policy;

// For how long this thread has slept on the same pulse. It outlasts a wait that meets its deadline,
// so that one long wait in several parts is no more patient than a single one.
struct Silence {
  uint32_t pulse = 0;
  Duration length{};
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Silence silence;

}  // namespace

RingScope::RingScope(program::RingIndex ring)
    : was_nested_(in_main_ring.load(std::memory_order_relaxed)) {
  in_main_ring.store(ring == program::kNestedRing, std::memory_order_relaxed);
}

RingScope::~RingScope() { in_main_ring.store(was_nested_, std::memory_order_relaxed); }

Port::Port(Mapping segment, KeptFd doorbell, PortId home, uint32_t generation,
           Duration peer_timeout)
    : mapping_(std::move(segment)),
      segment_(*reinterpret_cast<program::Segment*>(mapping_.data())),
      doorbell_(std::move(doorbell)),
      home_(home),
      generation_(generation),
      peer_timeout_(peer_timeout),
      max_spinners_(std::max(4U, std::thread::hardware_concurrency())) {
  madvise(mapping_.data(), mapping_.size(), MADV_DONTFORK);
  for (size_t i = 0; i < rings_.size(); ++i) {
    rings_[i].writer = RingWriter(segment_.ring_states[i], segment_.rings[i]);
  }
}

// Numbers come round again only after millions of queues.
program::QueueId Port::new_queue_id(bool for_host_thread) {
  const uint32_t serial = queues_made_++ % (program::kQueueIds / 2 - 1) + 1;
  return 2 * serial + (for_host_thread ? 1 : 0);
}

// A crowd of spinning threads would take the cores from the node that they all wait for.
template <class Ready>
bool Port::spin(Ready ready) {
  if (ready()) return true;
  const bool found = spinners_.fetch_add(1, std::memory_order_relaxed) < max_spinners_ &&
                     spin_policy.spin([&](TimePoint) { return ready(); });
  spinners_.fetch_sub(1, std::memory_order_relaxed);
  return found;
}

// `arm` asks for a pulse, and says whether there is still a need to sleep.
template <class Ready, class Arm>
uma_status Port::await_pulse(Ready ready, Arm arm) {
  if (spin(ready)) return UMA_OK;
  for (Waiting waiting(*this);;) {
    const uint32_t pulse = segment_.pulse.load();
    if (lost_ || !arm()) break;
    nap(segment_.pulse, pulse, kNap);
    if (waiting.is_due()) waiting.say("for room to send: earlier writes have not landed");
  }
  silence = {};
  return check();
}

void Port::note_landed(uint64_t posted) {
  for (uint64_t landed = landed_.load();
       landed < posted && !lost_ && !landed_.compare_exchange_weak(landed, posted);) {
  }
}

// False, with nothing sent, unless `may_go` still holds once this thread has the ring.
template <class MayGo>
bool Port::try_send(const program::RecordHeader& header, Parts body, MayGo may_go,
                    uma_status& status) {
  if (in_main_ring.load(std::memory_order_relaxed)) {
    status = send_nested(header, body);
    return true;
  }
  Ring& ring = rings_[program::kMainRing];
  in_main_ring.store(true, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  ring.lock.lock();
  const bool goes = may_go();
  if (goes) status = write(ring.writer, header, body);
  if (goes && header.slot == kNoSlot)
    posted_.store(posted_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  ring.lock.unlock();
  std::atomic_signal_fence(std::memory_order_seq_cst);
  in_main_ring.store(false, std::memory_order_relaxed);
  return goes;
}

uma_status Port::send(Origin origin, RecordKind kind, SlotIndex slot, Parts body) {
  uma_status status = check();
  if (status == UMA_OK)
    try_send({kind, slot, origin.queue, origin.gpu}, body, [] { return true; }, status);
  return status;
}

// Of a crowd that has found room and waits for the ring, the first few may use it all up.
uma_status Port::post(Origin origin, NodeId destination, Parts operations) {
  const program::RecordHeader header{RecordKind::kOperations, kNoSlot, origin.queue, origin.gpu};
  const auto has_room = [&] { return segment_.congested[destination].load() == 0; };
  for (uma_status status = UMA_OK;;) {
    UMA_TRY(has_room() ? check() : await_pulse(has_room, [&] { return !has_room(); }));
    if (try_send(header, operations, has_room, status)) return status;
  }
}

uma_status Port::send_nested(const program::RecordHeader& header, Parts body) {
  RingState& state = segment_.ring_states[program::kNestedRing];
  uint32_t written = 0;
  {
    Ring& ring = rings_[program::kNestedRing];
    const Exclusive exclusive(ring.lock);
    UMA_TRY(write(ring.writer, header, body));
    written = state.written.load();
  }
  if (header.slot != kNoSlot) return UMA_OK;
  // What is written to the main ring next must not overtake it.
  const auto taken = [&] { return static_cast<int32_t>(state.consumed.load() - written) >= 0; };
  const uma_status status = await_pulse(taken, [&] {
    state.writer_asleep = 1;
    return !taken();
  });
  note_posted();
  return status;
}

uma_status Port::write(RingWriter& writer, const program::RecordHeader& header, Parts body) {
  size_t bytes = sizeof header;
  for (const Bytes part : body) bytes += part.size();
  if (!writer.fits(bytes)) {
    UMA_TRY(await_pulse([&] { return writer.fits(bytes); }, [&] { return writer.arm(bytes); }));
  }
  std::byte* place = writer.append(bytes);
  std::memcpy(place, &header, sizeof header);
  place += sizeof header;
  for (const Bytes part : body) {
    if (part.size() == sizeof(uint64_t)) {
      std::memcpy(place, part.data(), sizeof(uint64_t));
    } else if (!part.empty()) {
      plain_move(place, part.data(), part.size());
    }
    place += part.size();
  }
  // The node has read these lines since they were last written, and publish() waits for them.
  arch::prefetch_to_write(place + 8 * kCacheLineBytes);
  if (writer.publish()) wake_node();
  return UMA_OK;
}

bool Port::await_answer(SlotIndex slot, RecordKind kind, uint64_t subject, TimePoint deadline,
                        bool may_give_up) {
  std::atomic<uint32_t>& state = segment_.slots[slot].state;
  if (spin([&] { return state.load(std::memory_order_acquire) == Slot::kDone; })) return true;
  for (Waiting waiting(*this);;) {
    uint32_t seen = Slot::kPending;
    state.compare_exchange_strong(seen, Slot::kSleeping);
    if (seen == Slot::kDone || lost_) break;
    if (may_give_up) safe_point();
    const Duration left = deadline == kNever ? kNap : deadline - Clock::now();
    if (left <= Duration::zero()) return false;
    if (!may_give_up && waiting.is_due()) waiting.say_of_record(kind, subject);
    nap(state, Slot::kSleeping, std::min(left, kNap));
  }
  silence = {};
  return true;
}

// Orphans are rare, so the next one collects those before it.
void Port::adopt(SlotIndex slot) {
  const Exclusive exclusive(orphans_lock_);
  orphans_.set(slot);
  for (size_t orphan = 0; orphan < orphans_.size(); ++orphan) {
    if (!orphans_[orphan] || segment_.slots[orphan].state.load() != Slot::kDone) continue;
    orphans_.reset(orphan);
    slots_.give_back(static_cast<SlotIndex>(orphan));
  }
}

void Port::wake_node() {
  const auto ring = [](int doorbell) {
    if (doorbell >= 0) ring_doorbell(doorbell);
    return doorbell >= 0;
  };
  if (!ring(doorbell_.get()) && owns_kept_descriptors()) mark_closed();
}

// A nap counts for at most its limit, so a program that was itself stopped blames nobody.
void Port::nap(std::atomic<uint32_t>& word, uint32_t value, Duration limit) {
  if (silence.length >= kNap) wake_node();
  const TimePoint start = Clock::now();
  check::Scheduler* scheduler = observer().scheduler();
  if (scheduler != nullptr) scheduler->set_asking(true);
  futex_wait(word, value, limit);
  if (scheduler != nullptr) scheduler->set_asking(false);
  const Duration slept = Clock::now() - start;
  spin_policy.slept(slept);
  silence.length += std::min(slept, limit);
  if (const uint32_t pulse = segment_.pulse.load(); pulse != silence.pulse) silence = {pulse};
  if (slept >= kLongNap) run_due_handlers();
  if (silence.length <= peer_timeout_ + kNap) return;
  // The socket stays open: the node must not reuse memory that this process still maps.
  segment_.abandoned = 1;
  ring_doorbell(doorbell_.get());
  mark_lost();
}

void Port::mark_lost() {
  lost_ = true;
  for (Slot& slot : segment_.slots) {
    uint32_t sleeping = Slot::kSleeping;
    if (slot.state.compare_exchange_strong(sleeping, Slot::kPending)) futex_wake(slot.state);
  }
  segment_.pulse.fetch_add(1);
  futex_wake(segment_.pulse);
}

void Port::mark_closed() {
  closed_ = true;
  segment_.abandoned = 1;
  mark_lost();
}

uma_status Port::fail_lost() const {
  if (closed_) {
    return fail(UMA_ERROR_NO_FABRIC,
                "a raw system call has closed libuma's descriptors; use libc's close, close_range "
                "and dup2, which spare them");
  }
  return fail(UMA_ERROR_NO_FABRIC,
              "this process's own node %u has died, stopped or started over; call uma_finalize and "
              "uma_init to attach again",
              home_.node());
}

}  // namespace uma::lib
