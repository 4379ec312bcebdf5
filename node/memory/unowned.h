// The memory of a device that its owners have let go of, and that imports keep alive.
#pragma once

#include <set>
#include <string>

#include "protocol/fabric/address.h"

namespace uma::node {

struct Unowned {
  struct Importer {
    uint32_t rank;
    NodeId node;
    int pid;

    auto operator<=>(const Importer&) const = default;
  };

  // "4096 bytes have been freed by their owner, and are still imported by rank 1 (node 1, pid 7)".
  std::string clause() const;

  uint64_t bytes = 0;
  std::set<Importer> importers;
  bool has_strangers = false;  // importers that may not be named
};

}  // namespace uma::node
