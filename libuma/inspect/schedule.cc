#include "libuma/inspect/schedule.h"

#include <pthread.h>

#include <cstdlib>

#include "base/futex.h"
#include "libuma/window/window.h"

namespace uma::lib::inspect {
namespace {

// What ends one rank's blocking call has usually ended the others' by this time.
constexpr Duration kUnblockingTime = 3ms;
// A poller that has not looked for this long has probably stopped polling.
constexpr Duration kLookInterval = 5ms;
// Before Linux is asked about an agent. A contended lock is no wait for another agent.
constexpr Duration kShortSilence = 2ms;
constexpr Duration kShortestNap = 20us;
constexpr Duration kLongestNap = 500us;
// Every priority has this bit, except while its agent gives way.
constexpr uint64_t kUsualPriority = uint64_t{1} << 63;

// A thread that comes back to one of these, with no write between, is polling.
struct Look {
  const void* word;
  TimePoint time;
};

struct Self {
  Agent* agent = nullptr;
  bool has_joined = false;
  bool is_held = false;
  bool is_in_kernel = false;
  unsigned blocking_depth = 0;
  Dice dice;
  uint64_t steps = 0;
  std::array<uint64_t, static_cast<size_t>(Point::kCount)> counts{};
  TimePoint look_began;
  uint32_t nudges_seen = 0;
  std::array<Look, 16> looks{};
  size_t look_count = 0;

  uint64_t count(Point point) { return counts[static_cast<size_t>(point)]++; }
  // Inside those, libuma's own calls are not the program's steps.
  bool is_in_program() const { return !is_in_kernel && blocking_depth == 0; }
  void show_life(Agent& own, TimePoint now) const {
    own.active = now;
    own.state = blocking_depth != 0 ? Agent::kBlocking
                : is_in_kernel      ? Agent::kBusy
                                    : Agent::kRunning;
  }
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Self self;

constinit std::atomic<Schedule*> the_schedule{nullptr};

class KeptErrno : Scoped<int> {
 public:
  KeptErrno() : Scoped(errno, errno) {}
};

// The word that the access may be polling, or null.
const void* word_read_by(const MemoryAccess& access) {
  if (access.kind == MemoryAccess::kAtomic) return access.destination;
  const bool loads = access.kind == MemoryAccess::kCopy && access.bytes <= 2 * sizeof(uint64_t) &&
                     !touches_window(access.destination, access.bytes);
  return loads ? access.source : nullptr;
}

}  // namespace

struct Schedule::Hold {
  // Whether it gives waiting agents the time to find that their waits are over.
  bool is_careful = true;
  TimePoint since{};  // a look must have begun after this, and after the board's last change
  bool awaits_own_writes = false;
};

Schedule::Schedule(Board& board, Dice dice) : board_(board), dice_(dice), process_(getpid()) {
  ++board_.processes;
  pthread_key_create(&at_thread_end_, [](void*) {
    Schedule* schedule = current();
    if (schedule == nullptr || self.agent == nullptr) return;
    schedule->drop_baton(*self.agent);
    schedule->board_.leave(*std::exchange(self.agent, nullptr));
  });
}

Schedule& Schedule::start(Dice dice) {
  if (the_schedule == nullptr) {
    // A child's copy of the thread is not its parent's agent.
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] {
      the_schedule = nullptr;
      self = {};
    });
    const char* path = std::getenv(check::kBoardVariable);
    the_schedule = new Schedule(Board::open(path != nullptr ? path : ""), dice);
  }
  Schedule& schedule = *the_schedule;
  if (Agent* own = schedule.own_agent()) self.show_life(*own, Clock::now());
  return schedule;
}

Schedule* Schedule::current() { return the_schedule.load(std::memory_order_acquire); }

bool Schedule::is_in_kernel() { return self.is_in_kernel; }

// Null in a signal handler that has interrupted a hold.
Agent* Schedule::own_agent(bool joins) {
  if (self.is_held || current() != this) return nullptr;
  if (!joins || std::exchange(self.has_joined, true)) return self.agent;
  const KeptErrno kept;
  self.dice = dice_.of_agent(agents_made_++);
  self.agent = board_.join(gettid());
  if (self.agent == nullptr) return nullptr;
  pthread_setspecific(at_thread_end_, &self);
  self.show_life(*self.agent, Clock::now());
  self.agent->looked = TimePoint{};
  self.agent->priority = self.dice.roll(Point::kPriority, 0) | kUsualPriority;
  return self.agent;
}

uint32_t Schedule::baton_of(const Agent& agent) const {
  return static_cast<uint32_t>(&agent - board_.places.data()) + 1;
}

bool Schedule::take_baton(const Agent& own, TimePoint now) {
  uint32_t holder = board_.baton;
  if (holder - 1 < Board::kMaxAgents && now - board_.places[holder - 1].active.load() < kPatience)
    return false;
  return board_.baton.compare_exchange_strong(holder, baton_of(own));
}

void Schedule::drop_baton(const Agent& own) {
  uint32_t holder = baton_of(own);
  board_.baton.compare_exchange_strong(holder, 0);
}

bool Schedule::can_go_on(Agent& other, const Hold& how, TimePoint now) {
  const Agent::State state = other.state;
  const TimePoint active = other.active;
  if (state == Agent::kAsleep) return false;
  if (state == Agent::kBlocking) {
    const TimePoint unblocked = unblocked_;
    return how.is_careful && active <= unblocked && now < unblocked + kUnblockingTime;
  }
  if (now - active > kPatience) return false;
  const TimePoint looked = other.looked;
  const bool is_polling = now - looked < kLookInterval;
  const TimePoint since = std::max(how.since, board_.changed.load());
  if (how.is_careful ? looked >= since && (!how.awaits_own_writes || looked >= lands_.load())
                     : is_polling) {
    return false;
  }
  if (is_polling && looked < since) {
    ++board_.nudges;
    futex_wake(board_.nudges);
  }
  return state == Agent::kBusy || now - active < kShortSilence ||
         look_at_thread(other.thread) == ThreadState::kGoing;
}

bool Schedule::is_behind_another(const Agent& own, const Hold& how, TimePoint now) {
  return std::ranges::any_of(board_.agents(), [&](Agent& other) {
    return other.priority > own.priority && can_go_on(other, how, now);
  });
}

void Schedule::hold(Agent& own, const Hold& how) {
  const KeptErrno kept;
  const Scoped<bool> held(self.is_held, true);
  const TimePoint start = Clock::now();
  TimePoint now = start;
  own.active = now;
  own.state = Agent::kBusy;
  drop_baton(own);
  // What it has just seen may be a flag that is ahead of its data, which it should miss.
  const bool is_excused =
      !self.is_in_kernel && now < board_.pause_ends.load() && board_.pausing_process != process_;
  while (!is_excused && board_.budget.is_open(now) && now - start < HoldBudget::kLongestHold &&
         (is_behind_another(own, how, now) || (self.is_in_kernel && !take_baton(own, now)))) {
    std::atomic<uint32_t> never{0};
    futex_wait(never, 0, std::clamp((now - start) / 8, kShortestNap, kLongestNap));
    const TimePoint before = std::exchange(now, Clock::now());
    board_.budget.charge(before, now);
    own.active = now;
  }
  self.show_life(own, now);
  self.look_began = now;
  self.nudges_seen = board_.nudges;
}

void Schedule::step(Point point) {
  Agent* own = own_agent();
  if (own == nullptr || self.blocking_depth != 0) return;
  if (self.dice.changes_priority(++self.steps))
    own->priority = self.dice.roll(Point::kPriority, self.steps) | kUsualPriority;
  own->looked = TimePoint{};
  board_.changed = Clock::now();
  hold(*own, {.is_careful = self.is_in_kernel || self.dice.is_careful(point, self.count(point))});
}

void Schedule::resume() {
  if (Agent* own = own_agent(); own != nullptr && self.blocking_depth == 0) hold(*own, {});
}

void Schedule::give_way() {
  Agent* own = own_agent();
  if (own == nullptr) return;
  // Of two that give way, the later lets the earlier go on.
  const TimePoint now = Clock::now();
  const uint64_t priority =
      own->priority.exchange(kUsualPriority - 1 - now.time_since_epoch().count());
  own->looked = TimePoint{};
  board_.changed = now;
  hold(*own, {});
  own->priority = priority;
}

void Schedule::look_failed() {
  Agent* own = own_agent();
  if (own == nullptr || self.blocking_depth != 0) return;
  const TimePoint now = Clock::now();
  own->looked = std::exchange(self.look_began, now);
  self.show_life(*own, now);
  drop_baton(*own);
}

void Schedule::nap(Duration longest) {
  const KeptErrno kept;
  // A kernel has said so already, and has not looked since.
  if (!self.is_in_kernel) look_failed();
  if (longest > Duration::zero()) futex_wait(board_.nudges, self.nudges_seen, longest);
  self.nudges_seen = board_.nudges;
  self.look_began = Clock::now();
}

void Schedule::sleep(uint64_t key) {
  Agent* own = own_agent();
  if (own == nullptr || self.blocking_depth != 0) return;
  own->key = split_mix(key) + process_;
  own->state = Agent::kAsleep;
}

void Schedule::wake(uint64_t key) {
  const TimePoint now = Clock::now();
  board_.changed = now;
  for (Agent& other : board_.agents()) {
    Agent::State asleep = Agent::kAsleep;
    if (other.state != asleep || other.key != split_mix(key) + process_) continue;
    other.active = now;
    other.looked = TimePoint{};
    other.state.compare_exchange_strong(asleep, Agent::kBusy);
  }
}

// Libraries' own threads make such calls too, and are no agents.
void Schedule::begin_blocking() {
  if (self.blocking_depth++ != 0) return;
  if (Agent* own = own_agent(false)) {
    drop_baton(*own);
    self.show_life(*own, Clock::now());
  }
}

void Schedule::end_blocking(bool resumes) {
  // The schedule may have started during the call.
  if (self.blocking_depth == 0) return;
  if (--self.blocking_depth != 0) return;
  Agent* own = own_agent(false);
  if (own == nullptr) return;
  const TimePoint now = Clock::now();
  self.look_count = 0;
  own->looked = TimePoint{};
  if (!resumes) return self.show_life(*own, now);
  unblocked_ = now;
  hold(*own, {self.dice.is_careful(Point::kMeeting, self.count(Point::kMeeting)), now});
}

void Schedule::set_asking(bool is_asking) {
  Agent* own = own_agent(false);
  if (own == nullptr || !self.is_in_program() || own->state == Agent::kAsleep) return;
  own->state = is_asking ? Agent::kBusy : Agent::kRunning;
}

uint64_t Schedule::begin_kernel() {
  self.is_in_kernel = true;
  step(Point::kKernel);
  return self.dice.roll(Point::kKernel, self.count(Point::kKernel));
}

void Schedule::end_kernel() {
  self.is_in_kernel = false;
  if (Agent* own = own_agent(false)) drop_baton(*own);
}

// Only the first look of a wait is a step, so the count of steps does not depend on time.
void Schedule::before_access(const MemoryAccess& access) {
  if (!self.is_in_program() ||
      !(touches_window(access.destination, 1) || touches_window(access.source, 1))) {
    return;
  }
  const void* word = word_read_by(access);
  if (word == nullptr) self.look_count = 0;
  const auto recent = std::span(self.looks).first(std::min(self.look_count, self.looks.size()));
  if (const auto last = std::ranges::find(recent, word, &Look::word); last != recent.end()) {
    self.look_began = last->time;
    look_failed();
    last->time = self.look_began;
    return;
  }
  step(Point::kPacket);
  if (word != nullptr) self.looks[self.look_count++ % self.looks.size()] = {word, self.look_began};
}

void Schedule::after_event(check::Kind kind) {
  using enum check::Kind;
  if (!self.is_in_program()) return;
  if (kind == kRelease || kind == kQuiet || kind == kFree) step(Point::kRelease);
  Agent* own = kind == kAcquire ? own_agent() : nullptr;
  if (own != nullptr)
    hold(*own, {self.dice.is_careful(Point::kAcquire, self.steps), Clock::now(), true});
}

void Schedule::note_pause(Duration length) {
  if (length == Duration::zero()) return;
  board_.pausing_process = process_;
  board_.pause_ends = Clock::now() + length;
}

}  // namespace uma::lib::inspect

uma::check::Scheduler* uma_scheduler() { return uma::lib::inspect::Schedule::current(); }
