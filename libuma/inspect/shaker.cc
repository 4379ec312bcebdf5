// Posted packets gather until the process pauses. Then a few go ahead one by one, mostly the
// newest, each followed by a pause in which peers can act on it; and then the rest, newest first.
#include "libuma/inspect/shaker.h"

#include <pthread.h>
#include <sys/mman.h>

#include <bitset>
#include <mutex>
#include <optional>
#include <thread>

#include "base/failure.h"
#include "libuma/inspect/footprint.h"
#include "libuma/support/plain.h"
#include "protocol/collective/records.h"

namespace uma::lib::inspect {
namespace {

constexpr size_t kMaxPackets = 256;
constexpr Duration kIdle = 200us;
constexpr Duration kLongestGathering = 10ms;
// From a packet's leaving to its landing, on a host that is not loaded.
constexpr Duration kFlightTime = 300us;
constexpr unsigned kPausesInARow = 3;
// A store of this size lands in two parts, cut so that no aligned word is torn.
constexpr size_t kSplitBytes = 2 * kCacheLineBytes;

// A copy of a record's body. It is plain data; give_back() frees it.
class Packet {
 public:
  Packet() = default;
  explicit Packet(Origin origin) : origin_(origin) {}

  Origin origin() const { return origin_; }
  // False if the process is out of memory.
  bool copy(Parts body) {
    bytes_ = 0;
    for (const Bytes part : body) bytes_ += part.size();
    if (bytes_ > small_.size()) {
      void* memory =
          mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (memory == MAP_FAILED) return false;
      large_ = static_cast<std::byte*>(memory);
    }
    std::byte* place = large_ != nullptr ? large_ : small_.data();
    for (const Bytes part : body) {
      if (!part.empty()) plain_move(place, part.data(), part.size());
      place += part.size();
    }
    return true;
  }
  void give_back() {
    if (large_ != nullptr) munmap(std::exchange(large_, nullptr), bytes_);
  }
  Bytes body() const { return {large_ != nullptr ? large_ : small_.data(), bytes_}; }

 private:
  Origin origin_;
  std::array<std::byte, 128> small_;
  std::byte* large_ = nullptr;
  size_t bytes_ = 0;
};

// An operation is never split between two parts, though its data may be.
Footprint footprint_of(Parts operations, uint64_t fences) {
  Footprint footprint(fences);
  size_t next = 0;
  for (const Bytes part : operations) {
    for (Operation operation{}; next + sizeof operation <= part.size();) {
      std::memcpy(&operation, part.data() + next, sizeof operation);
      footprint.add(operation);
      next += sizeof operation + round_up(operation.carried_bytes(), 8);
    }
    next -= std::min(next, part.size());
  }
  return footprint;
}

// Records that touch no remote memory and complete no writes. Any other waits for all.
bool orders_nothing(RecordKind kind) {
  constexpr std::array kKinds = {RecordKind::kAllocate,   RecordKind::kLookup, RecordKind::kImport,
                                 RecordKind::kNextEvent,  collective::kRound,  collective::kCounter,
                                 collective::kExplainWait};
  return std::ranges::find(kKinds, kind) != kKinds.end();
}

void sleep_for(Duration length) {
  const int saved_errno = errno;
  if (length > Duration::zero()) {
    std::atomic<uint32_t> never{0};
    futex_wait(never, 0, length);
  }
  errno = saved_errno;
}

// Lasts for as long as a record is sent. The program's handlers wait meanwhile, so none finds the
// main ring's lock held by the thread that it interrupted, and all records can take that ring. A
// fault in the record's bytes must still be served.
class Uninterrupted {
 public:
  Uninterrupted() {
    const uint64_t others = ~(uint64_t{1} << (SIGSEGV - 1) | uint64_t{1} << (SIGBUS - 1));
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &others, &signals_, sizeof others);
    ring_.emplace(program::kMainRing);
  }
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted() {
    ring_.reset();
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &signals_, nullptr, sizeof signals_);
  }

 private:
  uint64_t signals_ = 0;
  std::optional<RingScope> ring_;
};

}  // namespace

class HeldPackets {
 public:
  HeldPackets(Port& port, Dice dice, Schedule& schedule)
      : port_(port), dice_(dice), schedule_(schedule) {
    const SignalsBlocked blocked;
    thread_ = std::thread([this] { keep_time(); });
  }

  void stop() {
    {
      const std::lock_guard lock(lock_);
      if (std::exchange(stopped_, true)) return;
      send_all();
    }
    wake();
    thread_.join();
  }

  bool hold(Origin origin, Parts body) {
    Packet whole(origin);
    if (!whole.copy(body)) return false;
    Operation store{};
    Reader reader(whole.body());
    const bool splits = reader.read(store) && store.opcode == Opcode::kStore &&
                        store.length >= kSplitBytes &&
                        reader.rest().size() == round_up(store.length, 8);
    const std::lock_guard lock(lock_);
    if (stopped_) {
      whole.give_back();
      return false;
    }
    if (splits && keep_halves(origin, store, reader.rest())) {
      whole.give_back();
    } else {
      keep(whole);
    }
    return true;
  }

  void make_way(RecordKind kind, Parts body) {
    const std::lock_guard lock(lock_);
    if (kind == RecordKind::kFence) {
      ++fences_;
    } else if (kind == RecordKind::kOperations) {
      send_before(footprint_of(body, fences_), count_);
    } else if (kind == RecordKind::kCopy) {
      program::CopyRecord copy{};
      UMA_ASSERT(Reader(*body.begin()).read(copy));
      Footprint footprint(fences_);
      footprint.add(copy.remote, copy.bytes,
                    copy.kind == program::CopyRecord::kGet ? Footprint::kRead : Footprint::kWrite);
      send_before(footprint, count_);
    } else if (!orders_nothing(kind)) {
      if (count_ == 0) return;
      schedule_.set_asking(true);
      while (count_ > 0) sleep_for(step());
      schedule_.set_asking(false);
    }
  }

 private:
  struct Held {
    Packet packet;
    Footprint footprint;
  };

  bool keep_halves(Origin origin, Operation store, Bytes data) {
    const uint64_t start = store.address.value;
    const uint64_t cut = round_down(start + store.length / 2, kCacheLineBytes) - start;
    const auto copy = [&](Packet& half, uint64_t offset, uint64_t bytes) {
      Operation part = store;
      part.address = store.address + offset;
      part.length = static_cast<uint32_t>(bytes);
      return half.copy({bytes_of(part), data.subspan(offset, bytes), padding_for(bytes)});
    };
    Packet low(origin);
    Packet high(origin);
    if (!copy(low, 0, cut) || !copy(high, cut, store.length - cut)) {
      low.give_back();
      return false;
    }
    keep(low);
    keep(high);
    return true;
  }

  void keep(const Packet& packet) {
    if (count_ == held_.size()) send(0);
    const TimePoint now = Clock::now();
    if (count_ == 0) {
      latest_ = now + kLongestGathering;
      pauses_in_a_row_ = 0;
      schedule_.expect_landing(kNever);
      wake();
    }
    if (pauses_in_a_row_ == 0) due_ = std::min(now + kIdle, latest_);
    held_[count_++] = {packet, footprint_of({packet.body()}, fences_)};
    port_.note_posted();
  }

  // Sends those of the first `end` that must land before `later`, and `end` itself if `too`.
  void send_before(const Footprint& later, size_t end, bool too = false) {
    std::bitset<kMaxPackets> needed;
    for (size_t i = end; i-- > 0;) {
      const Footprint& own = held_[i].footprint;
      needed[i] = own.precedes(later);
      for (size_t j = i + 1; j < end && !needed[i]; ++j) {
        needed[i] = needed[j] && own.precedes(held_[j].footprint);
      }
    }
    if (too) needed[end] = true;
    size_t kept = 0;
    for (size_t i = 0; i < count_; ++i) {
      if (needed[i]) {
        post(held_[i].packet);
      } else if (kept++ != i) {
        held_[kept - 1] = held_[i];
      }
    }
    if (kept == 0 && count_ != 0) schedule_.expect_landing(Clock::now() + kFlightTime);
    count_ = kept;
  }

  void send(size_t index) { send_before(held_[index].footprint, index, true); }

  // Newest first where the order is free.
  void send_all() {
    while (count_ > 0) send(count_ - 1);
  }

  // It fails only once the node is lost, which the next call reports.
  void post(Packet& packet) {
    Operation first{};
    UMA_ASSERT(Reader(packet.body()).read(first));
    port_.post(packet.origin(), first.address.node(), {packet.body()});
    packet.give_back();
  }

  // Sends at least one, and gives the time to wait before the next.
  Duration step() {
    if (pauses_in_a_row_ == kPausesInARow) {
      send_all();
    } else {
      send(count_ > 1 ? dice_.pick(picks_++, count_) : 0);
    }
    if (count_ == 0) return {};
    ++pauses_in_a_row_;
    const Duration pause = dice_.pause(pauses_++);
    schedule_.note_pause(pause);
    return pause;
  }

  void wake() {
    alarm_.fetch_add(1);
    futex_wake(alarm_);
  }

  // Posted writes leave without a further call.
  void keep_time() {
    const SignalsBlocked blocked;
    pthread_setname_np(pthread_self(), "uma-shaker");
    for (std::unique_lock lock(lock_); !stopped_;) {
      const Duration left = count_ > 0 ? due_ - Clock::now() : Duration(1h);
      if (left <= Duration::zero()) {
        const Duration pause = step();
        due_ = Clock::now() + pause;
        continue;
      }
      const uint32_t alarm = alarm_;
      lock.unlock();
      futex_wait(alarm_, alarm, left);
      lock.lock();
    }
  }

  Port& port_;
  const Dice dice_;
  Schedule& schedule_;
  Lock lock_;
  std::array<Held, kMaxPackets> held_;  // oldest first
  size_t count_ = 0;
  uint64_t fences_ = 0;
  uint64_t picks_ = 0;
  uint64_t pauses_ = 0;
  unsigned pauses_in_a_row_ = 0;
  TimePoint due_;
  TimePoint latest_;
  bool stopped_ = false;
  std::atomic<uint32_t> alarm_{0};
  std::thread thread_;
};

Shaker::Shaker(Port& port, Dice dice, int ranks)
    : dice_(dice),
      ranks_(ranks),
      schedule_(Schedule::start(dice)),
      held_(std::make_unique<HeldPackets>(port, dice, schedule_)) {}

Shaker::~Shaker() { stop(); }

void Shaker::stop() {
  const Uninterrupted uninterrupted;
  held_->stop();
}

void Shaker::after_event(check::Kind kind) const {
  using enum check::Kind;
  if (kind == kQuiet || kind == kRelease) stall(Point::kRelease);
  if (kind == kAcquire) stall(Point::kAcquire);
  if (kind == kArrive || kind == kDepart) stall(Point::kMeeting);
  schedule_.after_event(kind);
}

// Priorities do not reach the ranks on other hosts.
void Shaker::stall(Point point) const {
  if (schedule_.spans(ranks_)) return;
  using Counts = std::array<uint64_t, static_cast<size_t>(Point::kCount)>;
  [[gnu::tls_model("initial-exec")]] static constinit thread_local Counts counts{};
  sleep_for(dice_.stall(point, counts[static_cast<size_t>(point)]++));
}

uma_status Shaker::pass(Origin origin, RecordKind kind, bool is_posted, Parts body,
                        FunctionRef<uma_status> send) {
  const Uninterrupted uninterrupted;
  if (kind == RecordKind::kOperations) {
    if (is_posted && !Schedule::is_in_kernel() && held_->hold(origin, body)) return UMA_OK;
    // Direct mode synchronizes by plain accesses.
    if (!is_posted) stall(Point::kPacket);
  }
  held_->make_way(kind, body);
  return send();
}

}  // namespace uma::lib::inspect
