// The runs of managed memory that this process maps from its node's files.
//
// All of it is safe in a signal handler.
#pragma once

#include <array>

#include "libuma/vm/address_space.h"
#include "protocol/coherence/records.h"

namespace uma::lib::managed {

class Runs {
 public:
  explicit Runs(AddressSpace& space) : space_(space) {}

  // Read it before asking the node for a run. A notice can overtake the answer.
  uint64_t withdrawals() const { return withdrawals_.load(); }
  // Maps the run, unless any of it may have been withdrawn since `withdrawals` was read.
  uma_status map(const Entry& entry, const coherence::Run& run, uint64_t withdrawals);
  void forget(const Entry& entry);

  // For the service thread. `file` is what came with the notice.
  uma_status obey(const program::Notice& notice, Fd file);
  bool has_files() const { return open_files_ != 0; }
  // Without the node, nobody would say when a copy is stale.
  void lose_node();
  // In a forked child, which must not keep the node's memory alive.
  void close_files() { files_ = {}; }

 private:
  struct Range {
    VirtualAddress start;
    uint64_t bytes;
  };

  bool maybe_withdrawn(const Range& range, uint64_t since) const;
  void note_change();
  void unmap_all();

  AddressSpace& space_;
  Lock lock_;
  PageTable entries_;  // those with a run that may be mapped
  std::array<KeptFd, coherence::kMaxFiles> files_;
  size_t open_files_ = 0;
  std::atomic<uint64_t> withdrawals_{0};
  std::array<Range, 64> last_withdrawn_{};
  unsigned changes_ = 0;
  bool lost_ = false;
};

}  // namespace uma::lib::managed
