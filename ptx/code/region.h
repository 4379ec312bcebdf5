// A range of global addresses, and how a kernel reaches it.
#pragma once

#include <cstdint>

namespace uma::ptx {

struct Region {
  enum Kind : uint8_t {
    kDirect,     // by the CPU's own loads and stores
    kRemote,     // by requests
    kMulticast,  // by requests, each of which stands for every copy
  };

  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t target = 0;  // the host's pointer for `begin`; usually the same number
  Kind kind = kDirect;
  bool writable = false;
};

}  // namespace uma::ptx
