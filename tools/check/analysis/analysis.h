// The happens-before analysis of `uma run --check`. It takes events in the recording's order, and
// does no I/O. It keeps what later events could still conflict with, and nothing of the rest.
#pragma once

#include "tools/check/analysis/accesses.h"

namespace uma::check {

class Analysis {
 public:
  // `has_room` is as for Accesses.
  explicit Analysis(std::function<bool()> has_room = [] { return true; })
      : accesses_(findings_, lifetimes_, fabric_, std::move(has_room)) {}

  // Any bytes are safe; an event that makes no sense is skipped.
  void take(const Event& event);
  Verdict finish();

 private:
  struct Attendance {
    uint64_t rounds = 0;
    bool is_waiting = false;
  };
  struct Round {
    Clock clock;
    uint64_t yet_to_depart = 0;
  };
  struct Binding {
    uint64_t address;
    uint64_t place;
    uint64_t bytes;
  };
  using SignalKey = std::pair<uint32_t, uint64_t>;  // 0 or the process's root, and the key

  Process& process_of(const Event& event);
  Root& root_of(Process& process, const Event& event);
  void access(Agent& agent, const Event& event);
  void access_copies(Agent& agent, const Event& event);
  void take_kernel_event(Agent& agent, const Event& event);
  static void complete_writes(Agent& agent, bool cached_too);
  void arrive(const Agent& agent, const Event& event);
  void depart(Agent& agent, const Event& event);
  void signal(const Agent& agent, const Event& event);
  void observe(Agent& agent, const Event& event);

  Findings findings_;
  Shadow fabric_;
  Lifetimes lifetimes_{findings_, fabric_};
  Accesses accesses_;
  Time now_ = 0;
  uint32_t roots_ = 0;
  std::vector<std::unique_ptr<Process>> processes_;
  std::map<std::pair<uint64_t, uint64_t>, Attendance> seats_;  // by team and rank
  std::map<std::pair<uint64_t, uint64_t>, Round> rounds_;      // by team and number
  std::map<SignalKey, Clock> signals_;
  std::map<uint64_t, std::map<std::pair<uint32_t, uint64_t>, Binding>> groups_;  // GPU, offset
};

}  // namespace uma::check
