#include "tools/check/analysis/shadow.h"

#include <algorithm>

namespace uma::check {

Shadow::Page& Shadow::page_at(uint64_t place) {
  const uint64_t base = place - place % kChunkBytes;
  const size_t index = place % kChunkBytes / kPageBytes;
  for (const auto& [known, chunk] : recent_) {
    if (known == base && chunk != nullptr) return (*chunk)[index];
  }
  Chunk& chunk = chunks_[base];
  recent_[next_recent_++ % recent_.size()] = {base, &chunk};
  return chunk[index];
}

std::pair<size_t, size_t> Shadow::cover(Page& page, uint64_t begin, uint64_t end) {
  const auto insert = [&](size_t index, Cell cell) {
    page.insert(page.begin() + static_cast<ptrdiff_t>(index), std::move(cell));
  };
  const auto split = [&](size_t index, uint64_t at) {
    insert(index, page[index]);
    page[index].end = page[index + 1].begin = static_cast<uint16_t>(at);
  };
  size_t first = std::ranges::upper_bound(page, begin, {}, &Cell::end) - page.begin();
  if (first < page.size() && page[first].begin < begin) split(first++, begin);
  size_t index = first;
  for (uint64_t at = begin; at < end; at = page[index++].end) {
    const uint64_t next = index < page.size() ? page[index].begin : end;
    if (next > at) {
      insert(index, {static_cast<uint16_t>(at), static_cast<uint16_t>(std::min(next, end))});
    } else if (page[index].end > end) {
      split(index, end);
    }
  }
  return {first, index};
}

void Shadow::coalesce(Page& page, size_t first, size_t last) {
  size_t kept = first;
  for (size_t index = first + 1; index < last; ++index) {
    if (page[kept].has_history_of(page[index])) {
      page[kept].end = page[index].end;
    } else if (++kept != index) {
      page[kept] = std::move(page[index]);
    }
  }
  page.erase(page.begin() + static_cast<ptrdiff_t>(kept + 1),
             page.begin() + static_cast<ptrdiff_t>(last));
}

void Shadow::unstripe(uint64_t begin, uint64_t end) {
  uint64_t step = kPageBytes;
  update(begin, end, [&](const Cell& cell, uint64_t /*place*/) {
    for (const Access& access : cell.accesses) {
      if (access.is_striped) step = std::min<uint64_t>(step, access.tag);
    }
  });
  for (uint64_t next = 0; begin < end; begin = next) {
    next = std::min(end, begin - begin % step + step);
    update(begin, next, [](Cell& cell, uint64_t place) {
      for (Access& access : cell.accesses) {
        if (access.is_striped) access = access.stripe_at(place);
      }
    });
  }
}

void Shadow::erase(uint64_t begin, uint64_t end, const Visitor& visit) {
  recent_ = {};
  auto chunk = chunks_.lower_bound(begin - begin % kChunkBytes);
  while (chunk != chunks_.end() && chunk->first < end) {
    uint64_t base = chunk->first;
    for (Page& page : chunk->second) {
      if (!page.empty() && base < end && (base >= begin || begin - base < kPageBytes)) {
        const auto [first, last] =
            cover(page, std::max(begin, base) - base, std::min(end - base, kPageBytes));
        for (size_t index = first; visit && index < last; ++index) {
          visit(page[index], base + page[index].begin);
        }
        page.erase(page.begin() + static_cast<ptrdiff_t>(first),
                   page.begin() + static_cast<ptrdiff_t>(last));
        if (page.empty()) page = Page();
      }
      base += kPageBytes;
    }
    const bool is_empty = std::ranges::all_of(chunk->second, &Page::empty);
    chunk = is_empty ? chunks_.erase(chunk) : std::next(chunk);
  }
}

}  // namespace uma::check
