// What this node's programs have counted by themselves, those that have ended included.
#pragma once

#include <map>

#include "net/messages/profile.h"
#include "node/profile/fault_notes.h"
#include "protocol/profile/records.h"

namespace uma::node {

class Tallies {
 public:
  // Of the jobs that have trapped, the latest are remembered, each with its slowest instructions.
  static constexpr size_t kMaxJobs = 16;
  static constexpr size_t kMaxSites = 256;

  explicit Tallies(FaultNotes& faults) : faults_(faults) {}

  // `tally` lasts until withdraw(), which does nothing if there is none.
  void share(const Program& program, const profile::Tally& tally);
  void withdraw(const Program& program);
  void note_failures();

  // It has at most `max_sites` sites in all. Jobs that last started a program here before `since`
  // are left out.
  messages::Traps summarize(size_t max_sites, TimePoint since = TimePoint::min()) const;

 private:
  using Site = messages::TrapSite;
  struct Job : messages::JobTraps {
    TimePoint latest_start;
  };
  struct Sum : messages::ProgramCounters {
    std::map<std::string, Job> jobs;
  };
  struct Shared {
    const profile::Tally* tally;
    TimePoint start;
    uint64_t failures_noted = 0;
  };

  void note_failures(Shared& shared);
  static void add(Sum& sum, const Program& program, const Shared& shared);

  FaultNotes& faults_;
  std::map<const Program*, Shared> shared_;
  Sum ended_;
};

}  // namespace uma::node
