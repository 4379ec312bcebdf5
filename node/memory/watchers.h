// First touch: which of this node's programs map which allocations without holding a reference.
#pragma once

#include <map>
#include <set>

#include "node/core/service.h"
#include "node/memory/layout.h"

namespace uma::node {

// It caches each lookup for the node's other programs, and obeys the homes' revocations.
class Watchers {
 public:
  // The failure, if there is one, lasts until it returns.
  using OnLayout = std::function<void(const Layout&, const Failure*)>;

  explicit Watchers(const Context& context);

  // It may answer at once. `done` is dropped if the program goes first.
  void lookup(Program& program, const program::LookupRecord& record, OnLayout done);
  void on_program_gone(Program& program);
  void on_node_lost(NodeId node);
  std::vector<program::Extent> extents() const;

 private:
  struct Watched {
    Layout layout;
    ChannelId channel;
    std::set<Program*> programs;
  };

  void watch(Program& program, const Layout& layout);
  void revoke(VirtualAddress base, std::function<void()> done);

  const Context& context_;
  std::map<VirtualAddress, Watched> watched_;
  std::map<Program*, std::set<VirtualAddress>> by_program_;
};

}  // namespace uma::node
