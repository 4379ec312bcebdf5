// The common load and store: not volatile, and with all lanes in one direct region. Each shape has
// its own, which goes straight between memory and registers.
#pragma once

#include "ptx/memory/staging.h"

namespace uma::ptx {

// The detail of a load or a store.
struct AccessForm : Layout {
  Effect handler;  // that it was emitted with
};

// Those that take any shape, ordering and place.
void load_anywhere(const Instruction& instruction, Warp& warp);
void store_anywhere(const Instruction& instruction, Warp& warp);

// It turns to one of those above whenever it must.
Effect find_direct_access(Builder& b, const Layout& layout, bool stores);

}  // namespace uma::ptx
