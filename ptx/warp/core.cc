#include "ptx/warp/core.h"

#include <fmt/core.h>

#include <cstring>

#include "base/arch/wide.h"

namespace uma::ptx {
namespace {

bool is_in_window(uint64_t address, uint64_t window) { return address - window < kWindowBytes; }

bool holds(const Region& region, uint64_t address, uint64_t bytes) {
  return address >= region.begin && address < region.end && bytes <= region.end - address;
}

Region direct(uint64_t begin, const std::byte* memory, uint64_t bytes, bool writable) {
  return {begin, begin + bytes, reinterpret_cast<uint64_t>(memory), Region::kDirect, writable};
}

std::string access_of(uint64_t address, uint64_t bytes, bool writes) {
  return fmt::format("{} {} byte{} at {:#x}", writes ? "writing" : "reading", bytes,
                     bytes == 1 ? "" : "s", address);
}

}  // namespace

Core::Core(const Launch& its_launch, Memory& its_memory, uint64_t its_workspace)
    : launch(its_launch),
      memory(its_memory),
      workspace(its_workspace),
      shared_bytes(launch.kernel->dynamic_shared_offset + launch.dynamic_shared_bytes),
      resolve_(arch::widest<&resolve_lanes>()),
      version_(memory.version()) {}

void Core::refresh() {
  if (const uint64_t now = memory.version(); now != version_) {
    version_ = now;
    recent_ = {};
  }
}

inline Region Core::region_of(Warp& warp, unsigned lane, uint64_t address) {
  if (address >= kSharedWindow) return window_of(warp, lane, address);
  for (const Region& region : recent_) {
    if (address - region.begin < region.end - region.begin) return region;
  }
  return look_up(address);
}

[[gnu::noinline]] Region Core::look_up(uint64_t address) {
  return recent_[next_recent_++ % recent_.size()] = memory.find(address).value_or(Region{});
}

inline Region Core::window_of(Warp& warp, unsigned lane, uint64_t address) const {
  if (is_in_window(address, kLocalWindow))
    return direct(kLocalWindow, warp.stack.of(lane), warp.stack.bytes(), true);
  if (is_in_window(address, kParameterWindow))
    return direct(kParameterWindow, launch.parameters.data(), launch.parameters.size(), false);
  const uint64_t owner = (address - kSharedWindow) >> kSharedOffsetBits;
  std::vector<Block>& blocks = warp.block->cluster->blocks;
  if (owner > blocks.size()) return {};
  Block& block = owner == 0 ? *warp.block : blocks[owner - 1];
  return direct(kSharedWindow + (owner << kSharedOffsetBits), block.shared_memory(),
                block.shared.size() * sizeof(RegisterLine), true);
}

std::string Core::describe(Warp& warp, uint64_t address, const Region& region) {
  if (is_in_window(address + kWindowBytes / 2, kSharedWindow)) {
    const auto offset = static_cast<int64_t>(address - std::max(region.begin, kSharedWindow));
    return fmt::format("it is at offset {} of shared memory, of which the block has {} bytes",
                       offset, shared_bytes);
  }
  if (is_in_window(address + kWindowBytes / 2, kLocalWindow)) {
    return fmt::format("it is at offset {} of local memory, of which the thread uses {} bytes",
                       static_cast<int64_t>(address - kLocalWindow), warp.frame->stack_end);
  }
  if (is_in_window(address, kParameterWindow)) {
    return fmt::format("it is at offset {} of the kernel's {} bytes of read-only parameters",
                       address - kParameterWindow, launch.parameters.size());
  }
  // An access that starts inside a region has run out of it, or lacks the right.
  return memory.describe(address);
}

Region Core::find(Warp& warp, unsigned lane, uint64_t address, uint64_t bytes, bool writes) {
  const Region region = region_of(warp, lane, address);
  if (holds(region, address, bytes) && (region.writable || !writes)) return region;
  const bool is_read_only = holds(region, address, bytes) && address < kSharedWindow;
  throw_fault(
      Fault::kIllegalAddress, lane,
      fmt::format("illegal address, {}{}: {}", access_of(address, bytes, writes),
                  is_read_only ? ", which is read-only" : "", describe(warp, address, region)));
}

// Two quick passes serve a warp whose lanes all use one direct region.
void Core::resolve_lanes(Warp& warp, const uint64_t* addresses, int64_t offset, unsigned bytes,
                         bool writes, Resolved& resolved) {
  Core& core = *warp.core;
  const Lanes active = warp.active;
  const uint64_t first = addresses[first_lane(active)] + offset;
  const Region region = core.region_of(warp, 0, first);
  resolved.run = nullptr;
  resolved.remote = resolved.multicast = 0;
  if (region.kind != Region::kDirect || (writes && !region.writable) ||
      !holds(region, first, bytes))
    return core.resolve_one_by_one(warp, addresses, offset, bytes, writes, resolved);

  const uint64_t stride = region.begin == kLocalWindow ? warp.stack.bytes() : 0;
  if (active == kAllLanes && stride == 0) {
    uint64_t gaps = first & (bytes - 1);
    for (uint64_t lane = 0, expected = addresses[0]; lane < kWarpSize; ++lane, expected += bytes)
      gaps |= addresses[lane] ^ expected;
    if (gaps == 0 && holds(region, first, uint64_t{kWarpSize} * bytes)) {
      resolved.run = pointer_into(region, first);
      return;
    }
  }
  const uint64_t last = region.end - region.begin - bytes;
  auto* pointers = reinterpret_cast<uint64_t*>(resolved.pointers.data());
  uint64_t wrong = 0;
  uint64_t base = region.target;
  UMA_INDEPENDENT_ITERATIONS
  for (unsigned lane = 0; lane < kWarpSize; ++lane, base += stride) {
    const uint64_t address = addresses[lane] + offset;
    const uint64_t within = address - region.begin;
    const uint64_t objection = ((within | (last - within)) >> 63) | (address & (bytes - 1));
    wrong |= objection & -uint64_t{(active & kLaneBit[lane]) != 0};
    pointers[lane] = base + within;
  }
  if (wrong != 0) core.resolve_one_by_one(warp, addresses, offset, bytes, writes, resolved);
}

[[gnu::noinline]] void Core::resolve_one_by_one(Warp& warp, const uint64_t* addresses,
                                                int64_t offset, unsigned bytes, bool writes,
                                                Resolved& resolved) {
  Region region;
  for (const unsigned lane : EachLane{warp.active}) {
    const uint64_t address = addresses[lane] + offset;
    if ((address & (bytes - 1)) != 0) {
      throw_fault(Fault::kMisaligned, lane,
                  fmt::format("misaligned address, {}: {}", access_of(address, bytes, writes),
                              describe(warp, address, region_of(warp, lane, address))));
    }
    if (!holds(region, address, bytes) || region.begin == kLocalWindow)
      region = find(warp, lane, address, bytes, writes);
    resolved.pointers[lane] = pointer_into(region, address);
    if (region.kind == Region::kRemote) resolved.remote |= kLaneBit[lane];
    if (region.kind == Region::kMulticast) resolved.multicast |= kLaneBit[lane];
  }
}

Batch Core::submit(const Warp& warp, unsigned lane, const Request& request) {
  last_requester = {warp.block->index, warp.index * kWarpSize + lane, request.place};
  return memory.submit(request);
}

void Core::finish(Batch batch) {
  memory.send();
  memory.landed(batch);
}

void Core::read_now(Warp& warp, unsigned lane, uint64_t address, std::span<std::byte> data) {
  const Region region = find(warp, lane, address, data.size(), false);
  std::byte* from = pointer_into(region, address);
  if (region.kind == Region::kDirect) {
    std::memcpy(data.data(), from, data.size());
  } else {
    finish(submit(warp, lane,
                  {Request::kLoad, reinterpret_cast<uint64_t>(from), data.size(), running->place,
                   data.data()}));
  }
}

void Core::write_now(Warp& warp, unsigned lane, uint64_t address, std::span<const std::byte> data) {
  const Region region = find(warp, lane, address, data.size(), true);
  std::byte* to = pointer_into(region, address);
  if (region.kind == Region::kDirect) {
    std::memmove(to, data.data(), data.size());
  } else {
    submit(warp, lane,
           {region.kind == Region::kRemote ? Request::kStore : Request::kMultimemStore,
            reinterpret_cast<uint64_t>(to), data.size(), running->place, nullptr, data.data()});
  }
  if (region.begin != kLocalWindow) warp.note_progress();
}

}  // namespace uma::ptx
