// The benchmarks of cached and managed memory. All ranks call them.
#pragma once

#include "tools/bench/ranks/bench.h"

namespace uma::bench {

// A first and a second pass over another node's memory, beside uma_copy and local memory.
void measure_passes(Bench& bench, const std::string& name, unsigned mode);
// The time and the metadata of a first pass, at several sizes.
void measure_growth(Bench& bench, const std::string& name, unsigned mode);

}  // namespace uma::bench
