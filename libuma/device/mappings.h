// A process's physical memory, its reserved addresses, and the mappings between the two.
#pragma once

#include <uma/vmm.h>

#include <map>
#include <ranges>
#include <set>

#include "libuma/device/private_addresses.h"

namespace uma::lib {

inline constexpr uint64_t kGranularityBytes = 2 * kMiB;

// Each uma_mem is one reference to an unlisted allocation. The rules are those of <uma/vmm.h>, and
// a failure is thrown. It never calls the node: whoever is handed `Unused` frees them.
class Mappings : public Feature {
 public:
  // The allocations that are neither held nor mapped any more.
  using Unused = std::vector<program::Extent>;

  explicit Mappings(Process& process);

  uma_mem adopt(const program::Extent& allocation);
  program::Extent allocation_of(uma_mem mem);
  uma_mem retain(VirtualAddress address);
  Unused release(uma_mem mem);

  VirtualAddress reserve(uint64_t bytes, uint64_t alignment, VirtualAddress hint);
  void free(VirtualAddress base, uint64_t bytes);

  void map(VirtualAddress base, uint64_t bytes, uint64_t offset, uma_mem mem);
  Unused unmap(VirtualAddress base, uint64_t bytes);

  // The nodes that have the memory of these mappings.
  std::set<NodeId> homes_of(VirtualAddress base, uint64_t bytes);
  void set_access(VirtualAddress base, uint64_t bytes, std::span<const uma_mem_access_desc> descs);
  uma_mem_access access_of(VirtualAddress address, int device);
  // From now on, the mappings that this device has access to are open to the process.
  void open(Device& device);

 private:
  struct Physical {
    program::Extent allocation;
    size_t holds = 1;
    size_t mappings = 0;
  };
  struct Mapped {
    program::Extent extent;  // at its private address, and writable
    uma_mem mem;
    std::map<int, uma_mem_access> access;       // by device
    uma_mem_access widest = UMA_MEM_NO_ACCESS;  // of the open devices, which the pages have
  };
  using Table = std::map<VirtualAddress, Mapped>;

  Physical& held(uma_mem mem);
  void collect(uma_mem mem, Unused& unused);
  const Mapped& mapped_at(VirtualAddress address) const;
  const Mapped* first_mapped_in(VirtualAddress base, uint64_t bytes) const;
  std::ranges::subrange<Table::iterator> whole_mappings(VirtualAddress base, uint64_t bytes);
  void require_reserved(VirtualAddress base, uint64_t bytes) const;

  void apply_access(Mapped& mapped);

  AddressSpace& space_;
  PrivateAddresses& addresses_;
  std::deque<Device>& devices_;
  std::mutex mutex_;
  std::map<uma_mem, Physical> physical_;
  std::map<VirtualAddress, uint64_t> reservations_;
  Table mapped_;
};

// The device with this number, for a thread or a queue to use. Throws unless it is on this node.
Device& open_device(Process& process, int number);

}  // namespace uma::lib
