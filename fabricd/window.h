// Who holds which piece of the address window. It does no I/O.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "net/messages/membership.h"
#include "topology/topology.h"

namespace uma::fabricd {

// Addresses are handed out upward, and used again only when the window wraps, so a stale pointer
// faults instead of reaching someone else's data.
class Window {
 public:
  struct Lease {
    uint64_t bytes;
    NodeId node;
    bool lost = false;  // kept until overwritten, to explain an access
  };

  explicit Window(const WindowSpec& spec) : spec_(spec) {}

  // Addresses that no live lease has. `bytes` is a multiple of the page size.
  std::optional<VirtualAddress> advance(uint64_t bytes);
  // False if the range is not in the window, or a live lease other than the same one is in the way.
  bool claim(VirtualAddress base, uint64_t bytes, NodeId node);
  void end(VirtualAddress base, NodeId node);
  // Ends the node's leases; if `lost`, they are remembered.
  void end_all(NodeId node, bool lost);
  const Lease* find(VirtualAddress address) const;

  // A position that nothing has been handed out beyond. It moves in large steps, so that every node
  // can be told, and any one of them can tell the next manager.
  uint64_t horizon() const { return horizon_; }
  void resume_from(uint64_t horizon);

  using Range = messages::AddressRange;
  // Takes a joining node's word for its leases. False if another node has been given some of those
  // addresses, even if it has let them go again: this one stayed away from a new manager.
  [[nodiscard]] bool restore(NodeId node, uint64_t horizon, std::span<const Range> held);
  // No node of an earlier manager's can join any more, so ended leases need not be kept.
  void stop_expecting_nodes() { ended_.reset(); }

 private:
  using Leases = std::map<VirtualAddress, Lease>;
  Leases::const_iterator first_ending_after(VirtualAddress address) const;
  Leases::iterator erase(Leases::iterator lease);
  bool overlaps_ended(Range range) const;

  WindowSpec spec_;
  Leases leases_;
  std::set<NodeId> known_nodes_;  // that have had a lease here
  std::optional<std::vector<Range>> ended_{std::in_place};
  uint64_t position_ = 0;  // counts on across wraps
  uint64_t horizon_ = 0;
};

}  // namespace uma::fabricd
