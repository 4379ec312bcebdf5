// What the warps that one host thread runs have in common: their launch and their view of memory.
#pragma once

#include "ptx/warp/block.h"

namespace uma::ptx {

// Where each lane's bytes are.
struct Resolved {
  // If this is not null, all 32 lanes are direct and follow one another from here, and nothing else
  // is set.
  std::byte* run;
  Lanes remote;
  Lanes multicast;  // not among `remote`
  PerLane<std::byte*> pointers;
};

class Core {
 public:
  // `workspace` is the address of a cooperative launch's, or 0.
  Core(const Launch& its_launch, Memory& its_memory, uint64_t its_workspace);

  // Finds each active lane's `bytes` at its generic address plus `offset`. That is a power of two,
  // and they are aligned to it. Both throw a fault otherwise.
  void resolve(Warp& warp, const uint64_t* addresses, int64_t offset, unsigned bytes, bool writes,
               Resolved& resolved) {
    resolve_(warp, addresses, offset, bytes, writes, resolved);
  }
  // The region that has one lane's whole range, of any size.
  Region find(Warp& warp, unsigned lane, uint64_t address, uint64_t bytes, bool writes);
  // For one lane. They return when they are done, and so hold up the other warps.
  void read_now(Warp& warp, unsigned lane, uint64_t address, std::span<std::byte> data);
  void write_now(Warp& warp, unsigned lane, uint64_t address, std::span<const std::byte> data);
  void finish(Batch batch);

  // Submits a request of that warp's, and remembers whose it was.
  Batch submit(const Warp& warp, unsigned lane, const Request& request);
  // Forgets the regions that may have been unmapped.
  void refresh();

  const Launch& launch;
  Memory& memory;
  const uint64_t workspace;
  const uint32_t shared_bytes;
  const Instruction* running = nullptr;  // the last effect that any warp began

  // A posted write can fail after its warp has ended. That is put down to the latest request.
  struct Requester {
    Extent3 block{};
    uint32_t thread = 0;
    const SourcePlace* place = nullptr;
  } last_requester;

 private:
  static void resolve_lanes(Warp& warp, const uint64_t* addresses, int64_t offset, unsigned bytes,
                            bool writes, Resolved& resolved);
  void resolve_one_by_one(Warp& warp, const uint64_t* addresses, int64_t offset, unsigned bytes,
                          bool writes, Resolved& resolved);
  // An empty one if there is none.
  Region region_of(Warp& warp, unsigned lane, uint64_t address);
  Region look_up(uint64_t address);
  Region window_of(Warp& warp, unsigned lane, uint64_t address) const;
  std::string describe(Warp& warp, uint64_t address, const Region& region);

  decltype(&resolve_lanes) resolve_;
  std::array<Region, 8> recent_{};
  unsigned next_recent_ = 0;
  uint64_t version_;
};

inline std::byte* pointer_into(const Region& region, uint64_t address) {
  return reinterpret_cast<std::byte*>(region.target + (address - region.begin));
}

}  // namespace uma::ptx
