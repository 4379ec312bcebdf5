// Allocates, shares and frees in a simulated fabric, and checks the addresses and the memory.
#pragma once

#include <list>
#include <vector>

#include "tests/fabric/simulation/simulation.h"
#include "tests/fabric/simulation/verdict.h"

namespace uma::sim {

class Allocations {
 public:
  // A reference that a program has been given, and has not let go.
  struct Holding {
    program::Extent extent;
    Epoch home_epoch;  // kNone if the home was gone by the time of the answer
    std::weak_ptr<FakeProgram> holder;
    NodeId holder_node;
    Epoch holder_epoch;
  };
  // It gets null if the allocation failed.
  using OnHeld = std::function<void(const Holding*)>;

  // With `may_wrap`, the window may be full, and a lost node's addresses may go to another.
  Allocations(Simulation& simulation, Verdict& verdict, bool may_wrap);

  void allocate(const std::weak_ptr<FakeProgram>& program, NodeId home, uint64_t bytes,
                const OnHeld& on_held);

  // Each node has one program for these, which is started as needed. Each does nothing if it
  // cannot.
  void allocate(NodeId from, NodeId home, uint64_t bytes);
  void import_any(NodeId from);
  void free_any(NodeId from);
  void exit(NodeId from);

  // For a fabric that is whole again: what programs hold is still there, and is theirs alone.
  void check_held();
  bool all_returned() const;

  // How many allocations had addresses that an earlier one had had.
  size_t reuses() const { return reuses_; }

 private:
  std::shared_ptr<FakeProgram> program_of(NodeId node);
  const Holding& hold(const std::weak_ptr<FakeProgram>& program, const program::Extent& extent);
  void check_refusal(const Result& result, bool excused, const char* call, NodeId from);
  bool survives(const Holding& holding) const;
  void fail_overlap(const Holding& later);

  Simulation& simulation_;
  Verdict& verdict_;
  bool may_wrap_;
  std::vector<std::weak_ptr<FakeProgram>> programs_;  // by node
  std::list<Holding> holdings_;
  std::vector<std::pair<Holding, Holding>> overlaps_;
  std::vector<program::Extent> handed_out_;
  size_t reuses_ = 0;
};

}  // namespace uma::sim
