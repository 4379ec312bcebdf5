// A wait that the manager can explain.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace uma::waits {

inline constexpr uint32_t kAnyRank = ~uint32_t{0};

struct Wait {
  uint64_t subject;     // the team, the job or the group
  uint32_t first_rank;  // the lowest that waits, which is the one to log it
  std::string sentence;
  std::string job;
  std::vector<uint32_t> ranks;  // that are known to wait
  std::vector<uint32_t> absent;
};

// "rank 3", or "ranks 0-2, 5". They are sorted.
std::string list_ranks(const std::vector<uint32_t>& ranks);

// "ranks 0-2 of job "x" wait in uma_barrier: rank 3 has not arrived". Both lists are sorted.
Wait describe_wait(uint64_t subject, const std::string& job, const std::string& call,
                   const std::vector<uint32_t>& waiting, const std::vector<uint32_t>& absent);

}  // namespace uma::waits
