// What a worker's warps have read from global memory by volatile and atomic accesses.
#pragma once

#include <unordered_set>
#include <vector>

#include "ptx/warp/poll.h"

namespace uma::ptx {

struct Warp;

class Readings {
 public:
  // Beyond this many, every further one is news.
  static constexpr size_t kMaxKept = 16384;

  struct Entry {
    const Warp* warp;
    Poll::Reading reading;
  };

  // `digest` covers all lanes' values.
  void add(const Warp& warp, const Poll::Reading& reading, uint64_t digest);
  void clear() { *this = {}; }

  // Each that differs from those before it.
  const std::vector<Entry>& entries() const { return entries_; }
  size_t news() const { return news_; }
  // Since the last that was news.
  size_t repeats() const { return repeats_; }

 private:
  std::unordered_set<uint64_t> signatures_;
  std::vector<Entry> entries_;
  size_t news_ = 0;
  size_t repeats_ = 0;
};

}  // namespace uma::ptx
