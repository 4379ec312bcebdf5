// Allocations, the references to them and the blocks of heaps: use after free, overruns, forgotten
// imports and stale mappings.
#pragma once

#include <set>

#include "tools/check/analysis/findings.h"
#include "tools/check/analysis/shadow.h"

namespace uma::check {

// Where an access begins. It lasts until the next event.
struct Spot {
  const Allocation* allocation = nullptr;  // or the block
  uint64_t offset = 0;
  bool is_undefined = false;
  bool is_freed = false;
};

class Lifetimes {
 public:
  Lifetimes(Findings& findings, Shadow& fabric) : findings_(findings), fabric_(fabric) {}

  // Each is for the events of that name. `known` is what the agent knows.
  void allocate(const Event& event);
  void import(const Event& event);
  void free(const Event& event, const Clock& known);
  void exit(const Event& event, const Clock& known, const Moment& now);
  void begin_heap(const Event& event);
  void carve(const Event& event);
  void uncarve(const Event& event, const Clock& known);
  void name(const Event& event);

  // For a read, a write or a refusal in the fabric's memory.
  Spot access(const Event& event);
  // Makes the finding about the byte `skipped` bytes into that access.
  static void locate(Finding& finding, const Spot& spot, const Event& access, uint64_t skipped);
  // Reports what only the end of the run can tell.
  void finish();

 private:
  // This many freed allocations are remembered, to explain a late access.
  static constexpr size_t kMaxFreed = 16384;

  struct Abandoned {
    Step import;
    Step exit;
    Moment moment;
  };
  struct Life {
    Allocation allocation;
    std::multimap<uint32_t, Step> references;  // by process; the allocator's own comes first
    std::set<uint32_t> holders;                // now or earlier
    Clock dropped;                             // what those knew that have let it go
    std::optional<Step> last_drop;
    std::optional<Step> owners_drop;
    std::vector<Abandoned> abandoned;  // imports that ended with their process
    // An import is logged once it has succeeded, so a free that seems the last may not be.
    std::vector<Finding> late_accesses;
    std::vector<Finding> refusals;  // while it had references, which died with their processes
  };
  using LifePtr = std::shared_ptr<Life>;
  using Index = std::map<uint64_t, LifePtr>;
  struct Block {
    Allocation allocation;
    std::optional<Step> free;
  };
  struct Found {
    Life* life = nullptr;
    uint64_t offset = 0;
  };

  static Found find_in(const Index& index, uint64_t address);
  static void enter(Index& index, uint64_t base, const LifePtr& life);
  // In the allocation that has, or had, the event's address, or in the guard page after it.
  Found find(const Event& event) const;
  // The last block that begins at or before the place, in the heap that has the place.
  Block* find_block(uint64_t place);
  bool is_in_heap(uint64_t place) const;
  Spot access_heap(const Event& event, const Spot& whole);
  void drop(Life& life, const Event& event, const Clock& known, const Moment& now = {});
  // Reports the accesses that a free did not have to wait for, and forgets the memory.
  void end(const Allocation& allocation, const Step& free, const Clock& known,
           const std::set<uint32_t>& holders);
  void bury(const LifePtr& life);
  void report_forgotten(const Life& life, const Abandoned& import);

  Findings& findings_;
  Shadow& fabric_;
  Index by_address_;
  Index by_place_;
  std::map<uint32_t, Index> imported_;                    // by process, at addresses of its own
  std::map<uint32_t, std::map<uint64_t, LifePtr>> held_;  // by process and place
  std::deque<LifePtr> freed_;
  std::map<uint64_t, uint64_t> heaps_;  // their ends
  std::map<uint64_t, Block> blocks_;
};

}  // namespace uma::check
