// Network namespaces that have only loopback, so that nothing but a relay joins them.
#pragma once

#include <cstdint>
#include <set>

#include "base/fd.h"

namespace uma::test {

class Island {
 public:
  // Makes one and enters it. Throws a Failure without root or user namespaces.
  Island();

  // This thread's later sockets, threads and processes are on it.
  void enter() const;

 private:
  Fd namespace_;
};

// The IPv4 TCP ports that listen on this thread's island.
std::set<uint16_t> listening_ports();

}  // namespace uma::test
