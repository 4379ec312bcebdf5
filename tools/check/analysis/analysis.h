// The happens-before analysis of `uma run --check`. It takes events in log order, and does no I/O.
//
// x86's ordering makes any store a possible flag, so every read learns what its writer knew. That
// is kept apart from whether a posted or cached write is known to have landed: an access that
// knows of a write, and not that it has landed, has been overtaken.
#pragma once

#include <set>

#include "tools/check/analysis/lifetimes.h"
#include "tools/check/analysis/shadow.h"

namespace uma::check {

class Analysis {
 public:
  // Any bytes are safe; an event that makes no sense is skipped.
  void take(const Event& event);
  std::vector<Finding> finish();

 private:
  struct Seen {
    Step step;
    uint32_t time = 0;
  };
  struct Attendance {
    uint64_t rounds = 0;
    bool is_waiting = false;
  };
  struct Process {
    Clock clock;
    Clock acquired;                  // the clock at its last acquire
    std::vector<uint32_t> releases;  // their times
    std::vector<uint32_t> quiets;    // with the releases
    uint32_t fences = 0;
    std::map<uint32_t, Gate> fence_gates;                       // by GPU
    std::map<uint64_t, Gate> signal_gates;                      // by word
    std::map<uint32_t, Seen> newest_seen;                       // of each other process's writes
    std::map<std::pair<uint64_t, uint64_t>, Attendance> seats;  // by team and rank
    std::set<Stack> spins;                                      // loads that were seen to poll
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

  void access(Process& self, const Event& event);
  void access_copies(Process& self, const Event& event);
  void read(Process& self, const Event& event);
  void write(Process& self, const Event& event);
  void check_read(Process& self, const Event& event, uint64_t place, const Written& written);
  void check_write(Process& self, const Event& event, uint64_t place, const Written& written);
  void take_tickets(Process& self, const Event& event, Written& written);
  bool has_landed(const Written& written, const Clock& clock) const;
  void report(Finding::Kind kind, const Process& self, const Event& event, uint64_t place,
              const Written& written);
  void depart(Process& self, uint64_t team, uint64_t rank);

  Findings findings_;
  Lifetimes lifetimes_{findings_};
  Shadow shadow_;
  std::map<uint32_t, Process> processes_;
  std::map<std::pair<uint64_t, uint64_t>, Round> rounds_;  // by team and number
  std::map<uint64_t, Clock> signals_;
  std::map<uint64_t, std::map<std::pair<uint32_t, uint64_t>, Binding>> groups_;  // GPU, offset
};

}  // namespace uma::check
