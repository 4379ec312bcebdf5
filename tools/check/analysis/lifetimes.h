// Allocations and the references to them: use after free, overruns and forgotten imports.
#pragma once

#include <deque>

#include "tools/check/analysis/clock.h"
#include "tools/check/analysis/finding.h"

namespace uma::check {

class Lifetimes {
 public:
  explicit Lifetimes(Findings& findings) : findings_(findings) {}

  void allocate(const Event& event);
  void import(const Event& event);
  // For kFree and kExit. `clock` is the process's.
  void drop(const Event& event, const Clock& clock);
  // For a read, a write or a refusal.
  void access(const Event& event);
  // Reports what only the end of the run can tell.
  void finish();

  // A finding about the byte `skipped` bytes into an access, with its allocation.
  Finding about(Finding::Kind kind, const Event& access, uint64_t skipped);

 private:
  struct Abandoned {
    Step import;
    Step exit;
    Moment moment;
  };
  struct Life {
    Allocation allocation;
    std::multimap<uint32_t, Step> references;  // by process; the allocator's own comes first
    std::optional<Step> last_drop;
    std::optional<Step> owners_drop;
    std::vector<Abandoned> abandoned;   // imports that ended with their process
    std::optional<Finding> late_write;  // posted when there was no reference
  };
  struct Spot {
    Life* life = nullptr;
    uint64_t offset = 0;
  };
  using Index = std::map<uint64_t, Life*>;

  static Spot find_in(const Index& index, uint64_t address);
  // In the allocation that has, or had, the event's address, or in the guard page after it.
  Spot find(const Event& event);
  void drop_one(Life& life, const Event& event, const Clock& clock);
  void report_forgotten(const Life& life, const Abandoned& import);

  Findings& findings_;
  std::deque<Life> lives_;
  Index by_address_;
  Index by_place_;
  std::map<uint32_t, std::vector<Life*>> held_;
};

}  // namespace uma::check
