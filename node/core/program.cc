#include "node/core/program.h"

#include <algorithm>

#include "base/futex.h"
#include "base/log/log.h"

namespace uma::node {
namespace {

// What one program may send before the others get a turn.
constexpr size_t kBurstBytes = 128 * kKiB;
// Few enough to always fit the socket.
constexpr size_t kMaxNoticesInFlight = 32;

}  // namespace

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

Program* Completion::program() const {
  Program* program = program_.lock().get();
  return program != nullptr && !program->gone_ ? program : nullptr;
}

MutableBytes Completion::staging() const {
  Program* owner = program();
  if (owner == nullptr || slot_ == program::kNoSlot) return {};
  return owner->segment_.staging[slot_];
}

void Completion::succeed(Bytes answer) const {
  if (Program* owner = program()) owner->complete(slot_, UMA_OK, answer);
}

void Completion::fail(uma_status status, std::string_view sentence) const {
  sentence = sentence.substr(0, program::kMaxSentenceBytes);
  if (Program* owner = program()) {
    owner->complete(slot_, status, bytes_at(sentence.data(), sentence.size()));
  }
}

Program::Program(Loop& loop, Owner& owner, Identity identity, Fd socket, const Fd& segment,
                 Fd doorbell)
    : loop_(loop),
      owner_(owner),
      identity_(std::move(identity)),
      socket_(std::move(socket)),
      doorbell_(std::move(doorbell)),
      mapping_(segment.get(), sizeof(program::Segment)),
      segment_(*reinterpret_cast<program::Segment*>(mapping_.data())),
      poller_(loop, {.poll = [this] { return poll(); }, .arm = [this] { return arm(); }}),
      socket_watch_(loop, socket_.get(), [this] { read_socket(); }),
      doorbell_watch_(loop, doorbell_.get(), [this] {
        clear_doorbell(doorbell_.get());
        segment_.pulse.fetch_add(1);
        for (RingReader& ring : rings_) ring.disarm();
        poller_.wake();
      }) {
  for (size_t i = 0; i < rings_.size(); ++i) {
    rings_[i] = RingReader(segment_.ring_states[i], segment_.rings[i]);
  }
}

std::string Program::name() const {
  return fmt::format("rank {} (pid {})", identity_.rank, identity_.pid);
}

void Program::resume() {
  blocked_ = false;
  poller_.wake();
}

void Program::set_congested(NodeId destination, bool congested) {
  segment_.congested[destination].store(congested ? 1 : 0);
  if (!congested) wake_writers();
}

void Program::wake_writers() {
  segment_.pulse.fetch_add(1);
  futex_wake(segment_.pulse);
}

bool Program::poll() {
  if (!abandoned_ && segment_.abandoned.load(std::memory_order_relaxed) != 0) {
    log::warning("{} gave this node up while it did not answer", name());
    abandoned_ = true;
    owner_.on_abandoned(*this);
  }
  // A nested record comes after all that the main ring had by then. So it is looked for first, and
  // only that one is taken.
  const bool nested = !rings_[program::kNestedRing].empty();
  size_t bytes = drain(rings_[program::kMainRing], kBurstBytes);
  if (nested && bytes < kBurstBytes) bytes += drain(rings_[program::kNestedRing], 1);
  if (bytes != 0) owner_.on_pause(*this);

  if (closed_) {
    // A child that inherited the rings must not keep a dead program alive.
    bytes_after_close_ += bytes;
    if (broken_ || abandoned_ || bytes_after_close_ > program::kRings * program::kRingBytes ||
        (bytes == 0 && !blocked_)) {
      finish();
      return true;
    }
  }
  return bytes != 0;
}

size_t Program::drain(RingReader& ring, size_t budget_bytes) {
  size_t bytes = 0;
  while (bytes < budget_bytes && !blocked_ && !broken_ && !abandoned_ &&
         segment_.abandoned.load(std::memory_order_relaxed) == 0) {
    const std::optional<Bytes> record = ring.peek();
    if (!record) break;
    if (handle(*record)) {
      ring.pop();
      bytes += ring::footprint(record->size());
    } else {
      blocked_ = true;
    }
  }
  if (ring.corrupt()) disconnect("its ring is corrupt");
  if (bytes != 0 && ring.release()) wake_writers();
  return bytes;
}

bool Program::handle(Bytes record) {
  Reader reader(record);
  RecordHeader header{};
  const bool whole = reader.read(header) && record.size() <= program::kMaxRecordBytes;
  const bool posted = header.slot == program::kNoSlot;
  if (!whole || (!posted && (header.slot >= program::kSlots || busy_slots_[header.slot]))) {
    disconnect("it wrote a malformed record");
    return true;
  }
  if (!posted) busy_slots_[header.slot] = true;
  try {
    if (owner_.on_record(*this, header, reader.rest())) return true;
    if (!posted) busy_slots_[header.slot] = false;
    return false;
  } catch (const Failure& failure) {
    if (posted || failure.status() == UMA_ERROR_PROTOCOL) {
      disconnect(failure.what());
    } else {
      completion(header).fail(failure);
    }
    return true;
  }
}

bool Program::arm() {
  if (abandoned_) return !closed_;
  if (blocked_ && !broken_) return true;
  return !closed_ && rings_[program::kMainRing].arm() && rings_[program::kNestedRing].arm();
}

void Program::complete(SlotIndex index, uma_status status, Bytes answer) {
  if (index == program::kNoSlot) return;
  UMA_ASSERT(busy_slots_[index] && answer.size() <= program::kStagingBytes);
  busy_slots_[index] = false;
  const MutableBytes place = segment_.answer(index, answer.size());
  if (!answer.empty() && place.data() != answer.data()) {
    std::memmove(place.data(), answer.data(), answer.size());
  }
  program::Slot& slot = segment_.slots[index];
  slot.status = status;
  slot.answer_bytes = answer.size();
  if (slot.state.exchange(program::Slot::kDone) == program::Slot::kSleeping) futex_wake(slot.state);
}

void Program::send_notice(const program::Notice& notice, Fd file, OnNoticed done) {
  if (gone_) return done(UMA_ERROR_RANK_LOST);
  notices_.push_back({notice, std::move(file), std::move(done)});
  send_notices();
}

void Program::send_notices() {
  while (!closed_ && notices_sent_ < std::min(notices_.size(), kMaxNoticesInFlight)) {
    PendingNotice& pending = notices_[notices_sent_++];
    const int file = pending.file.get();
    if (!send_message(socket_.get(), bytes_of(pending.notice), {&file, file < 0 ? 0U : 1U}) &&
        errno != EPIPE && errno != ECONNRESET) {
      disconnect("it does not read its socket");
    }
    pending.file.reset();
  }
}

void Program::read_socket() {
  program::NoticeAnswer answer{};
  const ptrdiff_t size = receive_message(socket_.get(), writable_bytes_of(answer));
  if (size < 0 && errno == EAGAIN) return;
  if (size <= 0) {
    closed_ = true;
    socket_watch_.set_paused(true);
    poller_.wake();
  } else if (size != sizeof answer || notices_sent_ == 0) {
    disconnect("it sent a malformed message");
  } else {
    const OnNoticed done = std::move(notices_.front().done);
    notices_.pop_front();
    --notices_sent_;
    send_notices();
    done(answer.status == UMA_OK ? UMA_OK : UMA_ERROR_SYSTEM);
  }
}

void Program::disconnect(const std::string& reason) {
  if (!broken_) log::warning("disconnecting {}: {}", name(), reason);
  broken_ = closed_ = true;
  socket_watch_.set_paused(true);
  poller_.wake();
}

void Program::finish() {
  const auto keep = shared_from_this();
  gone_ = true;
  for (const PendingNotice& pending : std::exchange(notices_, {}))
    pending.done(UMA_ERROR_RANK_LOST);
  owner_.on_gone(*this);
}

}  // namespace uma::node
