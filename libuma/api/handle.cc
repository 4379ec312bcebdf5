#include "libuma/api/handle.h"

#include <algorithm>
#include <bit>

#include "libuma/support/arguments.h"

namespace uma::lib {
namespace {

constexpr uint32_t kMagic = 0x31'41'4D'55;  // "UMA1"

// The key is what protects the memory. The check only tells a damaged handle from a stale one.
struct Layout {
  uint32_t magic;
  uint32_t home;
  program::ClusterUuid cluster;
  VirtualAddress pointer;
  GrantKey key;
  uint64_t reserved[2];
  uint64_t check;
};

uint64_t fnv1a(Bytes bytes) {
  uint64_t hash = 0xCBF2'9CE4'8422'2325;
  for (const std::byte byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100'0000'01B3;
  return hash;
}

}  // namespace

uma_handle encode_handle(const Handle& handle) {
  Layout layout{kMagic, handle.home, handle.cluster, handle.pointer, handle.key};
  layout.check = fnv1a(bytes_of(layout).first(offsetof(Layout, check)));
  return std::bit_cast<uma_handle>(layout);
}

std::optional<Handle> decode_handle(const uma_handle& opaque) {
  const auto layout = std::bit_cast<Layout>(opaque);
  const Handle handle{static_cast<NodeId>(layout.home), layout.cluster, layout.pointer, layout.key};
  const uma_handle expected = encode_handle(handle);
  if (!std::ranges::equal(bytes_of(expected), bytes_of(opaque))) return std::nullopt;
  return handle;
}

Handle open_handle(const program::ClusterUuid& cluster, const uma_handle* opaque) {
  require_pointer(opaque, "handle");
  const std::optional<Handle> handle = decode_handle(*opaque);
  if (!handle) {
    throw Failure(UMA_ERROR_INVALID_HANDLE, "the handle is damaged, or uma_export did not make it");
  }
  if (handle->cluster != cluster) {
    throw Failure(UMA_ERROR_WRONG_CLUSTER, "the handle is from another cluster; check UMA_DIR");
  }
  return *handle;
}

}  // namespace uma::lib
