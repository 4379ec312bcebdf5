// The memory of a node's devices: capacity, quotas, backing files, and the grants that open it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/mapping.h"
#include "base/random.h"
#include "base/range_allocator.h"
#include "protocol/program/devices.h"
#include "protocol/program/records.h"
#include "protocol/semantic/execute.h"

namespace uma::node {

// A sparse file and the node's own mapping of it. Only touched pages take host memory.
struct Slab {
  Slab(const char* name, uint64_t bytes)
      : file(make_sealed_memfd(name, bytes)), mapping(file.get(), bytes) {}

  Fd file;
  Mapping mapping;
};

// Zeroed pages of one device, followed by a guard page.
struct Block {
  FabricAddress address;
  uint64_t bytes;  // whole pages
  ChannelId channel;
  std::shared_ptr<Slab> slab;  // null on kManagedDevice
  bool is_private;             // the slab is its own, and starts with it
  GrantKey key;
  GrantKey read_only_key;
};

// A device is a GPU's index, or one of protocol/program/devices.h.
class Hbm : public Memory {
 public:
  static constexpr size_t kMaxBlocks = size_t{1} << 20;

  Hbm(NodeId node, unsigned gpus, uint64_t capacity_bytes, Random& random);
  // Host memory or a pool. One channel may hold `quota_bytes` of it, unless that is 0.
  void add_device(unsigned device, uint64_t capacity_bytes, uint64_t quota_bytes = 0);
  bool has_device(unsigned device) const { return devices_.contains(device); }
  // It gives out no more memory.
  void close(unsigned device) { devices_.at(device).closed = true; }

  // The file that holds a channel's memory on a device, each byte at its offset. It is kept for as
  // long as anyone holds this.
  std::shared_ptr<Slab> slab(ChannelId channel, unsigned device);

  // Throws a Failure that says what ran out. On kManagedDevice a block has only addresses and
  // grants.
  Block allocate(unsigned device, uint64_t bytes, ChannelId channel, bool is_private);
  // Ends its grants, and returns its bytes to the device. Whoever still maps it reads what it held.
  // `owner` is given if its end is why.
  void free(const Block& block, EndedOwner owner = {});
  // Returns its pages to the host and its offsets to use, once no program can have them mapped.
  void recycle(const Block& block);

  // Takes capacity for pages that are kept elsewhere. False if the device or the quota is too full.
  [[nodiscard]] bool charge(unsigned device, uint64_t bytes, ChannelId channel);
  void discharge(unsigned device, uint64_t bytes, ChannelId channel);

  // What open() checks, for a block of any device.
  uma_status check(ChannelId channel, FabricAddress address, GrantKey key, uint64_t bytes,
                   Access access) const;
  uma_status open(ChannelId channel, FabricAddress address, GrantKey key, uint64_t bytes,
                  Access access, std::byte*& data) override;
  EndedOwner ended_owner(GrantKey key) const override {
    return ended_keys_.find(static_cast<uint64_t>(key));
  }

  struct Range {
    FabricAddress address;
    uint64_t bytes;

    auto operator<=>(const Range&) const = default;
  };
  // open() refuses these bytes from now on, and no others.
  void set_poisoned(std::vector<Range> ranges) { poisoned_ = std::move(ranges); }

  // What has the pages. Without one, they never run out.
  class Host {
   public:
    virtual ~Host() = default;
    // Throws a Failure if not even a page of it could be touched.
    virtual void admit_allocation(uint64_t bytes) = 0;
    // Whether these bytes may be touched. `data` is null for pages that are yet to be mapped.
    virtual bool can_back(const std::byte* data, uint64_t bytes) = 0;
  };
  void set_host(Host* host) { host_ = host; }
  // The host is not asked until this many more bytes have been touched.
  void take_for_granted(uint64_t bytes) { granted_bytes_ = bytes; }
  bool can_back(const std::byte* data, uint64_t bytes) {
    if (bytes == 0) return true;
    // A small access may straddle two pages, and fill both.
    const uint64_t most = bytes + 2 * kPageBytes;
    if (most > granted_bytes_) return host_ == nullptr || host_->can_back(data, bytes);
    granted_bytes_ -= most;
    return true;
  }
  bool has_blocks() const { return grants_.size() != free_grants_.size(); }
  // At least what is allocated and has no page yet.
  uint64_t unbacked_bytes() const;
  // All addresses of the devices that programs map.
  std::vector<Range> mapped_devices() const;

  // How allocations on kManagedDevice begin and end. `end` calls back once no copy is left.
  struct ManagedHooks {
    std::function<void(const program::Extent&, ChannelId)> on_allocated;
    std::function<void(FabricAddress, std::function<void()>)> end;
    // True if it evicts to fit these bytes on the device, and then calls back.
    std::function<bool(unsigned, uint64_t, ChannelId, std::function<void()>)> make_room;
  } managed;

  struct Usage {
    uint64_t capacity_bytes = 0;
    uint64_t quota_bytes = 0;
    uint64_t used_bytes = 0;
    std::map<ChannelId, uint64_t> by_channel;  // none is 0
  };
  // Throws UMA_ERROR_UNKNOWN_DEVICE.
  const Usage& usage(unsigned device) const;
  // What the channel may still take; 0 if there is no such device.
  uint64_t free_bytes(unsigned device, ChannelId channel) const;
  unsigned gpus() const { return gpus_; }
  // "GPU 0 of node 1".
  std::string name_of(unsigned device) const;

 private:
  struct Device {
    uint64_t offset_bytes;
    RangeAllocator offsets;
    Usage usage;
    bool closed = false;
  };
  struct Grant {
    GrantKey key = GrantKey::kNone;
    ChannelId channel{};
    FabricAddress address;
    uint64_t bytes = 0;
    std::byte* data = nullptr;
    bool writable = false;
  };

  void require_room(unsigned device, uint64_t bytes, ChannelId channel) const;
  void require_slot(bool is_private) const;
  GrantKey grant(const Block& block, bool writable);
  static void zero(const Block& block);

  Random& random_;
  NodeId node_;
  unsigned gpus_;
  size_t max_private_blocks_;
  size_t private_blocks_ = 0;
  std::map<unsigned, Device> devices_;
  std::map<std::pair<ChannelId, unsigned>, std::weak_ptr<Slab>> slabs_;
  std::vector<Grant> grants_;
  std::vector<uint32_t> free_grants_;
  EndedOwners ended_keys_;
  std::vector<Range> poisoned_;
  Host* host_ = nullptr;
  uint64_t granted_bytes_ = 0;
};

}  // namespace uma::node
