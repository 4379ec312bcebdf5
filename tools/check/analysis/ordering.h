// Whether an earlier access is over, by what somebody knows.
#pragma once

#include <algorithm>

#include "protocol/fabric/address.h"
#include "tools/check/analysis/shadow.h"

namespace uma::check {

// The group of Stage::kLanded.
inline uint32_t gpu_group_of(uint64_t place) { return FabricAddress{place}.port().value + 1; }

inline constexpr uint32_t kWindowGroup = UINT32_MAX;  // in its place, with kInWindow

// `Knower` is an Agent or a Clock. A process has its own posted and cached writes at once.
template <class Knower>
bool has_completed(const Access& earlier, uint64_t place, const Knower& knower, uint32_t process) {
  const Site& site = *earlier.site;
  if (site.has(kNeedsQuiet)) return knower.knows(earlier.moment(Stage::kQuieted));
  if (site.has(kSignalled | kAsync) && knower.knows(earlier.signalled())) return true;
  if (site.has(kAsync) || !knower.knows(earlier.moment())) return false;
  if (!site.writes || !site.has(kPosted | kCached) || site.process == process) return true;
  const Key landing = site.has(kCached)
                          ? Key{site.process_root, Stage::kWrittenBack}
                          : Key{site.process_root, Stage::kLanded,
                                site.has(kInWindow) ? kWindowGroup : gpu_group_of(place)};
  return knower.knows({landing, earlier.time});
}

// A write is also over for whoever comes after a read that saw it.
template <class Knower>
bool is_witnessed(const Access& earlier, const Cell& cell, const Knower& knower) {
  return earlier.site->writes && std::ranges::any_of(cell.accesses, [&](const Access& read) {
           return read.is_witness && read.time > earlier.time && knower.knows(read.moment());
         });
}

}  // namespace uma::check
