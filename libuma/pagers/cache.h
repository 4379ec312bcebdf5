// The pager of UMA_CACHED memory.
//
// Faults fill blocks. Calls go past them to the home, after writing back or dropping the blocks in
// their way. One lock covers all of the state; it is held to post, but never to wait for a fill or
// for a call, so those are listed while they are in flight.
#pragma once

#include "libuma/pagers/cache_blocks.h"
#include "libuma/vm/pager.h"

namespace uma::lib {

class Process;

class Cache final : public Pager, private CacheBlocks::Listener {
 public:
  // Follows UMA_CACHE_SIZE, or throws a Failure.
  explicit Cache(Process& process);
  static Cache& of(Process& process);

  const CacheBlocks& blocks() const { return blocks_; }
  void set_limit(size_t bytes);

  uma_status fault(const Entry& entry, VirtualAddress address, bool write, Served& served) override;
  uma_status read(const Place& to, const Place& from, size_t bytes, Delivery delivery) override;
  uma_status write(const Place& to, const Place& from, size_t bytes, Delivery delivery) override;
  uma_status fill(const Place& to, unsigned char value, size_t bytes, Delivery delivery) override;
  uma_status atomic(const Place& place, AtomicOp op, size_t bytes, const void* operand,
                    const void* expected, void* old) override;
  void revoke(const Entry& entry) override;
  uma_status release() override;
  void acquire() override;

 private:
  class Locked;
  class Flight;
  class DirectWrite;

  void on_cleaned(AddressRange range) override { spoil(range); }
  void spoil(AddressRange range);
  bool is_being_fetched(AddressRange range) const;
  void wait_for_progress(uint32_t seen);
  void announce_progress();
  AddressRange plan(const program::Extent& extent, VirtualAddress page) const;
  uma_status fetch(const Entry& entry, const Flight& flight, AddressRange range, bool write);

  Process& process_;
  Lock lock_;
  WriteBack write_back_;
  CacheBlocks blocks_;
  Flight* flights_ = nullptr;
  size_t fills_ = 0;  // among those
  // As of the last unlock, so that a fence with nothing to do needs no lock.
  std::atomic<bool> needs_release_{false};
  std::atomic<bool> needs_acquire_{false};
  // The addresses of small writes that are in flight and not among flights_; 0 is a free place.
  std::array<std::atomic<uint64_t>, 16> unlisted_writes_{};
  std::atomic<uint32_t> progress_{0};  // a futex that rises when a fill lands or ends
  std::atomic<uint32_t> waiters_{0};
};

}  // namespace uma::lib
