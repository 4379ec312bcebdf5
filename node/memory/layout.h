// Where the bytes of an allocation are: on one device, or dealt in stripes to several pools.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "protocol/program/records.h"

namespace uma::node {

// The first pool is the allocation's home, and has the first share under `extent`'s address and
// key. Each other share is an unlisted allocation of its pool. A holder has a reference to every
// share, so losing one pool loses only its stripes.
struct Layout {
  program::Extent extent;
  uint64_t stripe_bytes = 0;  // 0: it is not interleaved
  std::vector<program::Extent> shares;

  // What a program maps: the stripe that has this address, or else all of it.
  program::Extent at(VirtualAddress address) const;
};

// It also reads as its Extent.
void to_json(nlohmann::json& json, const Layout& layout);
void from_json(const nlohmann::json& json, Layout& layout);

// How many of `bytes` fall to pool `index` of `count`.
uint64_t share_bytes(uint64_t bytes, uint64_t stripe_bytes, size_t index, size_t count);

}  // namespace uma::node
