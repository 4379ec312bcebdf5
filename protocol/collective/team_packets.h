// The packets of a team's rounds, and the state that its nodes agree on through the switches.
//
// A switch keeps no result and needs no set-up: it learns a team from its nodes. They keep each
// contribution until every node has the result. When one may have missed a packet it starts a new
// view, in which all send again what they keep. A result depends on the contributions alone, so it
// does not matter which switch computes it, or how often.
#pragma once

#include <algorithm>

#include "protocol/collective/packet.h"
#include "protocol/collective/round.h"

namespace uma::collective {

enum class TeamId : uint64_t {};

// Rounds are numbered from 0 in each team.
using RoundNumber = uint64_t;
inline constexpr RoundNumber kNoRound = ~RoundNumber{0};

// How many rounds a node may send beyond the results that it has. This is what reserves a switch's
// buffers: 32 MiB for each team at most, but two packets for each node at least. On a link that is
// busy both ways, TCP needs about a mebibyte in flight to fill it.
constexpr uint32_t window_rounds(uint32_t nodes) { return std::clamp(512 / nodes, 2U, 16U); }

// The planes that carry a team's rounds. The greater view wins.
struct View {
  uint64_t number = 0;
  PlaneSet planes = 0;

  auto operator<=>(const View&) const = default;
};

// Why rounds from `round` on will never finish. The earlier round wins, and else the older news:
// ranks that exit because of a failure must not take the blame for it.
struct Breach {
  enum Cause : uint16_t { kRankExited, kRankLeft, kNodeLost, kNoPlane, kRankFailed };

  RoundNumber round = kNoRound;
  uint32_t rank = 0;
  NodeId node = 0;
  Cause cause = kRankExited;
};

struct Standing {
  View view;
  Breach breach;

  bool is_behind(const Standing& other) const {
    return view < other.view || breach.round > other.breach.round;
  }
  void catch_up(const Standing& other) {
    view = std::max(view, other.view);
    if (other.breach.round < breach.round) breach = other.breach;
  }
};

// From a node, it also enrols the node in the team at that switch.
struct StandingMessage {
  Message message = Message::kStanding;
  uint8_t reserved[3] = {};
  uint32_t node_count = 0;
  TeamId team{};
  Standing standing;
};
static_assert(sizeof(StandingMessage) == 48);

// Followed by the node's combined operands, or by a Dispute.
struct Contribution {
  Message message = Message::kContribution;
  uint8_t disputed = 0;
  uint8_t has_root = 0;
  uint8_t reserved = 0;
  uint32_t first_rank = 0;
  uint32_t seats = 0;
  uint32_t team_size = 0;
  TeamId team{};
  View view;
  RoundNumber round = 0;
  RoundNumber received = 0;  // the sender has all results before this
  RoundNumber settled = 0;   // and knows that every node has all before this
  Signature signature;

  Seats seating() const { return {seats, team_size, has_root != 0}; }
};
static_assert(sizeof(Contribution) == 88);

// Followed by what the node's seats get back, or by a Dispute.
struct Result {
  Message message = Message::kResult;
  uint8_t disputed = 0;
  uint8_t reserved[6] = {};
  TeamId team{};
  RoundNumber round = 0;
  RoundNumber settled = 0;
};
static_assert(sizeof(Result) == 32);

}  // namespace uma::collective
