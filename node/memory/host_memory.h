// How much more memory this process may touch before Linux's OOM killer acts.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace uma::node {

struct HostRoom {
  uint64_t limit_bytes = ~uint64_t{0};
  uint64_t available_bytes = ~uint64_t{0};  // with swap, and the caches that can be dropped
  std::string source = "the host";          // or the cgroup that is tighter

  // What UMA leaves to the programs' own memory, and to the time that it takes to stop them.
  uint64_t reserve_bytes() const;
  // 0 once only the reserve is left.
  uint64_t spare_bytes() const;
};

// It reads /proc, and this process's memory cgroups of version 1 or 2. What it cannot read sets no
// limit.
class HostMemory {
 public:
  // `root` is put before every path.
  explicit HostMemory(std::string root);

  HostRoom measure() const;

 private:
  struct Cgroup {
    std::string folder;
    bool version_2;
  };

  std::string root_;
  std::vector<Cgroup> cgroups_;  // its own, and all above
};

}  // namespace uma::node
