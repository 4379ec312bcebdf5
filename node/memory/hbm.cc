#include "node/memory/hbm.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/failure.h"
#include "protocol/program/records.h"

namespace uma::node {
namespace {

// A key is an index into the table of grants, under a random generation.
constexpr unsigned kIndexBits = 21;
constexpr uint64_t kIndexMask = (uint64_t{1} << kIndexBits) - 1;
static_assert(2 * Hbm::kMaxBlocks <= kIndexMask + 1);

// Each has a descriptor and a mapping in the node, which must keep enough of both for the rest.
constexpr size_t kMaxPrivateBlocks = 16384;

uint32_t index_of(GrantKey key) {
  return static_cast<uint32_t>(static_cast<uint64_t>(key) & kIndexMask);
}

uint64_t file_offset(const Block& block) {
  return block.is_private ? 0 : block.address.offset().value;
}

}  // namespace

Hbm::Hbm(NodeId node, unsigned gpus, uint64_t capacity_bytes, Random& random)
    : random_(random),
      node_(node),
      gpus_(gpus),
      max_private_blocks_(
          std::min(kMaxPrivateBlocks, static_cast<size_t>(sysconf(_SC_OPEN_MAX)) / 2)) {
  for (unsigned gpu = 0; gpu < gpus; ++gpu) add_device(gpu, capacity_bytes);
  add_device(kManagedDevice, kMaxDeviceBytes);
}

// A block is one run of offsets, so there are more offsets than bytes: guard pages and the gaps
// between blocks must not cost capacity, as they would not on a GPU with page tables.
void Hbm::add_device(unsigned device, uint64_t capacity_bytes, uint64_t quota_bytes) {
  const uint64_t offsets = std::min<uint64_t>(2 * capacity_bytes + kGiB, kMaxDeviceBytes);
  devices_.emplace(device, Device{offsets, RangeAllocator(offsets), {capacity_bytes, quota_bytes}});
}

std::shared_ptr<Slab> Hbm::slab(ChannelId channel, unsigned device) {
  if (const auto entry = slabs_.find({channel, device}); entry != slabs_.end()) {
    if (auto slab = entry->second.lock()) return slab;
  }
  std::erase_if(slabs_, [](const auto& entry) { return entry.second.expired(); });
  auto slab = std::make_shared<Slab>("uma-hbm", devices_.at(device).offset_bytes);
  slabs_[{channel, device}] = slab;
  return slab;
}

std::string Hbm::name_of(unsigned device) const {
  if (device == kHostDevice) return fmt::format("the host memory of node {}", node_);
  if (device == kPoolDevice) return fmt::format("pool {}", node_);
  if (device == kManagedDevice) return fmt::format("the managed range of node {}", node_);
  return fmt::format("GPU {} of node {}", device, node_);
}

const Hbm::Usage& Hbm::usage(unsigned device) const {
  if (const auto entry = devices_.find(device); entry != devices_.end()) return entry->second.usage;
  const std::string lack = device == kHostDevice   ? "has no host memory on the fabric"
                           : device == kPoolDevice ? "is not a pool"
                                                   : fmt::format("has no GPU {}", device);
  throw Failure(UMA_ERROR_UNKNOWN_DEVICE, fmt::format("node {} {}", node_, lack));
}

uint64_t Hbm::free_bytes(unsigned device, ChannelId channel) const {
  if (!has_device(device) || devices_.at(device).closed) return 0;
  const Usage& now = usage(device);
  const uint64_t free = now.capacity_bytes - now.used_bytes;
  if (now.quota_bytes == 0) return free;
  const auto held = now.by_channel.find(channel);
  return std::min(free, now.quota_bytes - (held != now.by_channel.end() ? held->second : 0));
}

bool Hbm::charge(unsigned device, uint64_t bytes, ChannelId channel) {
  if (bytes > free_bytes(device, channel)) return false;
  if (bytes == 0) return true;
  Usage& now = devices_.at(device).usage;
  now.used_bytes += bytes;
  now.by_channel[channel] += bytes;
  return true;
}

void Hbm::discharge(unsigned device, uint64_t bytes, ChannelId channel) {
  if (bytes == 0) return;
  Usage& now = devices_.at(device).usage;
  uint64_t& held = now.by_channel[channel];
  UMA_ASSERT(bytes <= held);
  now.used_bytes -= bytes;
  held -= bytes;
  if (held == 0) now.by_channel.erase(channel);
}

void Hbm::require_room(unsigned device, uint64_t bytes, ChannelId channel) const {
  const Usage& now = usage(device);
  if (devices_.at(device).closed)
    throw Failure(UMA_ERROR_UNKNOWN_DEVICE, name_of(device) + " is being removed");
  if (const uint64_t free = now.capacity_bytes - now.used_bytes; bytes > free) {
    throw Failure(UMA_ERROR_OUT_OF_MEMORY,
                  fmt::format("{} is out of memory: {} of its {} bytes are free", name_of(device),
                              free, now.capacity_bytes));
  }
  if (const uint64_t left = free_bytes(device, channel); bytes > left) {
    throw Failure(
        UMA_ERROR_OUT_OF_MEMORY,
        fmt::format("{} has a quota of {} bytes for each channel, and this one has {} left",
                    name_of(device), now.quota_bytes, left));
  }
}

void Hbm::require_slot(bool is_private) const {
  if (grants_.size() - free_grants_.size() >= 2 * kMaxBlocks) {
    throw Failure(UMA_ERROR_LIMIT,
                  fmt::format("node {} has its limit of {} allocations", node_, kMaxBlocks));
  }
  if (is_private && private_blocks_ >= max_private_blocks_) {
    throw Failure(UMA_ERROR_LIMIT, fmt::format("node {} has its limit of {} private allocations",
                                               node_, max_private_blocks_));
  }
}

Block Hbm::allocate(unsigned device, uint64_t bytes, ChannelId channel, bool is_private) {
  UMA_ASSERT(bytes > 0);
  require_room(device, bytes, channel);
  require_slot(is_private);
  if (host_ != nullptr) host_->admit_allocation(bytes);
  const uint64_t span = program::span_of(bytes);
  Block block{.bytes = round_up(bytes, kPageBytes), .channel = channel, .is_private = is_private};
  if (device != kManagedDevice) {
    block.slab = is_private ? std::make_shared<Slab>("uma-private", span) : slab(channel, device);
  }
  const std::optional<uint64_t> offset = devices_.at(device).offsets.take(span);
  if (!offset) {
    throw Failure(UMA_ERROR_OUT_OF_MEMORY,
                  fmt::format("the free memory of {} is too fragmented", name_of(device)));
  }
  block.address = FabricAddress::of(PortId::of(node_, device), Offset{*offset});
  // Again, because native stores are not checked, and a stray one may have landed here since.
  zero(block);
  block.key = grant(block, true);
  block.read_only_key = grant(block, false);
  const bool charged = charge(device, block.bytes, channel);
  UMA_ASSERT(charged);
  private_blocks_ += is_private ? 1 : 0;
  return block;
}

void Hbm::free(const Block& block, EndedOwner owner) {
  for (const GrantKey key : {block.key, block.read_only_key}) {
    grants_[index_of(key)] = {};
    free_grants_.push_back(index_of(key));
    if (owner) ended_keys_.add(static_cast<uint64_t>(key), 1, owner);
  }
  discharge(block.address.port().device(), block.bytes, block.channel);
}

void Hbm::recycle(const Block& block) {
  zero(block);
  devices_.at(block.address.port().device())
      .offsets.give_back(block.address.offset().value, program::span_of(block.bytes));
  private_blocks_ -= block.is_private ? 1 : 0;
}

void Hbm::zero(const Block& block) {
  if (!block.slab) return;
  const int result = fallocate(block.slab->file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                               static_cast<off_t>(file_offset(block)),
                               static_cast<off_t>(program::span_of(block.bytes)));
  UMA_ASSERT(result == 0);
}

GrantKey Hbm::grant(const Block& block, bool writable) {
  if (free_grants_.empty()) {
    free_grants_.push_back(static_cast<uint32_t>(grants_.size()));
    grants_.emplace_back();
  }
  const uint32_t index = free_grants_.back();
  free_grants_.pop_back();
  uint64_t generation = 0;
  while ((generation &= ~kIndexMask) == 0) random_.fill(writable_bytes_of(generation));
  grants_[index] = {GrantKey{generation | index},
                    block.channel,
                    block.address,
                    block.bytes,
                    block.slab ? block.slab->mapping.data() + file_offset(block) : nullptr,
                    writable};
  return grants_[index].key;
}

uma_status Hbm::check(ChannelId channel, FabricAddress address, GrantKey key, uint64_t bytes,
                      Access access) const {
  const uint32_t index = index_of(key);
  if (index >= grants_.size() || grants_[index].key != key || key == GrantKey::kNone) {
    return UMA_ERROR_NOT_MAPPED;
  }
  const Grant& grant = grants_[index];
  if (grant.channel != channel || (access == Access::kWrite && !grant.writable)) {
    return UMA_ERROR_ACCESS_DENIED;
  }
  const uint64_t offset = address.value - grant.address.value;
  if (offset > grant.bytes || bytes > grant.bytes - offset) return UMA_ERROR_OUT_OF_BOUNDS;
  for (const Range& range : poisoned_) {
    if (address.value < range.address.value + range.bytes &&
        range.address.value < address.value + bytes) {
      return UMA_ERROR_POISONED;
    }
  }
  return UMA_OK;
}

uma_status Hbm::open(ChannelId channel, FabricAddress address, GrantKey key, uint64_t bytes,
                     Access access, std::byte*& data) {
  const uma_status status = check(channel, address, key, bytes, access);
  if (status != UMA_OK) return status;
  const Grant& grant = grants_[index_of(key)];
  if (grant.data == nullptr) return UMA_ERROR_UNSUPPORTED;
  data = grant.data + (address.value - grant.address.value);
  return can_back(data, bytes) ? UMA_OK : UMA_ERROR_OUT_OF_MEMORY;
}

uint64_t Hbm::unbacked_bytes() const {
  uint64_t bytes = 0;
  for (const auto& [number, device] : devices_) {
    if (number != kManagedDevice) bytes += device.usage.used_bytes;
  }
  for (const auto& [name, weak] : slabs_) {
    struct stat file{};
    if (const auto kept = weak.lock(); kept && fstat(kept->file.get(), &file) == 0) {
      bytes -= std::min(bytes, static_cast<uint64_t>(file.st_blocks) * S_BLKSIZE);
    }
  }
  return bytes;
}

std::vector<Hbm::Range> Hbm::mapped_devices() const {
  std::vector<Range> ranges;
  for (const auto& [number, device] : devices_) {
    if (number > kHostDevice) break;
    ranges.push_back({FabricAddress::of(PortId::of(node_, number)), device.offset_bytes});
  }
  return ranges;
}

}  // namespace uma::node
