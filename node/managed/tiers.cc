#include "node/managed/tiers.h"

#include <algorithm>

namespace uma::node::managed {
namespace {

constexpr size_t kMaxEvictionsPerGpu = 16;
constexpr uint64_t kMaxWindowBlocks = 64;
// A victim may be mapped by a stopped program, or its home be cut off.
constexpr Duration kEvictionPatience = 500ms;

}  // namespace

Tiers::Tiers(Loop& loop, Hbm& hbm, const SpillSpec& spill)
    : hbm_(hbm),
      spill_(spill),
      gpus_(hbm.gpus()),
      serving_(loop,
               [this] {
                 for (Gpu& gpu : gpus_) serve(gpu);
               }),
      patience_(loop, [this] { overlook_stuck_evictions(); }) {}

Residence Tiers::take(const Need& need) {
  // More than a block is room for an allocation, which touches nothing.
  host_is_full_ = need.bytes <= coherence::kBlockBytes && !hbm_.can_back(nullptr, need.bytes);
  if (host_is_full_ || draining_ || need.device == kManagedDevice ||
      !hbm_.charge(need.device, need.bytes, need.channel))
    return {};
  resident_bytes_ += need.bytes;
  if (need.device < gpus_.size()) gpus_[need.device].charged_bytes += need.bytes;
  return {Residence::kCharged, static_cast<uint16_t>(need.device)};
}

Residence Tiers::take_spare(unsigned gpu) {
  ++gpus_[gpu].spares;
  return {Residence::kSpare, static_cast<uint16_t>(gpu)};
}

void Tiers::acquire(const Need& need, std::function<void(Residence)> done) {
  if (need.device >= gpus_.size()) return done(take(need));
  Gpu& gpu = gpus_[need.device];
  if (gpu.waiters.empty()) {
    if (const Residence residence = take(need); residence.in_memory()) return done(residence);
  }
  gpu.waiters.push_back({need, std::move(done)});
  serving_.schedule();
}

bool Tiers::make_room(const Need& need, std::function<void()> retry) {
  if (retrying_ || need.device >= gpus_.size()) return false;
  const uint64_t free = hbm_.free_bytes(need.device, need.channel);
  if (need.bytes <= free || need.bytes - free > gpus_[need.device].charged_bytes) return false;
  acquire(need, [this, need, retry = std::move(retry)](Residence residence) {
    give_back(residence, need.bytes, need.channel);
    retrying_ = true;
    retry();
    retrying_ = false;
  });
  return true;
}

void Tiers::give_back(Residence residence, size_t bytes, ChannelId channel) {
  if (residence.kind == Residence::kCharged) {
    hbm_.discharge(residence.device, bytes, channel);
    resident_bytes_ -= bytes;
    if (residence.in_hbm()) gpus_[residence.device].charged_bytes -= bytes;
  } else if (residence.kind == Residence::kSpare) {
    --gpus_[residence.device].spares;
  } else if (residence.kind == Residence::kSpilled) {
    spill_.release(residence.spill_slot);
  }
  if (residence.in_hbm() && !gpus_[residence.device].waiters.empty()) serving_.schedule();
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
    Residence residence = take(gpu.waiters.front().need);
    if (!residence.in_memory()) {
      if (gpu.failed != 0) {
        --gpu.failed;
        // The lower tiers are full, but a duplicate needs none.
        if (start_eviction(gpu, true)) continue;
      } else if (gpu.evicting < evictions_wanted(gpu) && start_eviction(gpu, false)) {
        continue;
      } else if (gpu.evicting != 0) {
        if (patience_.deadline() == kNever) patience_.set_after(kEvictionPatience);
        return;
      }
      residence = make_do(gpu.waiters.front().need);
    }
    const std::function<void(Residence)> done = std::move(gpu.waiters.front().done);
    gpu.waiters.pop_front();
    done(residence);
  }
  gpu.failed = 0;
  if (std::ranges::all_of(gpus_, [](const Gpu& any) { return any.waiters.empty(); }))
    patience_.cancel();
}

size_t Tiers::evictions_wanted(const Gpu& gpu) const {
  const Need& first = gpu.waiters.front().need;
  const uint64_t lacking = first.bytes - hbm_.free_bytes(first.device, first.channel);
  return std::min(gpu.waiters.size() + (lacking - 1) / coherence::kBlockBytes, kMaxEvictionsPerGpu);
}

void Tiers::overlook_stuck_evictions() {
  for (Gpu& gpu : gpus_) {
    if (gpu.waiters.empty()) continue;
    ++gpu.round;
    gpu.evicting = 0;
  }
  serving_.schedule();
}

bool Tiers::start_eviction(Gpu& gpu, bool only_duplicates) {
  const auto victim = std::ranges::find_if(gpu.residents, [=](const Resident& resident) {
    return resident.tenant->can_evict(resident.block) &&
           (!only_duplicates || resident.tenant->may_be_duplicate(resident.block));
  });
  if (victim == gpu.residents.end()) return false;
  ++gpu.evicting;
  victim->tenant->evict(victim->block, [this, &gpu, round = gpu.round](bool left) {
    gpu.evicting -= round == gpu.round ? 1 : 0;
    gpu.failed += left ? 0 : 1;
    serving_.schedule();
  });
  return true;
}

Residence Tiers::make_do(const Need& need) {
  if (need.optional) return {};
  const Residence host = take({kHostDevice, need.bytes, need.channel});
  if (host.in_memory() || gpus_[need.device].spares >= kSpareResidences) return host;
  return take_spare(need.device);
}

}  // namespace uma::node::managed
