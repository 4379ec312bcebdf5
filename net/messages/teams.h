// The messages that form a job's team, and shrink a team.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "net/control/fields.h"
#include "protocol/collective/team_packets.h"
#include "protocol/semantic/operation.h"

namespace uma::messages {

// A rank that is `kSurviving` has joined, and does not need the ranks that are gone.
enum class RankState { kAttached, kJoined, kSurviving, kLeft };
constexpr auto names_of(RankState /*any*/) {
  return std::array{"attached", "joined", "surviving", "left"};
}

// To the manager.
struct RankNews {
  static constexpr auto kMethod = "job.rank";

  uint64_t job = 0;
  std::string label;
  ChannelId channel{};
  uint32_t size = 0;
  uint32_t rank = 0;
  uint64_t token = 0;  // tells the process from any other with that job and rank
  RankState state{};
  UMA_FIELDS(job, label, channel, size, rank, token, state)
};

// To the manager, from a launcher, again and again. Only it knows of a rank that never attached.
struct RanksEnded {
  static constexpr auto kMethod = "job.ended";

  std::string label;
  std::vector<uint32_t> ranks;
  UMA_FIELDS(label, ranks)
};

struct RankToken {
  uint32_t rank = 0;
  uint64_t token = 0;
  UMA_FIELDS(rank, token)
};

// To each node of the job.
struct JobFormed {
  static constexpr auto kMethod = "job.formed";

  collective::TeamId team{};
  std::string label;
  ChannelId channel{};
  std::vector<NodeId> nodes;     // by rank
  std::vector<RankToken> seats;  // the ranks on this node
  std::vector<NodeId> lost;      // since it formed
  UMA_FIELDS(team, label, channel, nodes, seats, lost)
};

struct JobFailed {
  static constexpr auto kMethod = "job.failed";

  uint64_t token = 0;
  uma_status status{};
  std::string sentence;
  bool is_final = false;  // the survivors cannot form a team either
  UMA_FIELDS(token, status, sentence, is_final)
};

struct Survivor {
  uint32_t rank = 0;  // in the old team
  Epoch epoch{};      // of its node
  UMA_FIELDS(rank, epoch)
};

// A rank that is in neither list is gone.
struct ShrinkState {
  std::vector<Survivor> arrived;
  std::vector<uint32_t> awaited;  // ranks in the job
  std::optional<std::vector<Survivor>> decision;
  bool draining = false;  // writes of a rank that is gone may still land
  UMA_FIELDS(arrived, awaited, decision, draining)
};

// To the manager, again and again until the result has a decision.
struct ShrinkTeam {
  static constexpr auto kMethod = "team.shrink";
  using Result = ShrinkState;

  collective::TeamId team{};
  collective::TeamId parent{};  // if a shrink made the team
  std::vector<NodeId> nodes;
  UMA_FIELDS(team, parent, nodes)
};

// From the manager, to each of those nodes.
struct GetShrinkState {
  static constexpr auto kMethod = "team.standing";
  using Result = ShrinkState;

  collective::TeamId team{};
  collective::TeamId parent{};
  UMA_FIELDS(team, parent)
};

}  // namespace uma::messages
