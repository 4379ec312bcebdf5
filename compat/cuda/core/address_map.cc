#include "compat/cuda/core/address_map.h"

#include <uma/interop.h>
#include <uma/memory.h>

#include <cinttypes>
#include <mutex>

#include "base/arch/page.h"

namespace uma::cuda::api {
namespace {

// An address this near to a range is taken to be an overrun of it.
constexpr uint64_t kNearBytes = uint64_t{1} << 20;

}  // namespace

uint64_t Range::reach() const {
  const bool has_own_pages = kind != kRegistered && kind != kExposed && backing != nullptr;
  return has_own_pages ? (begin + bytes + kPageBytes - 1) & ~(kPageBytes - 1) : begin + bytes;
}

std::string Range::name() const {
  return text("the %" PRIu64 " bytes %s at %#" PRIx64, bytes, origin.c_str(), begin);
}

RangePointer AddressMap::try_add(Range range) {
  const auto added = std::make_shared<Range>(std::move(range));
  const std::lock_guard lock(mutex_);
  const auto next = ranges_.lower_bound(added->begin);
  if (next != ranges_.end() && next->first < added->reach()) return nullptr;
  if (next != ranges_.begin() && std::prev(next)->second->reach() > added->begin) return nullptr;
  added->id = next_id_++;
  ranges_.emplace_hint(next, added->begin, added);
  return added;
}

RangePointer AddressMap::add(Range range) {
  const std::string name = range.name();
  RangePointer added = try_add(std::move(range));
  if (!added) fail(cudaErrorInvalidValue, "%s overlap memory that CUDA has", name.c_str());
  return added;
}

bool AddressMap::remove(const RangePointer& range) {
  Freed freed{range->begin, range->bytes, range->name()};
  const std::lock_guard lock(mutex_);
  const auto entry = ranges_.find(range->begin);
  if (entry == ranges_.end() || entry->second != range) return false;
  ranges_.erase(entry);
  touch();
  freed_.push_front(std::move(freed));
  if (freed_.size() > kRemembered) freed_.pop_back();
  return true;
}

void AddressMap::remove_all_of(uint64_t context_id) {
  for (const RangePointer& range : find_all(0, UINT64_MAX)) {
    if (range->context_id == context_id) remove(range);
  }
}

RangePointer AddressMap::find(uint64_t address) const {
  const std::shared_lock lock(mutex_);
  const auto next = ranges_.upper_bound(address);
  if (next == ranges_.begin() || address >= std::prev(next)->second->reach()) return nullptr;
  return std::prev(next)->second;
}

std::vector<RangePointer> AddressMap::find_all(uint64_t begin, uint64_t bytes) const {
  std::vector<RangePointer> found;
  const std::shared_lock lock(mutex_);
  auto entry = ranges_.upper_bound(begin);
  if (entry != ranges_.begin() && std::prev(entry)->second->reach() > begin) --entry;
  for (; entry != ranges_.end() && (entry->first < begin || entry->first - begin < bytes); ++entry)
    found.push_back(entry->second);
  return found;
}

std::string AddressMap::describe_gap(uint64_t address) const {
  // An allocation has one address in all processes, so a peer's pointer may be near one of ours.
  uma_pointer_info other{sizeof other};
  const bool is_allocated = uma_is_fabric(pointer_to(address)) != 0 &&
                            uma_pointer_query(pointer_to(address), &other) == UMA_OK &&
                            other.node >= 0;
  std::string place = describe_neighbours(address);
  if (!is_allocated || find(address_of(other.base))) return place;
  return place +
         text("; node %d has other memory there, which takes an IPC or fabric handle", other.node);
}

std::string AddressMap::describe_neighbours(uint64_t address) const {
  if (address < kPageBytes) return "it is a null pointer, or just after one";
  const std::shared_lock lock(mutex_);
  for (const Freed& freed : freed_) {
    if (address - freed.begin < freed.bytes) return "it was in " + freed.name + ", which are gone";
  }
  const auto next = ranges_.upper_bound(address);
  const Range* below = next != ranges_.begin() ? std::prev(next)->second.get() : nullptr;
  const uint64_t past = below != nullptr ? address - below->begin - below->bytes : UINT64_MAX;
  const uint64_t before = next != ranges_.end() ? next->first - address : UINT64_MAX;
  const bool is_fabric = uma_is_fabric(pointer_to(address)) != 0;
  // Overruns are far more common, and a guard page is all that lies between two allocations.
  const uint64_t near = is_fabric ? kNearBytes : kPageBytes;
  if (before < near && (before <= 256 || past >= near))
    return text("it is %" PRIu64 " bytes before %s", before, next->second->name().c_str());
  if (past < near)
    return text("it is %" PRIu64 " bytes past the end of %s", past, below->name().c_str());
  if (is_fabric) return "it is in no allocation or mapping of this process";
  return "it is in no allocation; host memory must come from cudaMallocHost, cudaMallocManaged or "
         "cudaHostRegister";
}

AddressMap& address_map() {
  static auto& map = *new AddressMap;
  return map;
}

}  // namespace uma::cuda::api
