// What the 64 bytes of a uma_handle hold.
#pragma once

#include <uma/memory.h>

#include <optional>

#include "protocol/program/records.h"

namespace uma::lib {

struct Handle {
  NodeId home;
  program::ClusterUuid cluster;
  VirtualAddress pointer;
  GrantKey key;
};

uma_handle encode_handle(const Handle& handle);
// Nothing, unless encode_handle could have made these bytes.
std::optional<Handle> decode_handle(const uma_handle& opaque);

// Throws a Failure unless it is a handle of that cluster.
Handle open_handle(const program::ClusterUuid& cluster, const uma_handle* opaque);

}  // namespace uma::lib
