// Runs a job's threads by priorities that the seed gives them and now and then changes, after
// Burckhardt et al., "A Randomized Scheduler with Probabilistic Guarantees of Finding Bugs".
//
// A hold is only ever a delay, within HoldBudget. So a wrong guess about another agent costs time
// or hides a bug, and never breaks a program.
#pragma once

#include "libuma/inspect/board.h"
#include "libuma/inspect/dice.h"
#include "libuma/port/observer.h"
#include "protocol/check/scheduler.h"

namespace uma::lib::inspect {

class Schedule final : public check::Scheduler {
 public:
  // An agent that gives no sign for this long is taken to wait, perhaps in a spin that nobody sees.
  static constexpr Duration kPatience = 100ms;

  // The process has one, which outlasts uma_finalize: any thread may call it at any time. Throws a
  // Failure.
  static Schedule& start(Dice dice);
  static Schedule* current();

  void step() override { step(Point::kRelease); }
  void resume() override;
  void give_way() override;
  void look_failed() override;
  void nap(Duration longest) override;
  void sleep(uint64_t key) override;
  void wake(uint64_t key) override;
  void begin_blocking() override;
  void end_blocking(bool resumes) override;
  void set_asking(bool is_asking) override;
  uint64_t begin_kernel() override;
  void end_kernel() override;
  Duration held() const override { return board_.budget.spent(); }

  void before_access(const MemoryAccess& access);
  void after_event(check::Kind kind);
  static bool is_in_kernel();
  // Whether that many processes have joined.
  bool spans(int processes) const { return static_cast<int>(board_.processes) >= processes; }

  // From the keeper of posted writes: when they will have landed, or kNever if it does not know.
  void expect_landing(TimePoint time) { lands_ = time; }
  void note_pause(Duration length);

 private:
  struct Hold;

  Schedule(Board& board, Dice dice);
  Agent* own_agent(bool joins = true);
  void step(Point point);
  void hold(Agent& own, const Hold& how);
  bool is_behind_another(const Agent& own, const Hold& how, TimePoint now);
  bool can_go_on(Agent& other, const Hold& how, TimePoint now);
  bool take_baton(const Agent& own, TimePoint now);
  void drop_baton(const Agent& own);
  uint32_t baton_of(const Agent& agent) const;

  Board& board_;
  const Dice dice_;
  const int process_;
  pthread_key_t at_thread_end_{};
  std::atomic<uint64_t> agents_made_{0};
  std::atomic<TimePoint> unblocked_{};  // when a blocking call of this process last ended
  std::atomic<TimePoint> lands_{};
};

}  // namespace uma::lib::inspect
