#include "node/memory/layout.h"

#include <algorithm>

namespace uma::node {

using program::Extent;

Extent extent_at(const Layout& layout, VirtualAddress address) {
  const auto& [extent, stripe_bytes, shares] = layout;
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

uint64_t share_bytes(uint64_t bytes, uint64_t stripe_bytes, size_t index, size_t count) {
  const uint64_t row_bytes = stripe_bytes * count;
  const uint64_t last_row = bytes % row_bytes;
  const uint64_t before = std::min(last_row, index * stripe_bytes);
  return bytes / row_bytes * stripe_bytes + std::min(last_row - before, stripe_bytes);
}

}  // namespace uma::node
