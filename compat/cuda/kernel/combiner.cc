#include "compat/cuda/kernel/combiner.h"

#include <algorithm>
#include <cstring>

namespace uma::cuda {

void Combiner::add(const Access& access) {
  const uint64_t end = empty() ? 0 : accesses_.back().address + accesses_.back().bytes;
  is_sorted_ = is_sorted_ && access.address >= end;
  bytes_ += access.bytes;
  if (access.result == nullptr && !empty() && access.address == end) {
    accesses_.back().bytes += access.bytes;
  } else {
    accesses_.push_back(access);
  }
}

void Combiner::add_store(uint64_t address, std::span<const std::byte> data) {
  data_.insert(data_.end(), data.begin(), data.end());
  add({address, data.size(), nullptr});
}

void Combiner::add_load(uint64_t address, std::span<std::byte> result) {
  add({address, result.size(), result.data()});
}

std::span<const uma_piece> Combiner::join(size_t gap) {
  for (Access& access : accesses_) order_.push_back(&access);
  if (!is_sorted_) std::ranges::sort(order_, {}, &Access::address);
  const bool is_in_place = is_sorted_ && !data_.empty();
  if (!is_in_place) joined_.resize(std::max(joined_.size(), bytes_ + gap * count()));
  std::byte* buffer = is_in_place ? data_.data() : joined_.data();
  uint64_t begin = 0;
  size_t offset = 0;
  for (Access* access : order_) {
    if (runs_.empty() || access->address > begin + runs_.back().bytes + gap) {
      offset += runs_.empty() ? 0 : runs_.back().bytes;
      begin = access->address;
      runs_.push_back({reinterpret_cast<void*>(begin), buffer + offset, 0});
    }
    access->joined = offset + (access->address - begin);
    runs_.back().bytes = std::max(runs_.back().bytes, access->address + access->bytes - begin);
  }
  if (is_in_place || data_.empty()) return runs_;
  const std::byte* data = data_.data();
  for (const Access& store : accesses_) {
    std::memcpy(buffer + store.joined, data, store.bytes);
    data += store.bytes;
  }
  return runs_;
}

void Combiner::deal_out() const {
  for (const Access& load : accesses_) std::memcpy(load.result, &joined_[load.joined], load.bytes);
}

void Combiner::clear() {
  accesses_.clear();
  data_.clear();
  order_.clear();
  runs_.clear();
  bytes_ = 0;
  is_sorted_ = true;
}

}  // namespace uma::cuda
