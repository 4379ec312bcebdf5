// What the warps that one host thread runs have in common: their launch and their view of memory.
#pragma once

#include "ptx/warp/addresses.h"
#include "ptx/warp/block.h"
#include "ptx/warp/journal.h"

namespace uma::ptx {

class Readings;

// Where each lane's bytes are.
struct Resolved {
  // If this is not null, all 32 lanes follow one another from here, and `pointers` is not set.
  std::byte* run;
  Lanes remote;
  Lanes multicast;  // not among `remote`
  PerLane<std::byte*> pointers;
};

class Core {
 public:
  // `workspace` is the address of a cooperative launch's, or 0.
  Core(const Launch& its_launch, Memory& its_memory, uint64_t its_workspace);

  // Finds each active lane's bytes. It throws a fault if they are misaligned or illegal.
  void resolve(Warp& warp, const Addresses& addresses, bool writes, Resolved& resolved) {
    resolve_(warp, addresses, writes, resolved);
  }
  // An empty one if there is none. For local memory, it is lane 0's. It lasts until the next call.
  const Region& region_of(Warp& warp, uint64_t address) {
    if (address - kSharedWindow < kMaxSharedBytes) return warp.block->shared_region;
    if (address >= kSharedWindow) return window_ = window_of(warp, address);
    const Region* recent = recent_region_of(address);
    return recent != nullptr ? *recent : look_up(address);
  }
  // Null unless it is global memory that was used lately.
  const Region* recent_region_of(uint64_t address) const {
    for (const Region& region : recent_) {
      if (address - region.begin < region.end - region.begin) return &region;
    }
    return nullptr;
  }
  // The region that has one lane's whole range, of any size.
  Region find(Warp& warp, unsigned lane, uint64_t address, uint64_t bytes, bool writes);
  // For one lane, and a range that may run over adjacent regions. read() gives the batch that
  // brings the data, or 0. read_now() waits for that, and so holds up the other warps.
  Batch read(Warp& warp, unsigned lane, uint64_t address, std::span<std::byte> data);
  void read_now(Warp& warp, unsigned lane, uint64_t address, std::span<std::byte> data);
  void write(Warp& warp, unsigned lane, uint64_t address, std::span<const std::byte> data);
  void finish(Batch batch);

  // Submits a request of that warp's, and remembers whose it was.
  Batch submit(const Warp& warp, unsigned lane, const Request& request);
  // Forgets the regions that may have been unmapped, and says whether it had to.
  bool refresh();

  const Launch& launch;
  Memory& memory;
  const uint64_t workspace;
  const uint32_t shared_bytes;
  const std::unique_ptr<Journal> journal;  // null unless the program is checked
  const Instruction* running = nullptr;    // the last effect that any warp began
  // For the worker, which clears them.
  bool may_be_waiting = false;  // a warp has run a fence, or a long loop that watches memory
  bool is_counting = false;     // one polls in a loop that has Instruction::kCounts
  // Null unless a BusyWait is looking at them.
  Readings* readings = nullptr;
  // For an answer that a fault may leave in flight.
  std::array<std::byte, 16> old_word{};

  // A posted write can fail after its warp has ended. That is put down to the latest request.
  struct Requester {
    Extent3 block{};
    uint32_t thread = 0;
    const SourcePlace* place = nullptr;
  } last_requester;

 private:
  static void resolve_lanes(Warp& warp, const Addresses& addresses, bool writes,
                            Resolved& resolved);
  void resolve_one_by_one(Warp& warp, const Addresses& addresses, bool writes, Resolved& resolved);
  const Region& look_up(uint64_t address);
  Region window_of(Warp& warp, uint64_t address) const;
  std::string describe(Warp& warp, uint64_t address, const Region& region);

  decltype(&resolve_lanes) resolve_;
  std::array<Region, 8> recent_{};
  unsigned next_recent_ = 0;
  Region window_;
  uint64_t version_;
};

// How far apart the lanes' copies of a region are.
inline size_t lane_stride_of(const Warp& warp, const Region& region) {
  return region.begin == kLocalWindow ? warp.stack.bytes() : 0;
}

}  // namespace uma::ptx
