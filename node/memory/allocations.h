// The allocations that this node is home to: their references, and their end.
#pragma once

#include <set>

#include "node/memory/hbm.h"
#include "node/memory/layout.h"
#include "node/memory/leases.h"
#include "node/memory/retried_calls.h"
#include "node/memory/unowned.h"

namespace uma::node {

// It serves the calls of all nodes, its own included.
class Allocations {
 public:
  Allocations(const Context& context, Hbm& hbm, Leases& leases, RetriedCalls& retried);

  // The file of a private allocation that is still alive, or an empty Fd.
  Fd file_of(const program::Extent& extent) const;
  // Drops the references of that node's programs.
  void on_node_lost(NodeId node, Epoch epoch);
  size_t count() const { return allocations_.size(); }
  // A sentence for each device with memory that only imports keep alive.
  std::vector<std::string> describe_unowned() const;

 private:
  struct Allocation : Layout {
    Block block;
    Reference owner;
    std::map<Reference, messages::Holder> references;
    std::set<NodeId> watchers;  // nodes whose programs may have it mapped without a reference
    EndedOwner ended_owner;
  };
  struct Ending;

  using Responder = control::Responder<control::Done>;

  void allocate(const messages::Allocate& request, const control::Responder<Layout>& responder);
  Block take_block(const messages::Allocate& request, unsigned device, uint64_t bytes);
  Unowned unowned_on(unsigned device, std::optional<ChannelId> asker) const;
  Layout import(const messages::Import& request);
  Layout lookup(const messages::Lookup& request);
  messages::Resolved resolve(const messages::Resolve& request);
  void release(const messages::Release& request, const Responder& responder);
  void end(const Allocation& allocation, const Responder& responder);
  Allocation* find(VirtualAddress address);
  bool is_lost(const Reference& reference) const;

  const Context& context_;
  Hbm& hbm_;
  Leases& leases_;
  RetriedCalls& retried_;
  std::map<VirtualAddress, Allocation> allocations_;
  // To the allocation's base; to 0 while allocate() waits for an address.
  std::map<Reference, VirtualAddress> references_;
  std::set<VirtualAddress> unowned_;  // allocations that have lost their owner's reference
  EndedOwners ended_;                 // by address
};

}  // namespace uma::node
