#include "ptx/warp/core.h"

#include <fmt/core.h>

#include <cstring>

namespace uma::ptx {
namespace {

bool is_in_window(uint64_t address, uint64_t window) { return address - window < kWindowBytes; }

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
      journal(memory.recorder() != nullptr ? std::make_unique<Journal>(*memory.recorder())
                                           : nullptr),
      resolve_(arch::widest<&resolve_lanes>()),
      version_(memory.version()) {}

bool Core::refresh() {
  const uint64_t now = memory.version();
  if (std::exchange(version_, now) == now) return false;
  recent_ = {};
  if (journal != nullptr) journal->forget_placements();
  return true;
}

[[gnu::noinline]] const Region& Core::look_up(uint64_t address) {
  return recent_[next_recent_++ % recent_.size()] = memory.find(address).value_or(Region{});
}

Region Core::window_of(Warp& warp, uint64_t address) const {
  if (is_in_window(address, kLocalWindow))
    return direct(kLocalWindow, warp.stack.of(0), warp.stack.bytes(), true);
  if (is_in_window(address, kParameterWindow))
    return direct(kParameterWindow, launch.parameters.data(), launch.parameters.size(), false);
  const uint64_t owner = (address - kSharedWindow) >> kSharedOffsetBits;
  std::vector<Block>& blocks = warp.block->cluster->blocks;
  if (owner > blocks.size()) return {};
  Region region = blocks[owner - 1].shared_region;
  region.begin += owner << kSharedOffsetBits;
  region.end += owner << kSharedOffsetBits;
  return region;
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
  Region region = region_of(warp, address);
  region.target += lane * lane_stride_of(warp, region);
  if (holds(region, address, bytes) && (region.writable || !writes)) return region;
  const bool is_read_only = holds(region, address, bytes) && address < kSharedWindow;
  if (journal != nullptr && !is_read_only) journal->refuse(warp, address, bytes, writes);
  throw_fault(
      Fault::kIllegalAddress, lane,
      fmt::format("illegal address, {}{}: {}", access_of(address, bytes, writes),
                  is_read_only ? ", which is read-only" : "", describe(warp, address, region)));
}

void Core::resolve_lanes(Warp& warp, const Addresses& addresses, bool writes, Resolved& resolved) {
  const Lanes active = warp.active;
  const Region region = warp.core->region_of(warp, addresses[first_lane(active)]);
  const size_t stride = lane_stride_of(warp, region);
  const bool is_run = active == kAllLanes && stride == 0 && addresses.are_a_run_in(region);
  if ((writes && !region.writable) || !(is_run || addresses.are_in(region, active)))
    return warp.core->resolve_one_by_one(warp, addresses, writes, resolved);
  resolved.remote = region.kind == Region::kRemote ? active : 0;
  resolved.multicast = region.kind == Region::kMulticast ? active : 0;
  resolved.run = is_run ? pointer_into(region, addresses[0]) : nullptr;
  if (is_run) return;
  auto* pointers = reinterpret_cast<uint64_t*>(resolved.pointers.data());
  uint64_t shift = region.target - region.begin + addresses.offset;
  UMA_INDEPENDENT_ITERATIONS
  for (size_t lane = 0; lane < kWarpSize; ++lane, shift += stride)
    pointers[lane] = addresses.bases[lane] + shift;
}

[[gnu::noinline]] void Core::resolve_one_by_one(Warp& warp, const Addresses& addresses, bool writes,
                                                Resolved& resolved) {
  const uint64_t bytes = addresses.bytes;
  resolved.run = nullptr;
  resolved.remote = resolved.multicast = 0;
  Region region;
  for (const unsigned lane : EachLane{warp.active}) {
    const uint64_t address = addresses[lane];
    if ((address & (bytes - 1)) != 0) {
      throw_fault(Fault::kMisaligned, lane,
                  fmt::format("misaligned address, {}: {}", access_of(address, bytes, writes),
                              describe(warp, address, region_of(warp, address))));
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

Batch Core::read(Warp& warp, unsigned lane, uint64_t address, std::span<std::byte> data) {
  Batch batch = 0;
  for (size_t done = 0, bytes = 0; done < data.size(); done += bytes) {
    const Region region = find(warp, lane, address + done, 1, false);
    std::byte* from = pointer_into(region, address + done);
    bytes = std::min(data.size() - done, region.end - address - done);
    if (region.kind == Region::kDirect) {
      std::memmove(&data[done], from, bytes);
    } else {
      batch = submit(
          warp, lane,
          {Request::kLoad, reinterpret_cast<uint64_t>(from), bytes, running->place, &data[done]});
    }
  }
  return batch;
}

void Core::read_now(Warp& warp, unsigned lane, uint64_t address, std::span<std::byte> data) {
  if (const Batch batch = read(warp, lane, address, data); batch != 0) finish(batch);
}

void Core::write(Warp& warp, unsigned lane, uint64_t address, std::span<const std::byte> data) {
  for (size_t done = 0, bytes = 0; done < data.size(); done += bytes) {
    const Region region = find(warp, lane, address + done, 1, true);
    std::byte* to = pointer_into(region, address + done);
    bytes = std::min(data.size() - done, region.end - address - done);
    if (region.kind == Region::kDirect) {
      std::memmove(to, &data[done], bytes);
    } else {
      submit(warp, lane,
             {region.kind == Region::kRemote ? Request::kStore : Request::kMultimemStore,
              reinterpret_cast<uint64_t>(to), bytes, running->place, nullptr, &data[done]});
    }
    if (region.begin != kLocalWindow) warp.note_progress();
  }
}

}  // namespace uma::ptx
