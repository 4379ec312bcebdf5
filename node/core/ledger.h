// What the fabric has read from and written to each allocation of this node, and their names.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "protocol/program/records.h"
#include "protocol/semantic/execute.h"

namespace uma::node {

class Ledger {
 public:
  // Of the allocations that have been freed, the busiest are remembered.
  static constexpr size_t kMaxFreed = 128;

  struct Entry {
    program::Extent extent;
    GrantKey read_only_key = GrantKey::kNone;
    std::string name;
    uint64_t accesses = 0;
    uint64_t bytes_read = 0;
    uint64_t bytes_written = 0;
    bool freed = false;

    uint64_t traffic() const { return bytes_read + bytes_written; }
  };

  void add(const program::Extent& extent, GrantKey read_only_key);
  void remove(const program::Extent& extent);
  // False unless the extent is alive here, and its key may write.
  bool set_name(const program::Extent& extent, std::string name);

  // For a key that has just opened memory.
  void count(GrantKey key, Access access, uint64_t bytes) {
    const size_t index = index_of(key);
    if (index >= by_grant_.size() || by_grant_[index] == nullptr) return;
    Entry& entry = *by_grant_[index];
    ++entry.accesses;
    (access == Access::kRead ? entry.bytes_read : entry.bytes_written) += bytes;
  }

  // At most `limit` of those that have traffic or a name, the busiest first.
  std::vector<const Entry*> busiest(size_t limit) const;

 private:
  // The low bits of a key number its grant, densely.
  static size_t index_of(GrantKey key) { return static_cast<uint64_t>(key) % (size_t{1} << 21); }
  void bind(GrantKey key, Entry* entry);

  std::map<VirtualAddress, Entry> live_;
  std::vector<Entry*> by_grant_;
  std::multimap<uint64_t, Entry> freed_;  // by traffic
};

}  // namespace uma::node
