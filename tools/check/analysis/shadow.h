// The accesses to each byte that a later one could still race with, kept by ranges.
#pragma once

#include <functional>
#include <map>

#include "tools/check/analysis/message.h"

namespace uma::check {

// Bytes within one page that have the same history.
struct Cell {
  bool has_history_of(const Cell& other) const {
    return was_written == other.was_written && is_flag == other.is_flag &&
           is_reused == other.is_reused && message == other.message && accesses == other.accesses;
  }

  uint16_t begin = 0;
  uint16_t end = 0;
  bool was_written = false;
  bool is_flag = false;    // host code has polled it, or used an atomic on it
  bool is_reused = false;  // its last write replaced one by the same line
  MessagePtr message;      // of the last write, if that could be a flag's
  boost::container::small_vector<Access, 2> accesses;  // oldest first
};

class Shadow {
 public:
  // Calls visit(cell, place) for cells that cover exactly that range, which must not wrap.
  template <class Visit>
  void update(uint64_t begin, uint64_t end, const Visit& visit) {
    while (begin < end) {
      const uint64_t base = begin - begin % kPageBytes;
      const uint64_t stop = std::min(end - base, kPageBytes);
      Page& page = page_at(base);
      const auto [first, last] = cover(page, begin - base, stop);
      for (size_t index = first; index < last; ++index)
        visit(page[index], base + page[index].begin);
      if (last - first > 1) coalesce(page, first, last);
      begin = base + stop;
    }
  }

  // Gives each warp of the range's striped accesses a cell of its own.
  void unstripe(uint64_t begin, uint64_t end);

  // Calls visit(cell, place) for what is known of the range, and forgets it.
  using Visitor = std::function<void(const Cell&, uint64_t)>;
  void erase(uint64_t begin, uint64_t end, const Visitor& visit = nullptr);

 private:
  // A cell is inserted by moving those after it, so scattered accesses want small pages.
  static constexpr uint64_t kPageBytes = 1024;
  static constexpr uint64_t kChunkBytes = 256 * kPageBytes;
  using Page = std::vector<Cell>;  // in order; bytes that nobody has touched have none
  using Chunk = std::array<Page, kChunkBytes / kPageBytes>;

  Page& page_at(uint64_t place);
  static std::pair<size_t, size_t> cover(Page& page, uint64_t begin, uint64_t end);
  static void coalesce(Page& page, size_t first, size_t last);

  std::map<uint64_t, Chunk> chunks_;
  std::array<std::pair<uint64_t, Chunk*>, 4> recent_{};
  size_t next_recent_ = 0;
};

}  // namespace uma::check
