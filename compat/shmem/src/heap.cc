#include "compat/shmem/src/heap.h"

#include <uma/uma.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/bytes.h"
#include "compat/shmem/src/operations.h"
#include "compat/shmem/src/runtime.h"
#include "compat/shmem/src/settings.h"
#include "compat/shmem/src/unfinished.h"
#include "protocol/check/junk.h"

namespace uma::shmem {
namespace {

constexpr size_t kGranule = 64;
constexpr size_t kSmallestDefaultBytes = kMiB;
// Under --check, a gap follows each block, as long as the block within these bounds. The heap has
// that much more room for them, and blocks get none once it is used up.
constexpr size_t kSmallestGap = 256;
constexpr size_t kLargestGap = 4 * kKiB;
constexpr size_t kRoomForGaps = 4 * kMiB;

// Runs what the library does to a block for its own reasons, and --check is not to see.
template <class Body>
void unlogged(const Call& call, const Body& body) {
  check::Recorder* recorder = uma_recorder();
  if (recorder != nullptr) recorder->role().is_unlogged = true;
  const uma_status status = body();
  if (recorder != nullptr) recorder->role().is_unlogged = false;
  call.check(status);
}

void note(check::Kind kind, const void* start, size_t bytes = 0, unsigned flags = 0) {
  check::Location location;
  if (check::Recorder* recorder = uma_recorder();
      recorder != nullptr && recorder->locate(start, location)) {
    recorder->log({.kind = kind,
                   .flags = flags,
                   .address = reinterpret_cast<uintptr_t>(start),
                   .place = location.place,
                   .bytes = bytes});
  }
}

// Every PE's heap starts at a multiple of this, so an aligned offset is an aligned address in all.
// As much again is taken from the GPU to make that so.
size_t max_alignment(size_t heap_bytes) {
  return std::clamp(std::bit_floor(heap_bytes) / 16, 2 * kMiB, kGiB);
}

// A barrier at which the PEs compare their arguments. If these differed, so would the heaps.
void meet(const Call& call, uint64_t bytes, uint64_t other, const char* other_name) {
  uint64_t bounds[] = {bytes, ~bytes, other, ~other};
  const uma_team world = runtime(call).world;
  call.check(uma_allreduce(world, bounds, bounds, std::size(bounds), UMA_U64, UMA_MAX));
  if (bounds[0] != ~bounds[1]) {
    call.fail("the PEs must all give one size, but give from %zu to %zu bytes", ~bounds[1],
              bounds[0]);
  }
  if (bounds[2] != ~bounds[3]) call.fail("the PEs must all give the same %s", other_name);
  barrier(call);
}

void* allocate_together(const Call& call, size_t bytes, size_t alignment, bool zeroed) {
  Heap& heap = runtime(call).heap;
  if (bytes == 0) return nullptr;
  void* block = heap.take(call, bytes, alignment, zeroed);
  meet(call, bytes, alignment, "alignment");
  return block;
}

}  // namespace

void Heap::open(size_t extra) {
  room_for_gaps_ = is_checked() ? kRoomForGaps : 0;
  extra += room_for_gaps_;
  std::vector<void*> allocations(uma_team_size(world_));
  const std::optional<size_t> wanted = wanted_heap_bytes();
  size_t bytes = round_up(std::max(wanted.value_or(kDefaultHeapBytes), kGranule), kGranule);
  const auto allocate = [&] {
    return uma_alloc_all(world_, bytes + extra + max_alignment(bytes + extra), UMA_DIRECT,
                         allocations.data());
  };
  uma_status status = allocate();
  while (status == UMA_ERROR_OUT_OF_MEMORY && !wanted && bytes > kSmallestDefaultBytes) {
    bytes /= 2;
    status = allocate();
  }
  require(status, "no room for a symmetric heap of " + std::to_string(bytes) + " bytes (" +
                      kDialect.constants + "_SYMMETRIC_SIZE)");
  allocations_ = std::move(allocations);
  bytes += extra;
  void* own = allocations_[uma_team_rank(world_)];
  uma_set_name(own, "symmetric heap");

  const auto base = reinterpret_cast<uintptr_t>(own);
  own_ = {round_up(base, max_alignment(bytes)), bytes};
  free_ = RangeAllocator(bytes);
  note(check::Kind::kHeap, reinterpret_cast<void*>(own_.begin), bytes);
  const size_t skipped = own_.begin - base;
  std::vector<size_t> all_skipped(allocations_.size());
  require(uma_allgather(world_, all_skipped.data(), &skipped, sizeof skipped));
  for (size_t pe = 0; pe < allocations_.size(); ++pe) {
    starts_.push_back(static_cast<std::byte*>(allocations_[pe]) + all_skipped[pe]);
  }
}

Heap::~Heap() {
  if (!allocations_.empty()) uma_free_all(world_, allocations_.data());
}

void* Heap::take(const Call& call, size_t bytes, size_t alignment, bool zeroed) {
  if (const size_t most = max_alignment(own_.bytes); alignment > most) {
    if (runtime(call).own == 0) {
      call.say("this heap aligns to at most %zu bytes; raise %s_SYMMETRIC_SIZE", most,
               kDialect.constants);
    }
    return nullptr;
  }
  if (bytes > own_.bytes) return refuse(call, bytes);
  size_t gap = std::clamp(round_up(bytes, kGranule), kSmallestGap, kLargestGap);
  if (gap > room_for_gaps_) gap = 0;
  const size_t size = round_up(bytes, kGranule) + gap;
  const size_t slack = std::max(alignment, kGranule) - kGranule;
  const std::optional<uint64_t> start = free_.take(size + slack);
  if (!start) return refuse(call, bytes);
  const size_t offset = round_up(*start, alignment);
  if (offset > *start) free_.give_back(*start, offset - *start);
  if (offset < *start + slack) free_.give_back(offset + size, *start + slack - offset);

  const size_t used = std::clamp(untouched_from_, offset, offset + size) - offset;
  std::byte* block = enter(offset, {size, gap});
  room_for_gaps_ -= gap;
  const bool has_junk = !zeroed && is_strict();
  note(check::Kind::kCarve, block, bytes, has_junk ? check::kUndefined : 0U);
  if (zeroed) unlogged(call, [&] { return uma_memset(block, 0, used); });
  if (has_junk)
    unlogged(call, [&] {
      return uma_memset(block, check::kJunk, std::min<uint64_t>(bytes, check::kMaxJunkBytes));
    });
  return block;
}

void* Heap::resize(const Call& call, void* block, size_t bytes) {
  const auto old = find_block(call, block);
  const size_t offset = old->first;
  const size_t old_size = old->second.size;
  const size_t gap = old->second.gap;
  if (bytes > own_.bytes) return refuse(call, bytes);
  const size_t size = round_up(bytes, kGranule) + gap;
  if (size <= old_size) {
    if (size < old_size) free_.give_back(offset + size, old_size - size);
    old->second.size = size;
    note(check::Kind::kUncarve, block);
    note(check::Kind::kCarve, block, bytes);
    return block;
  }
  std::optional<uint64_t> start = free_.take(size);
  if (start) {
    free_.give_back(offset, old_size);
  } else {
    // It may fit together with its own room. If not, the block has to stay as it is.
    RangeAllocator trial = free_;
    trial.give_back(offset, old_size);
    start = trial.take(size);
    if (!start) return refuse(call, bytes);
    free_ = std::move(trial);
  }
  blocks_.erase(old);
  std::byte* moved = enter(*start, {size, gap});
  note(check::Kind::kUncarve, block);
  note(check::Kind::kCarve, moved, bytes);
  if (moved != block) unlogged(call, [&] { return uma_copy(moved, block, old_size - gap); });
  return moved;
}

void Heap::give_back(const Call& call, void* block) {
  const auto entry = find_block(call, block);
  free_.give_back(entry->first, entry->second.size);
  room_for_gaps_ += entry->second.gap;
  blocks_.erase(entry);
}

Heap::Blocks::iterator Heap::find_block(const Call& call, const void* block) {
  const auto entry = blocks_.find(offset_of(block));
  if (entry != blocks_.end()) return entry;
  call.fail("%p is not a block of the symmetric heap, or has been freed", block);
}

std::byte* Heap::enter(size_t offset, Block block) {
  blocks_[offset] = block;
  untouched_from_ = std::max(untouched_from_, offset + block.size);
  return reinterpret_cast<std::byte*>(own_.begin + offset);
}

// Many programs use the null pointer, so the reason is given once even though nobody asks.
void* Heap::refuse(const Call& call, size_t bytes) {
  if (runtime(call).own != 0 || (std::exchange(has_refused_, true) && !is_debugging()))
    return nullptr;
  size_t used = 0;
  for (const auto& [offset, block] : blocks_) used += block.size;
  call.say("no room for %zu bytes: the heap has %zu, with %zu in use; raise %s_SYMMETRIC_SIZE",
           bytes, own_.bytes, used, kDialect.constants);
  return nullptr;
}

// Any block can take atomics and signals from anywhere, so hints change nothing.
void* allocate(const Call& call, size_t bytes, long /*hints*/) {
  return allocate_together(call, bytes, kGranule, false);
}

void* allocate_zeroed(const Call& call, size_t count, size_t size, size_t alignment) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes)) bytes = SIZE_MAX;
  return allocate_together(call, bytes, alignment, true);
}

void* allocate_aligned(const Call& call, size_t alignment, size_t bytes) {
  if (std::has_single_bit(alignment)) return allocate_together(call, bytes, alignment, false);
  if (runtime(call).own == 0) call.say("the alignment %zu is not a power of two", alignment);
  return nullptr;
}

void* reallocate(const Call& call, void* block, size_t bytes) {
  if (block == nullptr) return allocate(call, bytes);
  if (bytes == 0) {
    release(call, block);
    return nullptr;
  }
  Heap& heap = runtime(call).heap;
  meet(call, bytes, heap.range().holds(block, 1) ? heap.offset_of(block) : SIZE_MAX, "block");
  void* resized = heap.resize(call, block, bytes);
  barrier(call);
  return resized;
}

void release(const Call& call, void* block) {
  if (block == nullptr || is_leaving()) return;
  Heap& heap = runtime(call).heap;
  heap.give_back(call, block);
  meet(call, 0, heap.offset_of(block), "block");
  // Until then, the others may use it.
  note(check::Kind::kUncarve, block);
}

}  // namespace uma::shmem
