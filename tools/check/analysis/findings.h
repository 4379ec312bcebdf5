// Keeps one finding of a kind for each pair of places in the code, and counts the rest.
#pragma once

#include <map>
#include <tuple>

#include "tools/check/analysis/finding.h"

namespace uma::check {

class Findings {
 public:
  static constexpr size_t kLimit = 4096;

  // Gives the one that is kept, which lasts; or null beyond the limit.
  Finding* add(Finding finding);
  std::vector<Finding> take();

 private:
  using Key = std::tuple<Finding::Kind, uint32_t, Stack, uint32_t, Stack>;

  std::map<Key, std::pair<size_t, Finding>> findings_;  // with their numbers
  size_t doubtful_ = 0;
};

// Whether it says only that nothing orders two accesses, and not what is missing.
inline bool is_bare_race(const Finding& finding) {
  return finding.kind == Finding::kWriteRace || finding.kind == Finding::kReadWriteRace;
}

}  // namespace uma::check
