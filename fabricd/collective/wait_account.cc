#include "fabricd/collective/wait_account.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace uma::fabricd {
namespace {

using messages::ProgramWaits;

constexpr size_t kMaxRunsListed = 16;

// "rank 3", or "ranks 0-2, 5".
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

std::string name_of(const ProgramWaits& program) {
  return fmt::format("rank {} of job \"{}\" (node {}, pid {})", program.rank, program.job,
                     program.node, program.pid);
}

}  // namespace

Wait describe_wait(uint64_t subject, const std::string& job, const std::string& call,
                   const std::vector<uint32_t>& waiting, const std::vector<uint32_t>& absent) {
  const std::string cause = absent.empty() ? "no rank that answers is missing"
                                           : fmt::format("{} {} not arrived", list_ranks(absent),
                                                         absent.size() == 1 ? "has" : "have");
  return {subject, waiting.front(),
          fmt::format("{} of job \"{}\" {} in {}: {}", list_ranks(waiting), job,
                      waiting.size() == 1 ? "waits" : "wait", call, cause),
          job, waiting};
}

messages::WaitSurvey account_for(std::vector<ProgramWaits> programs, const std::vector<Wait>& waits,
                                 const std::set<unsigned>& silent_nodes) {
  std::vector<std::string> sentences;
  std::vector<std::string> others;
  std::set<std::pair<std::string, uint32_t>> in_collective;
  for (const Wait& wait : waits) {
    sentences.push_back(wait.sentence);
    for (const uint32_t rank : wait.ranks) in_collective.emplace(wait.job, rank);
  }
  const auto key = [](const ProgramWaits& program) -> std::pair<std::string, uint32_t> {
    return {program.job, program.rank};
  };
  std::ranges::sort(programs, {}, key);
  std::map<std::string, std::vector<uint32_t>> elsewhere;
  for (ProgramWaits& program : programs) {
    for (const messages::ThreadWait& wait : program.waits) {
      sentences.push_back(
          fmt::format("{} has waited {:.1f} s {}", name_of(program), wait.seconds, wait.what));
    }
    const bool collective = in_collective.contains(key(program));
    program.in_collective = collective;
    if (program.stopped) {
      others.push_back(name_of(program) + " is stopped");
    } else if (program.waits.empty() && !collective) {
      elsewhere[program.job].push_back(program.rank);
    }
  }
  for (const auto& [job, ranks] : elsewhere) {
    others.push_back(fmt::format("{} of job \"{}\" {} running, or waiting outside the fabric",
                                 list_ranks(ranks), job, ranks.size() == 1 ? "is" : "are"));
  }
  for (const unsigned node : silent_nodes)
    others.push_back(fmt::format("node {} does not answer", node));
  return {std::move(sentences), std::move(others), std::move(programs)};
}

}  // namespace uma::fabricd
