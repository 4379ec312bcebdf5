#include "libuma/vm/address_space.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <uma/memory.h>

#include <cinttypes>
#include <mutex>

#include "base/failure.h"
#include "libuma/support/error.h"
#include "libuma/vm/pager.h"
#include "libuma/window/hidden.h"
#include "libuma/window/pages.h"
#include "libuma/window/window.h"
#include "protocol/program/mapping_records.h"

namespace uma::lib {
namespace {

using program::Extent;

// Each run splits the window, so it costs up to two of the 65,530 mappings that Linux allows.
constexpr int kMaxMappedRuns = 16000;
constexpr uint64_t kMinPrivateBytes = 4 * kGiB;

// Whether the kernel makes one mapping of the two.
bool merges(const Entry& low, const Entry& high) {
  if (!low.mapped || !high.mapped || low.span_end() != high.extent.base ||
      low.backing != high.backing) {
    return false;
  }
  return low.backing == Entry::kRemote ||
         (low.backing == Entry::kSlab && low.writable() == high.writable() &&
          low.extent.address + low.extent.span() == high.extent.address);
}

}  // namespace

uma_status fail_out_of_bounds(const Extent& extent) {
  if ((extent.shape & Extent::kStriped) != 0) {
    return fail(UMA_ERROR_OUT_OF_BOUNDS, "it is out of bounds: the allocation ends at %p",
                (extent.base + extent.bytes).pointer());
  }
  return fail(UMA_ERROR_OUT_OF_BOUNDS,
              "it is out of bounds: the allocation at %p has %" PRIu64 " bytes",
              extent.base.pointer(), extent.bytes);
}

uma_status fail_without_access(const Extent& extent) {
  return fail(UMA_ERROR_ACCESS_DENIED,
              "this device has no access to the mapping at %p; see uma_mem_set_access",
              extent.base.pointer());
}

AddressSpace::AddressSpace(Port& port, const FabricFacts& fabric, std::vector<KeptFd> slabs,
                           bool hides)
    : port_(port),
      node_(fabric.node),
      private_base_(fabric.window_base + fabric.window_bytes),
      private_bytes_(std::max(round_up(fabric.window_bytes / 4, 2 * kMiB), kMinPrivateBytes)),
      slabs_(std::move(slabs)) {
  if (pin_memory_.data() == nullptr) throw std::bad_alloc();
  if (in_forked_child()) release_window();
  require(reserve_window(fabric.window_base, fabric.window_bytes));
  // From the start, so that another process's private pointer is refused with a reason. Under a
  // limit on addresses, only a program that uses them pays for them.
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY)
    extend_window(private_base_ + private_bytes_);
  if (hides)
    reserve_hidden(fabric.window_base, private_base_ + private_bytes_ - fabric.window_base);
}

AddressSpace::~AddressSpace() {
  pagers_ = {};
  release_hidden();
  release_window();
}

bool AddressSpace::is_native(PortId port) const {
  return port.node() == node_ && port.device() < slabs_.size() && slabs_[port.device()];
}

void AddressSpace::add_pager(unsigned mode, std::unique_ptr<Pager> pager) {
  pagers_.at(mode) = std::move(pager);
}

Pager& AddressSpace::pager_of(const Entry& entry) const {
  return *pagers_[entry.extent.flags & UMA_MODE_MASK];
}

bool AddressSpace::is_open(const Entry& entry) const {
  Entry now{};
  return table_.floor(entry.extent.base, now) && now.extent.base == entry.extent.base &&
         now.extent.key == entry.extent.key && now.paged() && now.mapped;
}

Entry::Backing AddressSpace::backing_of(const Extent& extent) const {
  const unsigned mode = extent.flags & UMA_MODE_MASK;
  if (mode != UMA_MANAGED && is_native(extent.address.port())) return Entry::kSlab;
  return mode < pagers_.size() && pagers_[mode] != nullptr ? Entry::kPaged : Entry::kRemote;
}

uma_status AddressSpace::find_slowly(VirtualAddress address, Entry& entry) {
  for (;;) {
    if (!table_.floor(address, entry) || address >= entry.span_end()) {
      UMA_TRY(is_private(address) ? require_private(address) : open(address, GrantKey::kNone));
    } else if (address >= entry.extent.end()) {
      return fail_out_of_bounds(entry.extent);
    } else if (entry.backing == Entry::kClosed && !is_private(address)) {
      return fail(UMA_ERROR_ACCESS_DENIED,
                  "under --strict that is another process's address for the memory; use the "
                  "pointer that this process was given");
    } else if (entry.backing == Entry::kClosed) {
      return fail_without_access(entry.extent);
    } else if (entry.in_node_file() && !entry.mapped) {
      UMA_TRY(map(entry.extent.base));
    } else {
      return UMA_OK;
    }
  }
}

// Under the lock, because an entry is missing for a moment while it is replaced.
uma_status AddressSpace::require_private(VirtualAddress address) {
  const Exclusive exclusive(lock_);
  if (Entry entry{}; table_.floor(address, entry) && address < entry.span_end()) return UMA_OK;
  return fail(UMA_ERROR_NOT_MAPPED,
              "this process has mapped nothing at that private address: it was unmapped, is out "
              "of bounds, or came from another process");
}

uma_status AddressSpace::reserve_private() {
  const Exclusive exclusive(lock_);
  if (extend_window(private_base_ + private_bytes_)) return UMA_OK;
  return fail(UMA_ERROR_SYSTEM,
              "cannot reserve the %" PRIu64
              " bytes of private addresses that follow the window at %p; raise ulimit -v, or give "
              "the fabric another --window",
              private_bytes_, private_base_.pointer());
}

uma_status AddressSpace::put_private(const Extent& extent, bool open) {
  const Exclusive exclusive(lock_);
  if (Entry old{}; table_.floor(extent.base, old) && old.extent.base == extent.base) remove(old);
  return replace({extent, nullptr, open ? backing_of(extent) : Entry::kClosed}, -1);
}

uma_status AddressSpace::mirror(VirtualAddress base, VirtualAddress copy) {
  const Exclusive exclusive(lock_);
  Entry old{};
  if (!table_.floor(base, old) || old.extent.base != base)
    return fail(UMA_ERROR_NOT_MAPPED, "the memory at %p was freed", base.pointer());
  Entry entry{old.extent, old.aperture, old.backing, old.backing == Entry::kFile};
  entry.extent.base = copy;
  entry.diverted = old.diverted;
  if (!entry.mapped) return replace(entry, -1);
  UMA_TRY(check_hidden(copy, entry.extent.span()));
  UMA_TRY(map_again(base + hidden_offset, copy + hidden_offset, entry.extent.span()));
  if (table_.put(entry)) return UMA_OK;
  UMA_ASSERT(unmap(copy, entry.extent.span()));
  return fail(UMA_ERROR_OUT_OF_MEMORY, "this process is out of memory");
}

void AddressSpace::drop_private(VirtualAddress base, uint64_t bytes) {
  for (Entry entry{}; table_.ceiling(base, entry) && entry.extent.base < base + bytes;)
    revoke(entry.extent);
}

uma_status AddressSpace::open(VirtualAddress address, GrantKey key) {
  const uint64_t before = revocations();
  Extent extent{};
  UMA_TRY(Queue::current(port_).call(RecordKind::kLookup,
                                     {bytes_of(program::LookupRecord{address, key})},
                                     writable_bytes_of(extent)));
  return install(extent, before);
}

uma_status AddressSpace::reserve(uint64_t bytes, VirtualAddress& base) {
  return Queue::current(port_).call(RecordKind::kReserve, {bytes_of(bytes)},
                                    writable_bytes_of(base));
}

uma_status AddressSpace::take_for_aperture(uint64_t bytes, VirtualAddress& base) {
  return Queue::current(port_).call(program::kTakeAddresses, {bytes_of(bytes)},
                                    writable_bytes_of(base));
}

// It fails only if the node is lost, and its addresses with it.
void AddressSpace::give_back(VirtualAddress base) {
  Queue::current(port_).call(program::kGiveBackAddresses, {bytes_of(base)});
}

bool AddressSpace::maybe_revoked(const Extent& extent, uint64_t since) const {
  const uint64_t now = revocations_.load();
  if (now - since > last_revoked_.size()) return true;
  for (uint64_t i = since; i < now; ++i) {
    const auto [base, end] = last_revoked_[i % last_revoked_.size()];
    if (base <= extent.base && extent.base < end) return true;
  }
  return false;
}

uma_status AddressSpace::install(const Extent& extent, uint64_t revocations) {
  const Entry::Backing backing = backing_of(extent);
  // The service thread has mapped its file already.
  if (backing == Entry::kSlab && (extent.flags & UMA_PRIVATE) != 0) return UMA_OK;
  const Exclusive exclusive(lock_);
  if (maybe_revoked(extent, revocations)) return UMA_OK;
  return replace({extent, nullptr, backing}, -1);
}

uma_status AddressSpace::install(const Extent& extent, Aperture& aperture) {
  const Exclusive exclusive(lock_);
  return replace({extent, &aperture, Entry::kRemote}, -1);
}

uma_status AddressSpace::install_file(const Extent& extent, int file) {
  const Exclusive exclusive(lock_);
  return replace({extent, nullptr, Entry::kFile}, file);
}

uma_status AddressSpace::replace(Entry entry, int file) {
  Entry old{};
  while (table_.floor({entry.span_end().value - 1}, old) && old.span_end() > entry.extent.base) {
    if (old.extent.base == entry.extent.base && old.extent.key == entry.extent.key &&
        old.aperture == entry.aperture) {
      return UMA_OK;
    }
    remove(old);
  }
  entry.diverted = must_divert(entry);
  if (!table_.put(entry)) return fail(UMA_ERROR_OUT_OF_MEMORY, "this process is out of memory");
  if (!entry.in_node_file()) return UMA_OK;
  const uma_status status = map_entry(entry, file);
  if (status != UMA_OK) table_.erase(entry.extent.base);
  return status;
}

uma_status AddressSpace::map(VirtualAddress base) {
  const Exclusive exclusive(lock_);
  Entry entry{};
  if (!table_.floor(base, entry) || entry.extent.base != base || entry.mapped ||
      entry.backing == Entry::kClosed)
    return UMA_OK;
  return map_entry(entry, -1);
}

// The table has the entry, and says "mapped" only while it is.
uma_status AddressSpace::map_entry(Entry entry, int file) {
  if (mapped_runs_ >= kMaxMappedRuns) evict();
  const Extent& extent = entry.extent;
  const size_t bytes = extent.span();
  if (entry.in_node_file()) {
    UMA_TRY(check_hidden(extent.base, bytes));
    const bool slab = entry.backing == Entry::kSlab;
    const auto try_map = [&] {
      if (slab && entry.diverted) return UMA_OK;  // end_diversion() maps it
      return map_native(extent.base + hidden_offset, bytes,
                        slab ? slabs_[extent.address.port().device()].get() : file,
                        slab ? extent.address.offset().value : 0, entry.writable());
    };
    uma_status status = try_map();
    if (status == UMA_ERROR_LIMIT) {
      evict();
      status = try_map();
    }
    UMA_TRY(status);
    if (!slab && entry.diverted) protect(entry, PROT_NONE);
  } else if (entry.paged()) {
    entry.registered = open_pages(extent.base, bytes);
  } else {
    map_remote(extent.base, bytes);
  }
  entry.mapped = true;
  mapped_runs_ += mappings_added_by(entry);
  return table_.put(entry) ? UMA_OK : UMA_ERROR_OUT_OF_MEMORY;
}

// Files are left out: they cannot be evicted, and the node limits their number. So is paged
// memory, which has limits of its own.
int AddressSpace::mappings_added_by(const Entry& entry) const {
  if (entry.backing == Entry::kFile || entry.paged()) return 0;
  Entry other{};
  int added = 1;
  if (table_.floor({entry.extent.base.value - 1}, other) && merges(other, entry)) --added;
  if (table_.ceiling(entry.span_end(), other) && merges(entry, other)) --added;
  return added;
}

// Unmaps all that can be mapped again. The next touch of each does so, without asking the node.
void AddressSpace::evict() {
  VirtualAddress run_start;
  VirtualAddress run_end;
  mapped_runs_ = 0;
  const auto end_run = [&] {
    if (run_end == run_start || unmap(run_start, run_end - run_start)) return;
    // It stays mapped, between two entries that are being revoked.
    ++mapped_runs_;
    Entry kept{};
    for (VirtualAddress next = run_start; next < run_end && table_.ceiling(next, kept);
         next = kept.span_end()) {
      kept.mapped = true;
      UMA_ASSERT(table_.put(kept));
    }
  };
  Entry entry{};
  for (VirtualAddress next; table_.ceiling(next, entry); next = entry.span_end()) {
    if (!entry.mapped || entry.backing == Entry::kFile || entry.paged()) continue;
    entry.mapped = false;
    UMA_ASSERT(table_.put(entry));
    if (entry.extent.base != run_end) {
      end_run();
      run_start = entry.extent.base;
    }
    run_end = entry.span_end();
  }
  end_run();
}

// A pool is never native, so no stripe has pins.
void AddressSpace::remove_stripes(const Extent& whole, bool all) {
  Entry entry{};
  for (VirtualAddress next = whole.base;
       table_.ceiling(next, entry) && entry.extent.base < whole.end(); next = entry.span_end()) {
    const bool is_stripe = (entry.extent.shape & Extent::kStriped) != 0;
    if (is_stripe && (all || entry.extent.flags != whole.flags)) remove(entry);
  }
}

void AddressSpace::forget_other_rights(const Extent& whole) {
  if ((whole.shape & Extent::kStriped) == 0) return;
  const Exclusive exclusive(lock_);
  remove_stripes(whole, false);
}

void AddressSpace::remove(const Entry& entry) {
  erase(entry);
  unmap_erased(entry);
}

void AddressSpace::erase(const Entry& entry) {
  table_.erase(entry.extent.base);
  if (entry.mapped) mapped_runs_ -= mappings_added_by(entry);
}

void AddressSpace::unmap_erased(const Entry& entry) {
  if (entry.mapped && entry.paged()) {
    pager_of(entry).revoke(entry);
    close_pages(entry.extent.base, entry.span_end() - entry.extent.base, entry.registered);
  }
  // At the limit on mappings, the middle of one cannot be unmapped until its neighbours are.
  if (entry.mapped && entry.in_node_file() &&
      mprotect((entry.extent.base + hidden_offset).pointer(), entry.extent.span(), PROT_NONE) !=
          0) {
    evict();
  }
  // Remote and paged memory has no pages by now, so it traps even if it cannot be unmapped.
  if (entry.mapped && !unmap(entry.extent.base, entry.extent.span()) && entry.in_node_file()) {
    evict();
    UMA_ASSERT(unmap(entry.extent.base, entry.extent.span()));
  }
  if (mapped_runs_ >= kMaxMappedRuns) evict();
  free_tables_around(entry);
}

// Memory that is being revoked has left the table, but stays in use while it has pins.
void AddressSpace::free_tables_around(const Entry& entry) const {
  const VirtualAddress base = entry.extent.base;
  Entry other{};
  const VirtualAddress begin = table_.floor(base, other) ? other.span_end() : VirtualAddress{};
  const VirtualAddress end =
      table_.ceiling(base, other) ? other.extent.base : VirtualAddress{UINT64_MAX};
  std::atomic_thread_fence(std::memory_order_seq_cst);
  for (const auto& [bases] : pins_.first(pins_used_)) {
    const auto in_gap = [&](uint64_t pinned) {
      return pinned >= begin.value && pinned < end.value;
    };
    if (bases[0] != 0 && (in_gap(bases[0]) || (bases[1] != 0 && in_gap(bases[1])))) return;
  }
  free_page_tables(base, entry.extent.span(), begin, end);
}

void AddressSpace::revoke(const Extent& extent) {
  Entry entry{};
  {
    const Exclusive exclusive(lock_);
    last_revoked_[revocations_.fetch_add(1) % last_revoked_.size()] = {extent.base, extent.end()};
    if ((extent.shape & Extent::kStriped) != 0) return remove_stripes(extent, true);
    if (!table_.floor(extent.base, entry) || entry.extent.base != extent.base ||
        entry.extent.address != extent.address) {
      return;
    }
    if (!entry.in_node_file()) return remove(entry);
    erase(entry);
  }
  // Without the lock, which a pinning thread may need.
  wait_for_pins(extent.base);
  const Exclusive exclusive(lock_);
  // If only this process's reference ended, a first touch may have mapped it again meanwhile.
  if (!has(extent.base)) unmap_erased(entry);
}

bool AddressSpace::has(VirtualAddress base) const {
  Entry entry{};
  return table_.floor(base, entry) && entry.extent.base == base;
}

void AddressSpace::wait_for_pins(VirtualAddress base) const {
  // Either a pin is seen here, or its holder sees that the entry is gone.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  for (const auto& [bases] : pins_.first(pins_used_)) {
    while (bases[0] != 0 && (bases[0] == base.value || bases[1] == base.value) && !has(base))
      usleep(50);
  }
}

void AddressSpace::forget(VirtualAddress base) {
  const Exclusive exclusive(lock_);
  Entry entry{};
  if (table_.floor(base, entry) && entry.extent.base == base && !entry.in_node_file() &&
      entry.aperture == nullptr) {
    remove(entry);
  }
}

bool AddressSpace::is_diverted(VirtualAddress base) const {
  Entry entry{};
  return table_.floor(base, entry) && entry.extent.base == base && entry.diverted;
}

bool AddressSpace::must_divert(const Entry& entry) const {
  const uint64_t first = entry.extent.address.value;
  const uint64_t end = first + round_up(entry.extent.bytes, kPageBytes);
  return entry.in_node_file() &&
         std::ranges::any_of(std::span(diversions_).first(diversion_count_),
                             [&](Diversion each) { return each.first < end && first < each.end; });
}

// At the limit on mappings it makes room, which may also unmap this entry.
void AddressSpace::protect(const Entry& entry, int protection) {
  void* pointer = (entry.extent.base + hidden_offset).pointer();
  if (mprotect(pointer, entry.extent.span(), protection) == 0) return;
  evict();
  if (entry.backing == Entry::kFile) mprotect(pointer, entry.extent.span(), protection);
}

uma_status AddressSpace::divert(FabricAddress address, uint64_t bytes) {
  Entry entry{};
  {
    const Exclusive exclusive(lock_);
    if (diversion_count_ == diversions_.size()) return UMA_ERROR_LIMIT;
    diversions_[diversion_count_++] = {address.value, address.value + bytes};
    for (VirtualAddress next; table_.ceiling(next, entry); next = entry.span_end()) {
      if (entry.diverted || !must_divert(entry)) continue;
      entry.diverted = true;
      UMA_ASSERT(table_.put(entry));
    }
  }
  // Either a pin is seen here, or its holder sees the diversion.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  for (const auto& [bases] : pins_.first(pins_used_)) {
    while (bases[0] != 0 && (is_diverted({bases[0]}) || is_diverted({bases[1]}))) usleep(50);
  }
  const Exclusive exclusive(lock_);
  for (VirtualAddress next; table_.ceiling(next, entry); next = entry.span_end()) {
    if (entry.diverted && entry.mapped) protect(entry, PROT_NONE);
  }
  return UMA_OK;
}

void AddressSpace::end_diversion(FabricAddress address, uint64_t bytes) {
  const Exclusive exclusive(lock_);
  const auto active = std::span(diversions_).first(diversion_count_);
  const auto ended = std::ranges::find(active, Diversion{address.value, address.value + bytes});
  if (ended == active.end()) return;
  *ended = diversions_[--diversion_count_];
  Entry entry{};
  for (VirtualAddress next; table_.ceiling(next, entry); next = entry.span_end()) {
    if (!entry.diverted || must_divert(entry)) continue;
    if (entry.backing == Entry::kFile) {
      protect(entry, entry.writable() ? PROT_READ | PROT_WRITE : PROT_READ);
    } else if (entry.mapped) {
      mapped_runs_ -= mappings_added_by(entry);
      entry.mapped = false;
    }
    entry.diverted = false;
    UMA_ASSERT(table_.put(entry));
    // If this fails, the next touch tries again and reports it.
    if (!entry.mapped) map_entry(entry, -1);
  }
}

void Pin::take(VirtualAddress first, VirtualAddress second) {
  // Each thread keeps to the place that it last found free, so threads do not share a cache line.
  [[gnu::tls_model("initial-exec")]] static constinit thread_local size_t last = 0;
  for (size_t index = last;; index = (index + 1) % space_.pins_.size()) {
    for (size_t used = space_.pins_used_; used <= index;)
      space_.pins_used_.compare_exchange_weak(used, index + 1);
    pinned_ = &space_.pins_[index];
    if (uint64_t none = 0; pinned_->bases[0].compare_exchange_strong(none, first.value)) {
      if (pinned_->bases[1] != second.value) pinned_->bases[1] = second.value;
      last = index;
      return;
    }
    if (index + 1 == space_.pins_.size()) usleep(50);
  }
}

uma_status Pin::hold(const Entry* first, const Entry* second) {
  if (first == nullptr) std::swap(first, second);
  if (first == nullptr) return UMA_OK;
  const VirtualAddress one = first->extent.base;
  const VirtualAddress other = second != nullptr ? second->extent.base : VirtualAddress{};
  for (;;) {
    take(one, other);
    Entry now{};
    bool diverted = false;
    const auto is_there = [&](VirtualAddress base) {
      if (!space_.table_.floor(base, now) || now.extent.base != base) return false;
      diverted = diverted || now.diverted;
      return true;
    };
    const bool has_one = is_there(one);
    if (has_one && (second == nullptr || is_there(other))) {
      came_too_late_ = diverted;
      if (diverted) release();
      return UMA_OK;
    }
    release();
    Entry again{};
    UMA_TRY(space_.find(has_one ? other : one, again));
  }
}

}  // namespace uma::lib
