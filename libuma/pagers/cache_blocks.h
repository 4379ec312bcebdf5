// The blocks that are in the cache: their pages, their twins and their ages.
//
// A block is what one packet fetched. It is write-protected while clean. The first store to it
// saves a *twin*, and the bytes that differ from the twin are those that the process has changed.
#pragma once

#include <list>
#include <map>
#include <memory_resource>

#include "libuma/pagers/write_back.h"

namespace uma::lib {

inline constexpr size_t kMaxBlockBytes = kMaxPayloadBytes;

struct AddressRange {
  VirtualAddress begin;
  VirtualAddress end;

  size_t bytes() const { return end - begin; }
  bool overlaps(const AddressRange& other) const { return begin < other.end && other.begin < end; }
};

inline constexpr AddressRange kEverything{{0}, {UINT64_MAX}};

// For one thread at a time, with signals blocked; only the sizes may be read otherwise. Changed
// bytes go to the WriteBack, which the caller flushes before another thread may go on.
class CacheBlocks {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    // The home's copy is about to change, so one that is on its way here is out of date.
    virtual void on_cleaned(AddressRange range) = 0;
  };

  CacheBlocks(WriteBack& write_back, Listener& listener, size_t limit_bytes);

  size_t limit_bytes() const { return limit_bytes_; }
  // With the twins.
  size_t used_bytes() const { return block_bytes_ + dirty_bytes_; }
  size_t dirty_bytes() const { return dirty_bytes_; }
  void set_limit(size_t bytes);

  bool any_in(AddressRange range) const;
  // The part of `range` around `page` that has no block. The page has none.
  AddressRange gap_around(VirtualAddress page, AddressRange range) const;
  // How many bytes are present without a gap below or from `address`, counted up to about `most`.
  size_t run_below(VirtualAddress address, size_t most) const;
  size_t run_from(VirtualAddress address, size_t most) const;

  // These two empty the cache if the process is out of memory or of mappings.
  //
  // Adds a block where there is none, and evicts to make room for it.
  uma_status add(const program::Extent& extent, VirtualAddress address, Bytes data, bool writable);
  // Lets stores into the block that holds `address`, or else drops it.
  void make_writable(VirtualAddress address);

  // Each takes whole blocks, and leaves them clean. All but the first may evict others.
  void clean(AddressRange range);
  void write_back(AddressRange range);
  void drop(AddressRange range);

 private:
  using Ages = std::pmr::list<VirtualAddress>;
  struct Block {
    size_t bytes;
    FabricAddress home;
    GrantKey key;
    Ages::iterator age;
  };
  using Table = std::pmr::map<VirtualAddress, Block>;

  Table::const_iterator first_ending_after(VirtualAddress address) const;
  uma_status try_add(const program::Extent& extent, VirtualAddress address, Bytes data,
                     bool writable);
  void save_twin(VirtualAddress address, Bytes data);
  void forget_twin(VirtualAddress address, size_t bytes);
  void clean(Table::const_iterator block);
  VirtualAddress forget_run(Table::const_iterator& block, VirtualAddress end);
  void drop_run(Table::const_iterator& block, VirtualAddress end);
  void make_room(size_t bytes);

  WriteBack& write_back_;
  Listener& listener_;
  std::atomic<size_t> limit_bytes_;
  std::atomic<size_t> block_bytes_{0};
  std::atomic<size_t> dirty_bytes_{0};
  size_t most_dirty_bytes_ = 0;  // since twin_memory_ was last given back
  std::pmr::unsynchronized_pool_resource node_memory_;
  std::pmr::unsynchronized_pool_resource twin_memory_;
  Table table_{&node_memory_};
  Ages ages_{&node_memory_};  // by last fault, oldest first
  // The dirty blocks. Null stands for a twin of zeros.
  std::pmr::map<VirtualAddress, std::byte*> twins_{&node_memory_};
};

}  // namespace uma::lib
