// Joins the accesses of many warps into runs of adjacent addresses.
#pragma once

#include <uma/queue.h>

#include <span>
#include <vector>

namespace uma::cuda {

class Combiner {
 public:
  bool empty() const { return accesses_.empty(); }
  size_t count() const { return accesses_.size(); }
  size_t bytes() const { return bytes_; }

  void add_store(uint64_t address, std::span<const std::byte> data);
  void add_load(uint64_t address, std::span<std::byte> result);

  // In order of address, with buffers that last until clear(). Those of stores hold the latest
  // value of each byte. A run of loads may take in gaps of up to `gap` bytes.
  std::span<const uma_piece> join(size_t gap = 0);
  // Once the runs' buffers have been filled: gives each load its bytes.
  void deal_out() const;
  void clear();

 private:
  struct Access {
    uint64_t address;
    size_t bytes;
    std::byte* result;  // null for a store
    size_t joined = 0;  // its offset among the runs' bytes
  };

  void add(const Access& access);

  std::vector<Access> accesses_;
  size_t bytes_ = 0;
  bool is_sorted_ = true;  // and none overlaps another, so the stores' data is already in place
  std::vector<std::byte> data_;
  std::vector<std::byte> joined_;
  std::vector<Access*> order_;
  std::vector<uma_piece> runs_;
};

}  // namespace uma::cuda
