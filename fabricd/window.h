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
  using Range = messages::AddressRange;
  struct Lease {
    uint64_t bytes;
    NodeId node;
    bool lost = false;  // kept until overwritten, to explain an access
  };

  explicit Window(const WindowSpec& spec) : spec_(spec) {}

  // Addresses that no live lease and no hold has. `bytes` is a multiple of the page size.
  std::optional<VirtualAddress> advance(uint64_t bytes);
  // False if the range is not in the window, or a live lease other than the same one is in the way.
  bool claim(VirtualAddress base, uint64_t bytes, NodeId node);
  void end(VirtualAddress base, NodeId node);
  // Ends the node's leases and holds. If `lost`, the leases are remembered, and returned.
  std::vector<Range> end_all(NodeId node, bool lost);
  const Lease* find(VirtualAddress address) const;

  // Both may be repeated. What is not within the window is ignored.
  void hold(Range range, NodeId node);
  void drop(Range range, NodeId node);
  // The nearest hold that has all of `part`, or else `part`.
  Range hold_around(Range part) const;

  // A position that nothing has been handed out beyond. It moves in large steps, so that every node
  // can be told, and any one of them can tell the next manager.
  uint64_t horizon() const { return horizon_; }
  void resume_from(uint64_t horizon);

  // Takes a joining node's word for what it has. False if another node has some of those addresses.
  [[nodiscard]] bool restore(NodeId node, const messages::HeldAddresses& held);

 private:
  using Leases = std::map<VirtualAddress, Lease>;
  Leases::const_iterator first_ending_after(VirtualAddress address) const;
  bool contains(Range range) const;
  // The end of the first lease or hold that overlaps the range.
  std::optional<VirtualAddress> end_of_obstacle(Range range) const;
  void change_depth(Range range, int change);

  WindowSpec spec_;
  Leases leases_;
  std::map<Range, std::set<NodeId>> holds_;
  // How many holds cover the addresses from each key to the next. No two in a row are equal.
  std::map<VirtualAddress, int> depths_;
  uint64_t position_ = 0;  // counts on across wraps
  uint64_t horizon_ = 0;
};

}  // namespace uma::fabricd
