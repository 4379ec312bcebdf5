// The room for managed blocks in a node's devices, and the choice of which to evict from HBM.
#pragma once

#include <deque>
#include <list>

#include "net/loop/loop.h"
#include "node/managed/files.h"
#include "node/memory/hbm.h"

namespace uma::node::managed {

using coherence::BlockIndex;

// The room that one block takes.
struct Residence {
  enum Kind : uint8_t {
    kNone,
    kCharged,  // to `device`
    kSpare,    // in that GPU, beyond its capacity
    kSpilled,
  };

  Kind kind = kNone;
  uint16_t device = 0;
  uint32_t spill_slot = 0;

  bool in_memory() const { return kind == kCharged || kind == kSpare; }
  bool in_hbm() const { return in_memory() && device < kMaxGpusPerNode; }
};

class Tenant {
 public:
  virtual ~Tenant() = default;
  virtual bool can_evict(BlockIndex block) const = 0;
  virtual bool may_be_duplicate(BlockIndex block) const = 0;
  // Takes the block off the list at once, and says, perhaps at once, whether it has left its
  // residence.
  virtual void evict(BlockIndex block, std::function<void(bool)> done) = 0;
};

class Tiers {
 public:
  // When every tier is full, these let a block that exists come in before another takes its place.
  static constexpr size_t kSpareResidences = 16;

  struct Need {
    unsigned device;
    size_t bytes;
    ChannelId channel;
    bool optional;  // it gets that device or nothing
  };
  struct Resident {
    Tenant* tenant;
    BlockIndex block;
  };
  using Ticket = std::list<Resident>::iterator;
  struct Evictions {
    uint64_t dropped = 0;  // duplicates
    uint64_t to_host = 0;
    uint64_t to_pool = 0;
    uint64_t to_spill = 0;
  };

  Tiers(Loop& loop, Hbm& hbm, const SpillSpec& spill);

  // A residence that is free now, or kNone.
  Residence take(const Need& need);
  Residence take_spare(unsigned gpu);
  // Evicts if it has to. Failing that, it gives host memory, a spare residence or kNone. It may
  // call `done` at once.
  void acquire(const Need& need, std::function<void(Residence)> done);
  // For an ordinary allocation. True if evicting may make it fit, and `retry` is then called once
  // that has been tried.
  bool make_room(const Need& need, std::function<void()> retry);
  void give_back(Residence residence, size_t bytes, ChannelId channel);

  // Lists a block of a GPU for eviction, as the most recently faulted.
  Ticket enlist(unsigned gpu, const Resident& resident);
  void delist(unsigned gpu, Ticket ticket) { gpus_[gpu].residents.erase(ticket); }

  unsigned gpus() const { return hbm_.gpus(); }
  bool has_device(unsigned device) const { return hbm_.has_device(device); }
  // How many blocks may be on their way into the device for one program, without evicting each
  // other.
  BlockIndex window(unsigned device) const;
  void set_draining(bool draining) { draining_ = draining; }
  bool draining() const { return draining_; }
  // Whether that is why the last block got no memory.
  bool host_is_full() const { return host_is_full_; }
  SpillFile& spill() { return spill_; }
  const SpillFile& spill() const { return spill_; }
  uint64_t resident_bytes() const { return resident_bytes_; }

  Evictions evictions;
  // Until then, an eviction that can spill does not try the pools, which have just refused one.
  TimePoint pools_full_until;

 private:
  struct Waiter {
    Need need;
    std::function<void(Residence)> done;
  };
  struct Gpu {
    std::list<Resident> residents;  // least recently faulted first
    std::deque<Waiter> waiters;
    uint64_t charged_bytes = 0;
    size_t evicting = 0;
    uint64_t round = 0;  // evictions of earlier rounds are stuck, and no longer counted
    size_t failed = 0;   // evictions, each of which makes one waiter do without
    size_t spares = 0;
  };

  void serve(Gpu& gpu);
  size_t evictions_wanted(const Gpu& gpu) const;
  bool start_eviction(Gpu& gpu, bool only_duplicates);
  void overlook_stuck_evictions();
  Residence make_do(const Need& need);

  Hbm& hbm_;
  SpillFile spill_;
  std::vector<Gpu> gpus_;
  uint64_t resident_bytes_ = 0;
  bool draining_ = false;
  bool host_is_full_ = false;
  bool retrying_ = false;
  Deferred serving_;
  Timer patience_;
};

}  // namespace uma::node::managed
