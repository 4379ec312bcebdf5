// Every range of addresses that CUDA knows in this process, and which devices may reach it.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <shared_mutex>

#include "compat/cuda/core/devices.h"
#include "compat/cuda/core/hints.h"
#include "ptx/code/region.h"

namespace uma::cuda::api {

// A CUmemAccess_flags for each ordinal, and for the host. After lowering one, call
// AddressMap::touch.
inline constexpr int kHostRights = kMaxDevices;
using Rights = std::array<std::atomic<uint8_t>, kMaxDevices + 1>;

// It does not change while it is in the map, except for its rights and its hints.
struct Range {
  enum Kind : uint8_t {
    kDevice,
    kVariable,
    kOpened,  // from an IPC handle
    kPooled,
    kMapped,  // by cuMemMap
    kExposed,
    kManaged,
    kPinned,
    kRegistered,
  };

  Kind kind;
  std::string origin;  // follows "the 4096 bytes"
  uint64_t begin;
  uint64_t bytes;
  int device;               // the ordinal that it is said to be on
  uint64_t context_id = 0;  // it is removed with that context
  ptx::Region::Kind path = ptx::Region::kDirect;
  uint64_t target = begin;  // libuma's address for `begin`
  int node = -1;            // where its memory is, if that is one other node
  unsigned flags = 0;
  bool is_host = kind == kPinned || kind == kRegistered;
  // Without these, device memory is for `user` and its peers, and other memory is for all. Memory
  // from an IPC handle is for both.
  std::shared_ptr<Rights> rights{};
  int user = device;
  std::shared_ptr<void> backing{};  // keeps the memory
  uint64_t id = 0;
  mutable Hints hints{};  // under order_mutex()

  // Kernels may go on to the end of an allocation's last page, as on a GPU.
  uint64_t reach() const;
  // "the 4096 bytes from cudaMalloc at 0x...".
  std::string name() const;
};
using RangePointer = std::shared_ptr<const Range>;

class AddressMap {
 public:
  // Null if it would overlap another.
  RangePointer try_add(Range range);
  RangePointer add(Range range);
  // The memory goes with the last pointer to the range. False if it had been removed.
  bool remove(const RangePointer& range);
  void remove_all_of(uint64_t context_id);

  // Null unless the address is within a range's reach.
  RangePointer find(uint64_t address) const;
  // Those that overlap these bytes, in order.
  std::vector<RangePointer> find_all(uint64_t begin, uint64_t bytes) const;
  // "it is ...", for an address that is in no range.
  std::string describe_gap(uint64_t address) const;

  uint64_t version() const { return version_; }
  void touch() { ++version_; }

 private:
  static constexpr size_t kRemembered = 256;

  struct Freed {
    uint64_t begin;
    uint64_t bytes;
    std::string name;
  };

  std::string describe_neighbours(uint64_t address) const;

  mutable std::shared_mutex mutex_;
  std::map<uint64_t, RangePointer> ranges_;
  std::deque<Freed> freed_;  // the latest first
  uint64_t next_id_ = 1;
  std::atomic<uint64_t> version_{0};
};

AddressMap& address_map();

}  // namespace uma::cuda::api
