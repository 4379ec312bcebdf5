// One run of a kernel, and the ways in which it can fail.
#pragma once

#include "ptx/code/kernel.h"

namespace uma::ptx {

// The caller has checked it against the GPU's limits.
struct Launch {
  const Kernel* kernel = nullptr;
  Extent3 grid{1, 1, 1};     // in blocks
  Extent3 block{1, 1, 1};    // at most 1,024 threads
  Extent3 cluster{1, 1, 1};  // in blocks: at most 16, and it divides the grid
  uint32_t dynamic_shared_bytes = 0;
  std::vector<std::byte> parameters;  // Kernel::parameter_bytes of them
  bool is_cooperative = false;

  // Of the GPU.
  uint32_t multiprocessors = 1;
  uint32_t max_resident_blocks = 1;  // blocks beyond these start only when others have ended
  uint32_t clock_khz = 1'000'000;
};

struct Fault {
  enum Kind {
    kIllegalAddress,
    kMisaligned,
    kIllegalInstruction,  // also a function that cannot be decoded or is not defined
    kStackOverflow,
    kAssertion,
    kTrap,
    kDeadlock,  // at barriers that can never complete
    kMemory,    // the memory behind the address failed
    kCancelled,
  };

  Kind kind;
  std::string sentence;
  int status = 0;  // what the memory said
};

}  // namespace uma::ptx
