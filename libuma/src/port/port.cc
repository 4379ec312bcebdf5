#include "libuma/src/port/port.h"

#include <sys/mman.h>

#include <bit>
#include <mutex>

#include "libuma/src/error.h"
#include "libuma/src/inspect/shaker.h"
#include "libuma/src/port/waiting.h"
#include "libuma/src/wrap/plain.h"
#include "libuma/src/x86/prefetch.h"
#include "net/loop/spin_policy.h"

namespace uma::lib {
namespace {

using program::kNoSlot;
using program::Slot;
using program::SlotIndex;

// How often a sleeping thread asks whether its node still runs.
constexpr Duration kNap = 250ms;

// Set while this thread may hold the main ring's lock.
[[gnu::tls_model("initial-exec")]] constinit thread_local std::atomic<bool> in_main_ring{false};
[[gnu::tls_model("initial-exec")]] constinit thread_local SpinPolicy spin_policy;

// For how long this thread has slept on the same pulse. It outlasts a wait that meets its deadline,
// so that one long wait in several parts is no more patient than a single one.
struct Silence {
  uint32_t pulse = 0;
  Duration length{};
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Silence silence;

template <class Ready>
bool spin(Ready ready) {
  return ready() || spin_policy.spin([&](TimePoint) { return ready(); });
}

template <class Send>
[[gnu::noinline]] uma_status send_shaken(RecordKind kind, SlotIndex slot, Parts body, Send send) {
  inspect::Passage passage;
  const bool was_aside = in_main_ring.exchange(false, std::memory_order_relaxed);
  const uma_status status = passage.holds(kind, slot == kNoSlot, body) ? UMA_OK : send();
  in_main_ring.store(was_aside, std::memory_order_relaxed);
  return status;
}

}  // namespace

Port::Aside::Aside() : before_(in_main_ring.load(std::memory_order_relaxed)) {
  in_main_ring.store(true, std::memory_order_relaxed);
}

Port::Aside::~Aside() { in_main_ring.store(before_, std::memory_order_relaxed); }

Port::Port(Mapping segment, Fd doorbell, PortId gpu, Duration peer_timeout)
    : mapping_(std::move(segment)),
      segment_(*reinterpret_cast<program::Segment*>(mapping_.data())),
      doorbell_(std::move(doorbell)),
      node_(gpu.node()),
      gpu_(gpu.device()),
      peer_timeout_(peer_timeout) {
  madvise(mapping_.data(), mapping_.size(), MADV_DONTFORK);
  for (size_t i = 0; i < rings_.size(); ++i) {
    rings_[i].writer = RingWriter(segment_.ring_states[i], segment_.rings[i]);
  }
}

// `arm` asks for a pulse, and says whether there is still a need to sleep.
template <class Ready, class Arm>
uma_status Port::wait_for_pulse(Ready ready, Arm arm) {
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

uma_status Port::post(NodeId destination, Parts operations) {
  const auto congested = [&] { return segment_.congested[destination].load() != 0; };
  if (congested()) UMA_TRY(wait_for_pulse([&] { return !congested(); }, congested));
  return send(RecordKind::kOperations, kNoSlot, operations);
}

uma_status Port::call(RecordKind kind, Parts body, MutableBytes answer) {
  Call call(*this);
  UMA_TRY(call.send(kind, body));
  return call.finish(answer);
}

uma_status Port::quiet() {
  const uint64_t posted = posted_.load() + posted_otherwise_.load();
  uint64_t quieted = quieted_.load();
  if (posted <= quieted) return UMA_OK;
  const uma_status status = call(RecordKind::kQuiet, {bytes_of(program::QuietRecord{})});
  while (quieted < posted && !lost_ && !quieted_.compare_exchange_weak(quieted, posted)) {
  }
  return status;
}

void Port::drain() {
  if (posted_.load() + posted_otherwise_.load() > quieted_.load())
    call(RecordKind::kQuiet, {bytes_of(program::QuietRecord{program::QuietRecord::kDrain})});
}

uma_status Port::send(RecordKind kind, SlotIndex slot, Parts body) {
  UMA_TRY(check());
  if (inspect::shakes() && !inspect::in_shaker) {
    return send_shaken(kind, slot, body, [&] { return send(kind, slot, body); });
  }
  if (in_main_ring.load(std::memory_order_relaxed)) return send_nested(kind, slot, body);
  Ring& ring = rings_[program::kMainRing];
  in_main_ring.store(true, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  ring.lock.lock();
  const uma_status status = write(ring.writer, kind, slot, body);
  if (slot == kNoSlot)
    posted_.store(posted_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  ring.lock.unlock();
  std::atomic_signal_fence(std::memory_order_seq_cst);
  in_main_ring.store(false, std::memory_order_relaxed);
  return status;
}

uma_status Port::send_nested(RecordKind kind, SlotIndex slot, Parts body) {
  {
    Ring& ring = rings_[program::kNestedRing];
    const SignalsBlocked blocked;
    const std::lock_guard lock(ring.lock);
    UMA_TRY(write(ring.writer, kind, slot, body));
  }
  if (slot != kNoSlot) return UMA_OK;
  // What this thread writes to the main ring next must not overtake it.
  note_posted();
  return call(RecordKind::kFence, {});
}

uma_status Port::write(RingWriter& writer, RecordKind kind, SlotIndex slot, Parts body) {
  const program::RecordHeader header{kind, slot, 1, gpu_};
  size_t bytes = sizeof header;
  for (const Bytes part : body) bytes += part.size();
  if (!writer.fits(bytes)) {
    UMA_TRY(wait_for_pulse([&] { return writer.fits(bytes); }, [&] { return writer.arm(bytes); }));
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
  prefetch_to_write(place + 8 * kCacheLineBytes);
  if (writer.publish()) ring_doorbell(doorbell_.get());
  return UMA_OK;
}

// False at the deadline. True once the slot is done, or the node is lost.
bool Port::wait(const Call& call, TimePoint deadline) {
  std::atomic<uint32_t>& state = segment_.slots[call.slot_].state;
  if (spin([&] { return state.load(std::memory_order_acquire) == Slot::kDone; })) return true;
  for (Waiting waiting(*this);;) {
    uint32_t seen = Slot::kPending;
    state.compare_exchange_strong(seen, Slot::kSleeping);
    if (seen == Slot::kDone || lost_) break;
    const Duration left = deadline == kNever ? kNap : deadline - Clock::now();
    if (left <= Duration::zero()) return false;
    if (waiting.is_due()) waiting.say_of_record(call.kind_, call.subject_);
    nap(state, Slot::kSleeping, std::min(left, kNap));
  }
  silence = {};
  return true;
}

// A nap counts for at most its limit, so a program that was itself stopped blames nobody.
void Port::nap(std::atomic<uint32_t>& word, uint32_t value, Duration limit) {
  if (silence.length >= kNap) ring_doorbell(doorbell_.get());
  const TimePoint start = Clock::now();
  futex_wait(word, value, limit);
  const Duration slept = Clock::now() - start;
  spin_policy.slept(slept);
  silence.length += std::min(slept, limit);
  if (const uint32_t pulse = segment_.pulse.load(); pulse != silence.pulse) silence = {pulse};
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

uma_status Port::lost() const {
  return fail(UMA_ERROR_NO_FABRIC,
              "this process's own node %u has died, stopped or started over; call uma_finalize and "
              "uma_init to attach again",
              node_);
}

// The lowest free slot, so that few staging blocks are ever touched.
SlotIndex Port::try_take_slot(SlotIndex among) {
  for (size_t word = 0; word < among / 64U; ++word) {
    uint64_t taken = taken_slots_[word].load();
    while (~taken != 0) {
      const int bit = std::countr_one(taken);
      if (taken_slots_[word].compare_exchange_weak(taken, taken | uint64_t{1} << bit)) {
        return static_cast<SlotIndex>(word * 64 + bit);
      }
    }
  }
  return kNoSlot;
}

SlotIndex Port::take_slot() {
  SlotIndex slot = try_take_slot(program::kSlots);
  while (slot == kNoSlot) {
    slots_wanted_ = 1;
    slot = try_take_slot(program::kSlots);
    if (slot == kNoSlot) futex_wait(slots_wanted_, 1, kNap);
  }
  return slot;
}

void Port::give_back(SlotIndex slot) {
  taken_slots_[slot / 64].fetch_and(~(uint64_t{1} << slot % 64));
  if (slots_wanted_ != 0 && slots_wanted_.exchange(0) != 0) futex_wake(slots_wanted_);
}

Call Call::spare(Port& port) {
  Call call;
  call.slot_ = port.try_take_slot(program::kSlots / 2);
  if (call.slot_ != kNoSlot) call.port_ = &port;
  return call;
}

Call& Call::operator=(Call&& other) noexcept {
  std::swap(port_, other.port_);
  std::swap(slot_, other.slot_);
  std::swap(in_flight_, other.in_flight_);
  std::swap(kind_, other.kind_);
  std::swap(subject_, other.subject_);
  std::swap(answer_bytes_, other.answer_bytes_);
  return *this;
}

Call::~Call() {
  if (port_ == nullptr) return;
  if (in_flight_) port_->wait(*this, kNever);
  port_->give_back(slot_);
}

uma_status Call::send(RecordKind kind, Parts body) {
  port_->segment_.slots[slot_].state.store(Slot::kPending, std::memory_order_relaxed);
  UMA_TRY(port_->send(kind, slot_, body));
  in_flight_ = true;
  kind_ = kind;
  if (body.size() != 0 && body.begin()->size() >= sizeof subject_)
    std::memcpy(&subject_, body.begin()->data(), sizeof subject_);
  return UMA_OK;
}

bool Call::ready() const {
  return port_->segment_.slots[slot_].state.load(std::memory_order_acquire) == Slot::kDone ||
         port_->lost_;
}

bool Call::wait_for(Duration limit) { return port_->wait(*this, Clock::now() + limit); }

uma_status Call::wait() {
  port_->wait(*this, kNever);
  in_flight_ = false;
  const Slot& slot = port_->segment_.slots[slot_];
  if (slot.state.load(std::memory_order_acquire) != Slot::kDone) return port_->lost();
  answer_bytes_ = std::min<size_t>(slot.answer_bytes, program::kStagingBytes);
  if (slot.status == UMA_OK) return UMA_OK;
  return fail(static_cast<uma_status>(slot.status), "%.*s", static_cast<int>(answer_bytes_),
              reinterpret_cast<const char*>(answer().data()));
}

uma_status Call::finish(MutableBytes answer) {
  UMA_TRY(wait());
  if (answer_bytes_ != answer.size())
    return fail(UMA_ERROR_PROTOCOL, "the node's answer has the wrong size");
  if (!answer.empty()) plain_move(answer.data(), this->answer().data(), answer.size());
  return UMA_OK;
}

}  // namespace uma::lib
