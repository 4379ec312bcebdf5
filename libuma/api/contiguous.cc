// The calls of <uma/ranges.h>. Each rank's pages are an allocation of its own, and only the last
// has a guard page.
#include <uma/ranges.h>

#include <map>

#include "libuma/api/symmetric.h"
#include "libuma/collective/rounds.h"
#include "libuma/device/allocation.h"
#include "libuma/device/strict.h"
#include "libuma/support/arguments.h"

using namespace uma;
using namespace uma::lib;
using program::Extent;

namespace {

// In a Wish's flags, so that a rank that is in uma_alloc_all is seen to disagree.
constexpr uint32_t kContiguous = 0x8000'0000;

// The parts of each range that this process has helped to make, by its first address.
class Ranges : public Feature {
 public:
  explicit Ranges(Process& /*process*/) {}

  void add(VirtualAddress base, std::vector<Extent> parts) {
    const std::lock_guard lock(mutex_);
    parts_[base] = std::move(parts);
  }
  std::vector<Span> spans(VirtualAddress base) {
    const std::lock_guard lock(mutex_);
    std::vector<Span> found;
    if (const auto entry = parts_.find(base); entry != parts_.end()) {
      for (const Extent& part : entry->second) found.push_back({part.base, part.bytes});
    }
    return found;
  }
  // Empty unless there is such a range, with that many parts.
  std::vector<Extent> take(VirtualAddress base, size_t ranks) {
    const std::lock_guard lock(mutex_);
    const auto entry = parts_.find(base);
    if (entry == parts_.end() || entry->second.size() != ranks) return {};
    return std::move(parts_.extract(entry).mapped());
  }

 private:
  std::mutex mutex_;
  std::map<VirtualAddress, std::vector<Extent>> parts_;
};

// Rank r has the bytes from starts[r] to starts[r + 1]. The lowest rank wins a tie.
std::vector<Extent> deal_pages(VirtualAddress base, std::span<const uint64_t> starts,
                               unsigned flags) {
  std::vector<Extent> parts(starts.size() - 1, Extent{.flags = flags, .shape = Extent::kJoined});
  const uint64_t total = starts.back();
  size_t first = 0;
  size_t owner = 0;
  for (uint64_t page = 0, bytes = 0; page < total; page += bytes) {
    while (starts[first + 1] <= page) ++first;
    owner = first;
    const auto share = [&](size_t rank) {
      return std::min(starts[rank + 1], page + kPageBytes) - std::max(starts[rank], page);
    };
    for (size_t rank = first + 1; rank < parts.size() && starts[rank] < page + kPageBytes; ++rank) {
      if (share(rank) > share(owner)) owner = rank;
    }
    // All the pages that the first rank fills, or else this one.
    bytes = std::max<uint64_t>(round_down(starts[first + 1] - page, kPageBytes), kPageBytes);
    if (parts[owner].bytes == 0) parts[owner].base = base + page;
    parts[owner].bytes += std::min(bytes, total - page);
  }
  parts[owner].shape = 0;
  return parts;
}

uma_status lay_out(std::span<const Wish> wishes, std::vector<uint64_t>& starts) {
  starts = {0};
  for (size_t rank = 0; rank < wishes.size(); ++rank) {
    const uint32_t flags = wishes[rank].flags;
    if ((flags & kContiguous) == 0) {
      return fail(UMA_ERROR_MISMATCH, "rank %zu is in uma_alloc_all, not uma_alloc_contiguous",
                  rank);
    }
    if (flags != wishes[0].flags) {
      return fail(UMA_ERROR_MISMATCH,
                  "in uma_alloc_contiguous, rank 0 gives flags %#x, but rank %zu gives %#x",
                  wishes[0].flags & ~kContiguous, rank, flags & ~kContiguous);
    }
    starts.push_back(starts.back() + wishes[rank].bytes);
  }
  return UMA_OK;
}

}  // namespace

uma_status uma_alloc_contiguous(uma_team team, size_t bytes, unsigned flags, void** ptrs) {
  constexpr const char* kCall = "uma_alloc_contiguous";
  return with_process([&](Process& process) {
    UMA_TRY(require_team(team));
    Wish own{ptrs != nullptr ? check_allocation(std::max<size_t>(bytes, 1), flags)
                             : fail(UMA_ERROR_INVALID_ARGUMENT, "ptrs is null"),
             flags | kContiguous, bytes};
    std::vector<Wish> wishes;
    std::vector<uint64_t> starts;
    UMA_TRY(exchange_wishes(kCall, team, own, wishes));
    UMA_TRY(lay_out(wishes, starts));
    std::fill_n(ptrs, wishes.size(), nullptr);
    if (starts.back() == 0) return UMA_OK;

    Reservation reservation(process.space());
    if (uma_team_rank(team) == 0)
      own.status = reservation.make(program::span_of(starts.back()), own.base);
    UMA_TRY(exchange_wishes(kCall, team, own, wishes));
    const VirtualAddress base = wishes[0].base;
    std::vector<Extent> parts =
        deal_pages(base, starts, process.feature<Strict>().allocation_flags(flags));
    UMA_TRY(allocate_parts(kCall, process, team, parts));
    process.feature<Ranges>().add(base, std::move(parts));
    for (size_t rank = 0; rank < wishes.size(); ++rank)
      ptrs[rank] = (base + starts[rank]).pointer();
    return UMA_OK;
  });
}

uma_status uma_free_contiguous(uma_team team, void** ptrs) {
  if (ptrs == nullptr) return fail(UMA_ERROR_INVALID_ARGUMENT, "ptrs is null");
  bool kept = false;
  // What fails here fails again below, where the other ranks are not left waiting.
  with_process([&](Process& process) {
    UMA_TRY(require_team(team));
    const std::vector<Span> parts = process.feature<Ranges>().spans(VirtualAddress::of(ptrs[0]));
    kept = !parts.empty() && keep_parts_for_work(process, parts, uma_team_rank(team));
    return UMA_OK;
  });
  return free_together(__func__, team, Collective::kFreeAll, [&](const Team& self) {
    if (ptrs[0] == nullptr) return UMA_OK;
    Process& process = *Process::current();
    const std::vector<Extent> parts =
        process.feature<Ranges>().take(VirtualAddress::of(ptrs[0]), self.size());
    if (parts.empty()) {
      return fail(UMA_ERROR_NOT_OWNED,
                  "%p is not from this team's uma_alloc_contiguous, or was freed already", ptrs[0]);
    }
    for (size_t rank = 0; rank < parts.size(); ++rank) {
      if (!kept && rank != self.rank && parts[rank].bytes != 0)
        process.space().forget(parts[rank].base);
    }
    return uma_free(parts[self.rank].base.pointer());
  });
}
