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
  std::string what;  // empty if only the manager can say
  double seconds = 0;
  std::optional<std::string> set_up_call;  // if the answer may need the manager
  // The instruction that waits. Until a tool has found its line, `what` ends in "MODULE+0xOFFSET".
  std::optional<std::string> module;
  std::optional<uint64_t> offset;
  UMA_FIELDS(what, seconds, set_up_call, module, offset)
};

struct RankIdentity {
  unsigned node = 0;
  std::string job;
  uint32_t rank = 0;
  int pid = 0;
  UMA_FIELDS(node, job, rank, pid)
};

struct ProgramWaits : RankIdentity {
  // Ranks of a job meet only if they agree in these four.
  uint32_t size = 0;
  std::string channel;
  uint32_t user = 0;
  uint32_t incarnation = 0;
  std::string job_key;  // the manager's for all of that
  bool stopped = false;
  bool checked = false;
  std::vector<ThreadWait> waits;
  bool in_collective = false;  // the manager finds this out
  UMA_MORE_FIELDS(RankIdentity, size, channel, user, incarnation, job_key, stopped, checked, waits,
                  in_collective)
};

struct EndedRank : RankIdentity {
  bool died = false;
  UMA_MORE_FIELDS(RankIdentity, died)
};

// A rank's posted writes to one node that have failed, and that no quiet has collected.
struct LostWrites : RankIdentity {
  std::string failure;    // the first one's sentence
  double seconds = 0;     // since then
  bool dropping = false;  // later ones are not even sent
  UMA_MORE_FIELDS(RankIdentity, failure, seconds, dropping)
};

struct NodeWaits {
  std::vector<ProgramWaits> programs;
  std::vector<EndedRank> ended;
  std::vector<LostWrites> lost_writes;
  std::vector<std::string> held_memory;  // sentences
  UMA_FIELDS(programs, ended, lost_writes, held_memory)
};

// To a node.
struct GetNodeWaits {
  static constexpr auto kMethod = "node.waits";
  using Result = NodeWaits;
};

// What `uma status --waits --json` prints.
struct WaitSurvey {
  std::vector<std::string> waits;   // sentences on the ranks that wait
  std::vector<std::string> others;  // and on what may be why
  std::vector<ProgramWaits> ranks;
  std::vector<EndedRank> ended;
  std::vector<LostWrites> lost_writes;
  UMA_FIELDS(waits, others, ranks, ended, lost_writes)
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
