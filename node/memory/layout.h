// The arithmetic of an allocation's stripes.
#pragma once

#include "net/messages/memory.h"

namespace uma::node {

using messages::Layout;
using messages::Reference;

// What a program maps: the stripe that has this address, or else all of it.
program::Extent extent_at(const Layout& layout, VirtualAddress address);

// How many of `bytes` fall to pool `index` of `count`.
uint64_t share_bytes(uint64_t bytes, uint64_t stripe_bytes, size_t index, size_t count);

}  // namespace uma::node
