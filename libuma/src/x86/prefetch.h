// A hint that the compiler would otherwise give only for a newer processor than it builds for.
#pragma once

namespace uma::lib {

// Starts to take the cache line from other cores. Any address will do.
inline void prefetch_to_write(const void* address) { asm("prefetchw (%0)" : : "r"(address)); }

}  // namespace uma::lib
