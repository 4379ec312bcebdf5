#include "node/memory/layout.h"

#include <algorithm>

#include "node/memory/calls.h"

namespace uma::node {

using program::Extent;

Extent Layout::at(VirtualAddress address) const {
  if (stripe_bytes == 0) return extent;
  const uint64_t stripe = (address - extent.base) / stripe_bytes;
  const size_t pools = shares.size() + 1;
  const Extent& share = stripe % pools == 0 ? extent : shares[stripe % pools - 1];
  const uint64_t left = extent.bytes - stripe * stripe_bytes;
  return {extent.base + stripe * stripe_bytes,
          std::min(left, stripe_bytes),
          share.address + stripe / pools * stripe_bytes,
          share.key,
          extent.flags,
          left > stripe_bytes ? extent.shape | Extent::kJoined : extent.shape};
}

void to_json(nlohmann::json& json, const Layout& layout) {
  json = layout.extent;
  if (layout.stripe_bytes == 0) return;
  json.push_back({{"stripe_bytes", layout.stripe_bytes}, {"shares", layout.shares}});
}

void from_json(const nlohmann::json& json, Layout& layout) {
  layout = {json.get<Extent>()};
  if (!json.back().is_object()) return;
  json.back().at("stripe_bytes").get_to(layout.stripe_bytes);
  json.back().at("shares").get_to(layout.shares);
}

uint64_t share_bytes(uint64_t bytes, uint64_t stripe_bytes, size_t index, size_t count) {
  const uint64_t row_bytes = stripe_bytes * count;
  const uint64_t last_row = bytes % row_bytes;
  const uint64_t before = std::min(last_row, index * stripe_bytes);
  return bytes / row_bytes * stripe_bytes + std::min(last_row - before, stripe_bytes);
}

}  // namespace uma::node
