// The messages that find out who waits for whom.
#pragma once

#include <string>
#include <vector>

#include "net/control/fields.h"
#include "protocol/collective/team_packets.h"

namespace uma::messages {

struct RankProgress {
  uint32_t rank = 0;
  uint64_t rounds = 0;  // that it has posted
  UMA_FIELDS(rank, rounds)
};

struct TeamProgress {
  collective::TeamId team{};
  std::string job;
  std::vector<RankProgress> ranks;
  std::string call;  // that its ranks wait in, if any
  uint64_t round = 0;
  UMA_FIELDS(team, job, ranks, call, round)
};

// To a node.
struct GetTeamProgress {
  static constexpr auto kMethod = "team.progress";
  using Result = std::vector<TeamProgress>;
};

struct ThreadWait {
  std::string what;
  double seconds = 0;
  UMA_FIELDS(what, seconds)
};

struct ProgramWaits {
  unsigned node = 0;
  std::string job;
  uint32_t rank = 0;
  int pid = 0;
  bool stopped = false;
  std::vector<ThreadWait> waits;
  bool in_collective = false;  // the manager finds this out
  UMA_FIELDS(node, job, rank, pid, stopped, waits, in_collective)
};

// To a node.
struct GetProgramWaits {
  static constexpr auto kMethod = "program.waits";
  using Result = std::vector<ProgramWaits>;
};

// What `uma status --waits --json` prints.
struct WaitSurvey {
  std::vector<std::string> waits;   // sentences on the ranks that wait
  std::vector<std::string> others;  // and on those that do not
  std::vector<ProgramWaits> ranks;
  UMA_FIELDS(waits, others, ranks)
};

// To the manager.
struct SurveyWaits {
  static constexpr auto kMethod = "waits";
  using Result = WaitSurvey;
};

// To the manager. The result is a sentence, or empty unless this rank is the one to log it.
struct ExplainWait {
  static constexpr auto kMethod = "wait.explain";
  using Result = std::string;

  uint64_t subject = 0;  // the team, the job or the group
  uint32_t rank = 0;
  UMA_FIELDS(subject, rank)
};

}  // namespace uma::messages
