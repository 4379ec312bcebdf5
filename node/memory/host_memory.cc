#include "node/memory/host_memory.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <map>
#include <sstream>

#include "base/bytes.h"

namespace uma::node {
namespace {

// Version 2 writes "max", and version 1 a number near 2^63.
constexpr uint64_t kUnlimited = uint64_t{1} << 62;

uint64_t number_in(const std::string& path, uint64_t otherwise) {
  uint64_t number = 0;
  return std::ifstream(path) >> number ? number : otherwise;
}

// Of lines that start with a name and a number.
std::map<std::string, uint64_t> table_in(const std::string& path) {
  std::map<std::string, uint64_t> table;
  std::ifstream file(path);
  std::string name;
  for (uint64_t number = 0; file >> name >> number;) {
    table[name] = number;
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return table;
}

uint64_t minus(uint64_t whole, uint64_t part) { return whole - std::min(whole, part); }

bool lists_memory(const std::string& commas) {
  return (',' + commas + ',').find(",memory,") != std::string::npos;
}

// A line of /proc/self/cgroup is "number:controllers:path". Version 2 names no controllers.
std::string own_cgroup(const std::string& root, bool version_2) {
  std::ifstream file(root + "/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string path;
  while (getline(getline(getline(file, number, ':'), controllers, ':'), path)) {
    if (version_2 ? controllers.empty() : lists_memory(controllers)) return path;
  }
  return {};
}

// File pages can be dropped. Those of memory files are on other lists.
HostRoom room_in(const std::string& folder, bool version_2, uint64_t free_swap) {
  const auto read = [&](const char* name, uint64_t otherwise = 0) {
    return number_in(folder + "/memory." + name, otherwise);
  };
  const uint64_t limit = read(version_2 ? "max" : "limit_in_bytes", kUnlimited);
  if (limit >= kUnlimited) return {};
  auto stat = table_in(folder + "/memory.stat");
  uint64_t available = 0;
  if (version_2) {
    const uint64_t caches = stat["active_file"] + stat["inactive_file"] + stat["slab_reclaimable"];
    available = minus(limit + caches, read("current")) +
                std::min(free_swap, minus(read("swap.max", kUnlimited), read("swap.current")));
  } else {
    const uint64_t caches =
        stat["total_active_file"] + stat["total_inactive_file"] + read("kmem.usage_in_bytes");
    available = std::min(
        minus(limit + caches, read("usage_in_bytes")) + free_swap,
        minus(read("memsw.limit_in_bytes", kUnlimited) + caches, read("memsw.usage_in_bytes")));
  }
  return {limit, available, "the cgroup " + folder};
}

}  // namespace

uint64_t HostRoom::reserve_bytes() const { return std::min<uint64_t>(limit_bytes / 8, 256 * kMiB); }
uint64_t HostRoom::spare_bytes() const { return minus(available_bytes, reserve_bytes()); }

HostMemory::HostMemory(std::string root) : root_(std::move(root)) {
  std::ifstream mounts(root_ + "/proc/self/mountinfo");
  for (std::string line; getline(mounts, line);) {
    std::istringstream words(line);
    std::string word;
    std::string top;  // the cgroup that is mounted
    std::string point;
    std::string type;
    std::string options;
    words >> word >> word >> word >> top >> point;
    while (words >> word && word != "-") {
    }
    words >> type >> word >> options;
    const bool version_2 = type == "cgroup2";
    if (!version_2 && (type != "cgroup" || !lists_memory(options))) continue;
    std::string path = own_cgroup(root_, version_2);
    if (!path.starts_with(top)) continue;
    if (top != "/" || path == "/") path.erase(0, top.size());
    const std::string mounted = root_ + point;
    for (; path.starts_with('/'); path.resize(path.rfind('/'))) {
      cgroups_.push_back({mounted + path, version_2});
    }
    cgroups_.push_back({mounted, version_2});
  }
}

HostRoom HostMemory::measure() const {
  auto host = table_in(root_ + "/proc/meminfo");
  const uint64_t free_swap = host["SwapFree:"] * kKiB;
  HostRoom tightest;
  if (host.contains("MemAvailable:")) {
    tightest = {host["MemTotal:"] * kKiB, host["MemAvailable:"] * kKiB + free_swap};
  }
  for (const auto& [folder, version_2] : cgroups_) {
    HostRoom room = room_in(folder, version_2, free_swap);
    if (room.spare_bytes() < tightest.spare_bytes()) tightest = std::move(room);
  }
  return tightest;
}

}  // namespace uma::node
