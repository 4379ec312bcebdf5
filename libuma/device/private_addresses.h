// The addresses above the shared window, which each process hands out for itself.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "libuma/device/process.h"

namespace uma::lib {

// Like the window's, they go upward and are used again only when they wrap. Nothing here may run in
// a signal handler, and a failure is thrown.
class PrivateAddresses : public Feature {
 public:
  explicit PrivateAddresses(Process& process);

  // Every process starts from the same address. `hint` is taken if it is aligned and free.
  VirtualAddress take(uint64_t bytes, uint64_t alignment, VirtualAddress hint);
  void give_back(VirtualAddress base);

  // Fresh addresses for a mirror of the allocation at `shared`, guard page included, at a place
  // that differs between processes. AddressSpace::mirror() fills them. No revocation reaches a
  // mirror, so end it before the allocation is freed.
  VirtualAddress begin_mirror(VirtualAddress shared, uint64_t bytes);
  // The shared address that this one shows, if it is in a mirror.
  std::optional<VirtualAddress> original_of(VirtualAddress address);
  // Does nothing unless it is in a mirror.
  void end_mirror(VirtualAddress address);

 private:
  struct Range {
    uint64_t bytes;
    VirtualAddress original;  // 0 unless it is a mirror
  };
  using Ranges = std::map<VirtualAddress, Range>;

  Ranges::iterator first_ending_after(VirtualAddress address);
  bool is_free(VirtualAddress base, uint64_t bytes);
  VirtualAddress advance(VirtualAddress& cursor, uint64_t bytes, uint64_t alignment);

  AddressSpace& space_;
  const VirtualAddress begin_;
  const VirtualAddress end_;
  std::mutex mutex_;
  Ranges ranges_;
  VirtualAddress next_;
  VirtualAddress next_mirror_;
};

}  // namespace uma::lib
