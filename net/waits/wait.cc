#include "net/waits/wait.h"

#include <fmt/core.h>

namespace uma::waits {
namespace {

constexpr size_t kMaxRunsListed = 16;

}  // namespace

std::string list_ranks(const std::vector<uint32_t>& ranks) {
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  for (size_t first = 0, runs = 0; first < ranks.size(); ++runs) {
    if (runs == kMaxRunsListed) return text + fmt::format(" and {} more", ranks.size() - first);
    size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ", ", ranks[first]);
    if (last != first) text += fmt::format("-{}", ranks[last]);
    first = last + 1;
  }
  return text;
}

Wait describe_wait(uint64_t subject, const std::string& job, const std::string& call,
                   const std::vector<uint32_t>& waiting, const std::vector<uint32_t>& absent) {
  const std::string cause = absent.empty() ? "no rank that answers is missing"
                                           : fmt::format("{} {} not arrived", list_ranks(absent),
                                                         absent.size() == 1 ? "has" : "have");
  return {subject,
          waiting.front(),
          fmt::format("{} of job \"{}\" {} in {}: {}", list_ranks(waiting), job,
                      waiting.size() == 1 ? "waits" : "wait", call, cause),
          job,
          waiting,
          absent};
}

}  // namespace uma::waits
