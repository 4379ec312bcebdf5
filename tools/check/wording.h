// Says what happened in a finding. All of its texts are fit to print.
#pragma once

#include "tools/check/locator.h"

namespace uma::tools {

const char* severity_of(const LocatedFinding& finding);
const char* title_of(const LocatedFinding& finding);
// "direct", "posted", "cached" or "managed".
const char* mode_of(const check::Allocation& allocation);
// As PTX spells them: "gpu", and "release". The latter is for steps with kAtomic.
const char* name_of(check::Scope scope);
const char* ordering_of(const check::Step& step);

// "at 0x2008, offset 8 of "inbox" at 0x2000: 64 bytes of posted memory on device 1". It is empty if
// the finding is not about memory.
std::string describe_memory(const LocatedFinding& finding);
// "rank 0 (stream 1, kernel send, block 2, warp 0) writes 128 bytes in send (/src/a.cu:7)".
std::string describe_step(const LocatedStep& step, const LocatedFinding& finding);
// The ordering that the program lacks. It is empty for kinds that are not about one.
std::string describe_missing_edge(const LocatedFinding& finding);
// A whole finding in one line.
std::string describe_briefly(const LocatedFinding& finding);

}  // namespace uma::tools
