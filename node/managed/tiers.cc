#include "node/managed/tiers.h"

#include <algorithm>

namespace uma::node::managed {
namespace {

constexpr size_t kMaxEvictionsPerGpu = 16;
constexpr uint64_t kMaxWindowBlocks = 64;

}  // namespace

Tiers::Tiers(Loop& loop, Hbm& hbm, const SpillSpec& spill)
    : hbm_(hbm), spill_(spill), gpus_(hbm.gpus()), serving_(loop, [this] {
        for (Gpu& gpu : gpus_) serve(gpu);
      }) {}

Seat Tiers::take(const Need& need) {
  if (draining_ || !hbm_.charge(need.device, need.bytes, need.channel)) return {};
  resident_bytes_ += need.bytes;
  return {Seat::kCharged, static_cast<uint16_t>(need.device)};
}

Seat Tiers::take_spare(unsigned gpu) {
  ++gpus_[gpu].spares;
  return {Seat::kSpare, static_cast<uint16_t>(gpu)};
}

void Tiers::acquire(const Need& need, std::function<void(Seat)> done) {
  if (need.device >= gpus_.size()) return done(take(need));
  Gpu& gpu = gpus_[need.device];
  if (gpu.waiters.empty()) {
    if (const Seat seat = take(need); seat.in_memory()) return done(seat);
  }
  gpu.waiters.push_back({need, std::move(done)});
  serving_.schedule();
}

void Tiers::give_back(Seat seat, size_t bytes, ChannelId channel) {
  if (seat.kind == Seat::kCharged) {
    hbm_.discharge(seat.device, bytes, channel);
    resident_bytes_ -= bytes;
  } else if (seat.kind == Seat::kSpare) {
    --gpus_[seat.device].spares;
  } else if (seat.kind == Seat::kSpilled) {
    spill_.release(seat.spill_slot);
  }
  if (seat.in_hbm() && !gpus_[seat.device].waiters.empty()) serving_.schedule();
}

Tiers::Ticket Tiers::enlist(unsigned gpu, const Resident& resident) {
  std::list<Resident>& residents = gpus_[gpu].residents;
  return residents.insert(residents.end(), resident);
}

BlockIndex Tiers::window(unsigned device) const {
  const uint64_t blocks = hbm_.usage(device).capacity_bytes / coherence::kBlockBytes;
  return static_cast<BlockIndex>(std::clamp<uint64_t>(blocks / 8, 1, kMaxWindowBlocks));
}

// A waiter is left only while an eviction is under way, whose end brings this back.
void Tiers::serve(Gpu& gpu) {
  while (!gpu.waiters.empty()) {
    Seat seat = take(gpu.waiters.front().need);
    if (!seat.in_memory()) {
      if (gpu.failed != 0) {
        --gpu.failed;
      } else if (gpu.evicting < std::min(gpu.waiters.size(), kMaxEvictionsPerGpu) &&
                 start_eviction(gpu)) {
        continue;
      } else if (gpu.evicting != 0) {
        return;
      }
      seat = make_do(gpu.waiters.front().need);
    }
    const std::function<void(Seat)> done = std::move(gpu.waiters.front().done);
    gpu.waiters.pop_front();
    done(seat);
  }
  gpu.failed = 0;
}

bool Tiers::start_eviction(Gpu& gpu) {
  const auto victim = std::ranges::find_if(gpu.residents, [](const Resident& resident) {
    return resident.tenant->can_evict(resident.block);
  });
  if (victim == gpu.residents.end()) return false;
  ++gpu.evicting;
  victim->tenant->evict(victim->block, [this, &gpu](bool left) {
    --gpu.evicting;
    gpu.failed += left ? 0 : 1;
    serving_.schedule();
  });
  return true;
}

Seat Tiers::make_do(const Need& need) {
  if (need.optional) return {};
  const Seat host = take({kHostDevice, need.bytes, need.channel});
  if (host.in_memory() || gpus_[need.device].spares >= kSpareSeats) return host;
  return take_spare(need.device);
}

}  // namespace uma::node::managed
