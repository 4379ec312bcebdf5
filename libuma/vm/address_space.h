// Keeps the page table and the window in step: first touch, imports, revocation and eviction.
//
// All but the constructor and destructor may run in a signal handler.
#pragma once

#include <memory>
#include <vector>

#include "libuma/port/attach.h"
#include "libuma/port/queue.h"
#include "libuma/support/scratch.h"
#include "libuma/vm/page_table.h"

namespace uma::lib {

class Pager;

// Serves a range whose accesses are not plain packets to one home, such as a multicast pointer.
// `offset` is from the range's base. Each call is done on return, under the rules of access.h.
class Aperture {
 public:
  virtual ~Aperture() = default;
  virtual uma_status load(void* data, uint64_t offset, size_t bytes) = 0;
  virtual uma_status store(uint64_t offset, const void* data, size_t bytes) = 0;
  virtual uma_status atomic(uint64_t offset, AtomicOp op, size_t bytes, const void* operand,
                            const void* expected, void* old) = 0;
  // The multicast group that it leads to, if any.
  virtual uint64_t group() const { return 0; }
};

class AddressSpace {
 public:
  // Reserves the window, or throws a Failure. If it `hides`, native memory traps too.
  AddressSpace(Port& port, const FabricFacts& fabric, std::vector<KeptFd> slabs, bool hides);
  ~AddressSpace();

  // The entry that covers an address of the window. A first touch asks the node and maps it.
  uma_status find(VirtualAddress address, Entry& entry) {
    if (table_.floor(address, entry) && address < entry.extent.end() &&
        (entry.mapped || entry.backing == Entry::kRemote || entry.paged()))
      return UMA_OK;
    return find_slowly(address, entry);
  }
  // Sets the window up for an entry that is not `mapped`. Remote memory needs that only to trap
  // through userfaultfd, so it is left until a pointer is used.
  uma_status map(VirtualAddress base);
  bool is_native(PortId port) const;

  // Before any entry exists. Managed memory is then always paged, and other modes unless native.
  void add_pager(unsigned mode, std::unique_ptr<Pager> pager);
  // By mode; null for a mode that has none.
  std::span<const std::unique_ptr<Pager>> pagers() const { return pagers_; }
  Pager& pager_of(const Entry& entry) const;
  // Whether the table still has this paged entry, and it is `mapped`. Takes no lock.
  bool is_open(const Entry& entry) const;

  // Fresh addresses that nobody else is given until give_back(). An extent takes program::span_of()
  // its bytes. Allocations may be placed in what is reserved, and then keep all of it.
  uma_status reserve(uint64_t bytes, VirtualAddress& base);
  uma_status take_for_aperture(uint64_t bytes, VirtualAddress& base);
  void give_back(VirtualAddress base);

  // Read it before asking the node for an extent. A revocation can overtake the answer.
  uint64_t revocations() const { return revocations_.load(); }
  // Makes the extent usable, unless it has been revoked since `revocations` was read.
  uma_status install(const program::Extent& extent, uint64_t revocations);
  // Asks the node for memory of its own whose key is known, and installs it.
  uma_status open(VirtualAddress address, GrantKey key);
  // Gives a reserved range to an aperture, which lasts until revoke() and the accesses in flight.
  uma_status install(const program::Extent& extent, Aperture& aperture);
  uma_status install_file(const program::Extent& extent, int file);
  // It first waits for the pins on native memory. An interleaved allocation loses every stripe.
  void revoke(const program::Extent& extent);
  // Drops the remote extent at `base`, if there is one. Using it again is a first touch.
  void forget(VirtualAddress base);

  // For the service thread. While a range is diverted, every entry that overlaps it is.
  uma_status divert(FabricAddress address, uint64_t bytes);
  void end_diversion(FabricAddress address, uint64_t bytes);

  // Forgets the stripes that lack the rights of `whole`, or have more.
  void forget_other_rights(const program::Extent& whole);

  // The window ends with addresses that only this process gives a meaning to.
  VirtualAddress private_base() const { return private_base_; }
  uint64_t private_bytes() const { return private_bytes_; }
  bool is_private(VirtualAddress address) const { return address >= private_base_; }
  // Before the first of them is used. Not for signal handlers.
  uma_status reserve_private();
  // Takes the place of what is there. If it is not `open`, every access is refused.
  uma_status put_private(const program::Extent& extent, bool open);
  // Shows the entry at `base` at private addresses as well.
  uma_status mirror(VirtualAddress base, VirtualAddress copy);
  // Revokes the entries that start in this range.
  void drop_private(VirtualAddress base, uint64_t bytes);

  // In a forked child, which must not keep the node's memory alive.
  void close_files() { slabs_.clear(); }

 private:
  friend class Pin;

  uma_status find_slowly(VirtualAddress address, Entry& entry);
  uma_status require_private(VirtualAddress address);
  bool maybe_revoked(const program::Extent& extent, uint64_t since) const;
  Entry::Backing backing_of(const program::Extent& extent) const;
  uma_status replace(Entry entry, int file);
  uma_status map_entry(Entry entry, int file);
  void remove_stripes(const program::Extent& whole, bool all);
  void remove(const Entry& entry);
  void erase(const Entry& entry);
  void unmap_erased(const Entry& entry);
  void free_tables_around(const Entry& entry) const;
  void wait_for_pins(VirtualAddress base) const;
  bool has(VirtualAddress base) const;
  bool is_diverted(VirtualAddress base) const;
  bool must_divert(const Entry& entry) const;
  void protect(const Entry& entry, int protection);
  int mappings_added_by(const Entry& entry) const;
  void evict();

  Port& port_;
  NodeId node_;
  VirtualAddress private_base_;
  uint64_t private_bytes_;
  std::vector<KeptFd> slabs_;
  std::array<std::unique_ptr<Pager>, 4> pagers_;
  Lock lock_;
  PageTable table_;
  int mapped_runs_ = 0;
  std::atomic<uint64_t> revocations_{0};
  std::array<std::pair<VirtualAddress, VirtualAddress>, 256> last_revoked_{};  // base and end
  // Fabric addresses. It cannot be a vector: a signal handler that interrupts malloc takes the
  // lock.
  struct Diversion {
    uint64_t first;
    uint64_t end;

    bool operator==(const Diversion&) const = default;
  };
  std::array<Diversion, program::kMaxDiversions> diversions_;
  size_t diversion_count_ = 0;
  // The bases of the entries that one Pin holds; the first is 0 while it is free. A revocation
  // waits only for pins on its own memory, since a pin may last for as long as a peer is frozen.
  struct alignas(kCacheLineBytes) Pinned {
    std::array<std::atomic<uint64_t>, 2> bases;
  };
  // More than there are calls in flight, so none waits for one.
  static constexpr size_t kPins = program::kSlots;
  Scratch pin_memory_{kPins * sizeof(Pinned)};
  std::span<Pinned> pins_{reinterpret_cast<Pinned*>(pin_memory_.data()), kPins};
  std::atomic<size_t> pins_used_{1};  // none from here on has been taken
};

// For an access that runs past the end of this extent, which has a guard page.
uma_status fail_out_of_bounds(const program::Extent& extent);

// For a private mapping that the device has no right to.
uma_status fail_without_access(const program::Extent& extent);

// Keeps native memory mapped while a call uses it, so that a revocation cannot make the call fault.
class Pin {
 public:
  explicit Pin(AddressSpace& space) : space_(space) {}
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;
  ~Pin() { release(); }

  // For entries that find() gave; null ones are skipped. It fails if one has been revoked since.
  uma_status hold(const Entry* first, const Entry* second = nullptr);
  // One has been diverted since find(), so nothing is held: use Place::diverted().
  bool came_too_late() const { return came_too_late_; }

 private:
  void release() {
    if (pinned_ != nullptr)
      std::exchange(pinned_, nullptr)->bases[0].store(0, std::memory_order_release);
  }
  void take(VirtualAddress first, VirtualAddress second);

  AddressSpace& space_;
  AddressSpace::Pinned* pinned_ = nullptr;
  bool came_too_late_ = false;
};

}  // namespace uma::lib
