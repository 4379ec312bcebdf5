// The addresses that this node keeps the manager from handing out, though it is not their home.
#pragma once

#include <map>
#include <set>
#include <span>

#include "node/core/service.h"

namespace uma::node {

using messages::AddressRange;

// A range is held until it has been dropped as often as it was added.
class Holds {
 public:
  explicit Holds(const Context& context) : context_(context) {}

  void add(std::span<const AddressRange> ranges);
  void drop(std::span<const AddressRange> ranges);
  // For ranges that the manager holds in this node's name, and that it has no use for.
  void decline(std::span<const AddressRange> ranges);

  std::vector<AddressRange> all() const;
  // Tells the manager what has changed since all() was sent.
  void on_manager_joined() { tell_manager(); }

 private:
  void tell_manager();

  const Context& context_;
  std::map<AddressRange, size_t> counts_;  // none is 0
  std::set<AddressRange> untold_;
};

}  // namespace uma::node
