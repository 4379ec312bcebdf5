#include "libuma/pagers/cache_blocks.h"

#include <algorithm>
#include <functional>

#include "base/failure.h"
#include "libuma/support/error.h"
#include "libuma/support/mapped_resource.h"
#include "libuma/support/plain.h"
#include "libuma/window/pages.h"

namespace uma::lib {
namespace {

// Twins' memory is kept for the next ones, up to this much.
constexpr size_t kKeptTwinBytes = 64 * kMiB;

// Never written, so it takes neither memory nor room in the library's file.
constinit std::array<std::byte, kMaxBlockBytes> zeros{};

const std::byte* contents(VirtualAddress address) {
  return static_cast<const std::byte*>(address.pointer());
}

template <class Body>
uma_status unless_out_of_memory(Body body) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return fail(UMA_ERROR_OUT_OF_MEMORY, "this process has no memory or mapping left to cache it");
  }
}

}  // namespace

CacheBlocks::CacheBlocks(WriteBack& write_back, Listener& listener, size_t limit_bytes)
    : write_back_(write_back),
      listener_(listener),
      limit_bytes_(limit_bytes),
      node_memory_(mapped_resource()),
      twin_memory_({.max_blocks_per_chunk = 256, .largest_required_pool_block = kMaxBlockBytes},
                   mapped_resource()) {}

void CacheBlocks::set_limit(size_t bytes) {
  limit_bytes_ = bytes;
  make_room(0);
}

CacheBlocks::Table::const_iterator CacheBlocks::first_ending_after(VirtualAddress address) const {
  const auto above = table_.upper_bound(address);
  if (above == table_.begin()) return above;
  const auto below = std::prev(above);
  return below->first + below->second.bytes > address ? below : above;
}

bool CacheBlocks::any_in(AddressRange range) const {
  const auto block = first_ending_after(range.begin);
  return block != table_.end() && block->first < range.end;
}

AddressRange CacheBlocks::gap_around(VirtualAddress page, AddressRange range) const {
  auto block = table_.upper_bound(page);
  if (block != table_.end()) range.end = std::min(range.end, block->first);
  if (block == table_.begin()) return range;
  --block;
  range.begin = std::max(range.begin, block->first + block->second.bytes);
  return range;
}

size_t CacheBlocks::run_below(VirtualAddress address, size_t most) const {
  VirtualAddress start = address;
  for (auto block = table_.lower_bound(address); block != table_.begin() && address - start < most;
       start = block->first) {
    --block;
    if (block->first + block->second.bytes != start) break;
  }
  return address - start;
}

size_t CacheBlocks::run_from(VirtualAddress address, size_t most) const {
  size_t run = 0;
  for (auto block = table_.find(address);
       block != table_.end() && block->first == address + run && run < most; ++block) {
    run += block->second.bytes;
  }
  return run;
}

uma_status CacheBlocks::add(const program::Extent& extent, VirtualAddress address, Bytes data,
                            bool writable) {
  const auto attempt = [&] { return try_add(extent, address, data, writable); };
  if (unless_out_of_memory(attempt) == UMA_OK) return UMA_OK;
  drop(kEverything);
  return unless_out_of_memory(attempt);
}

// What can throw comes before the pages change.
uma_status CacheBlocks::try_add(const program::Extent& extent, VirtualAddress address, Bytes data,
                                bool writable) {
  make_room(writable ? 2 * data.size() : data.size());
  Ages age({address}, &node_memory_);
  Table one(&node_memory_);
  one[address] = {data.size(), extent.address + (address - extent.base), extent.key, age.begin()};
  if (writable) save_twin(address, data);
  const uma_status status = fill_pages(address, data.data(), data.size(),
                                       writable ? Protection::kWrite : Protection::kRead);
  if (status != UMA_OK) {
    if (writable) forget_twin(address, data.size());
    return status;
  }
  table_.merge(one);
  ages_.splice(ages_.end(), age);
  block_bytes_ += data.size();
  return UMA_OK;
}

// A block with a twin may have been protected along with a neighbour.
void CacheBlocks::make_writable(VirtualAddress address) {
  const auto block = first_ending_after(address);
  const VirtualAddress start = block->first;
  const size_t bytes = block->second.bytes;
  const uma_status status = unless_out_of_memory([&] {
    if (!twins_.contains(start)) save_twin(start, {contents(start), bytes});
    return protect_pages(start, bytes, Protection::kWrite);
  });
  if (status != UMA_OK) return drop(kEverything);
  ages_.splice(ages_.end(), ages_, block->second.age);
  make_room(0);
}

void CacheBlocks::save_twin(VirtualAddress address, Bytes data) {
  std::byte* twin = nullptr;
  const auto* words = reinterpret_cast<const uint64_t*>(data.data());
  if (std::any_of(words, words + data.size() / sizeof *words, std::identity{})) {
    twin = static_cast<std::byte*>(twin_memory_.allocate(data.size()));
    plain_move(twin, data.data(), data.size());
  }
  twins_[address] = twin;
  most_dirty_bytes_ = std::max(most_dirty_bytes_, dirty_bytes_ += data.size());
}

void CacheBlocks::forget_twin(VirtualAddress address, size_t bytes) {
  if (std::byte* twin = twins_.extract(address).mapped()) twin_memory_.deallocate(twin, bytes);
  dirty_bytes_ -= bytes;
  if (twins_.empty() && most_dirty_bytes_ > kKeptTwinBytes) {
    twin_memory_.release();
    most_dirty_bytes_ = 0;
  }
}

// A store that comes after the protection faults, and waits for the cache's lock.
void CacheBlocks::clean(Table::const_iterator block) {
  const auto& [address, facts] = *block;
  const auto twin = twins_.find(address);
  if (twin == twins_.end()) return;
  if (const uma_status status = protect_pages(address, facts.bytes, Protection::kRead);
      status != UMA_OK) {
    write_back_.note_failure(status);
  }
  const std::byte* before = twin->second != nullptr ? twin->second : zeros.data();
  listener_.on_cleaned({address, address + facts.bytes});
  write_back_.add(facts.home, facts.key, contents(address), before, facts.bytes);
  forget_twin(address, facts.bytes);
}

void CacheBlocks::clean(AddressRange range) {
  const auto first = first_ending_after(range.begin);
  if (first == table_.end()) return;
  for (auto twin = twins_.lower_bound(first->first);
       twin != twins_.end() && twin->first < range.end;) {
    clean(table_.find((twin++)->first));
  }
}

void CacheBlocks::write_back(AddressRange range) {
  clean(range);
  make_room(0);
}

// Cleans and forgets this block and those that follow it without a gap before `end`, moves past
// them, and returns their end. Their pages stay.
VirtualAddress CacheBlocks::forget_run(Table::const_iterator& block, VirtualAddress end) {
  VirtualAddress next = block->first;
  do {
    clean(block);
    next = next + block->second.bytes;
    block_bytes_ -= block->second.bytes;
    ages_.erase(block->second.age);
    block = table_.erase(block);
  } while (block != table_.end() && block->first == next && block->first < end);
  return next;
}

void CacheBlocks::drop_run(Table::const_iterator& block, VirtualAddress end) {
  const VirtualAddress start = block->first;
  VirtualAddress stop = forget_run(block, end);
  if (drop_pages(start, stop - start)) return;
  // No mapping can be split, so the neighbours go too.
  const VirtualAddress first{start.value - run_below(start, SIZE_MAX)};
  if (Table::const_iterator below = table_.find(first); below != table_.end())
    forget_run(below, start);
  if (block != table_.end() && block->first == stop) stop = forget_run(block, kEverything.end);
  const bool dropped = drop_pages(first, stop - first);
  UMA_ASSERT(dropped);
}

void CacheBlocks::drop(AddressRange range) {
  for (auto block = first_ending_after(range.begin);
       block != table_.end() && block->first < range.end;) {
    drop_run(block, range.end);
  }
  make_room(0);
}

void CacheBlocks::make_room(size_t bytes) {
  while (!ages_.empty() && (used_bytes() + bytes > limit_bytes_ || pages_are_crowded())) {
    Table::const_iterator oldest = table_.find(ages_.front());
    drop_run(oldest, oldest->first);
  }
}

}  // namespace uma::lib
