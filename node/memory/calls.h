// The values in the calls that nodes make to each other about allocations, as JSON.
#pragma once

#include <nlohmann/json.hpp>

#include "protocol/program/records.h"

namespace uma::node {

// One reference to an allocation. The holder's node names it, which makes every call that takes or
// drops one safe to repeat.
struct Reference {
  NodeId node;
  Epoch epoch;
  uint64_t number;

  auto operator<=>(const Reference&) const = default;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reference, node, epoch, number)

}  // namespace uma::node

namespace uma::program {

inline void to_json(nlohmann::json& json, const Extent& extent) {
  json = {extent.base.value, extent.bytes, extent.address.value,
          extent.key,        extent.flags, extent.shape};
}

inline void from_json(const nlohmann::json& json, Extent& extent) {
  extent = {{json.at(0)}, json.at(1), {json.at(2)}, json.at(3), json.at(4), json.at(5)};
}

}  // namespace uma::program
