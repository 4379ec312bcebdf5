// The records about teams, multicast and counters that a program writes in its ring.
#pragma once

#include "protocol/collective/request.h"
#include "protocol/collective/team_packets.h"
#include "protocol/program/records.h"

namespace uma::collective {

constexpr program::RecordKind record_kind(unsigned index) {
  return program::RecordKind(static_cast<unsigned>(program::RecordKind::kFirstCollective) + index);
}

// Where one rank of a team runs. Messages name ranks as the job does.
struct Place {
  uint16_t job_rank;
  NodeId node;
  // Tells apart the ranks of a created team that have one job rank: threads of one process, or
  // processes of different jobs. Teams that come of it by splitting and shrinking keep it.
  uint16_t ordinal = 0;

  bool operator==(const Place&) const = default;
};

// Answers the job's TeamId and a Place for each rank, once every rank has sent it.
inline constexpr auto kJoinWorld = record_kind(0);
// SeatName, then a Place for each rank.
inline constexpr auto kOpenTeam = record_kind(1);
// SeatName. It does nothing if the rank has left already.
inline constexpr auto kLeaveTeam = record_kind(2);
// RoundRecord, with the operand in the slot's staging block. Answers the rank's result.
inline constexpr auto kRound = record_kind(3);
// SeatName, whose team is zero for the job's. Fails if the team has failed.
inline constexpr auto kCheckTeam = record_kind(4);
// WaitRecord. Answers the first waiting rank with a sentence on who has not arrived, and the others
// with nothing.
inline constexpr auto kExplainWait = record_kind(5);
// CounterRecord. Answers a uint64_t as its Action says, or a CounterName for a new counter.
inline constexpr auto kCounter = record_kind(6);
// GroupRecord. Answers a GroupName.
inline constexpr auto kGroup = record_kind(7);
// MultimemRecord, with the data in the slot's staging block. Answers what a load read.
inline constexpr auto kMultimem = record_kind(8);
// SeatName. Leaves the team, and answers as kJoinWorld does once all ranks that are left have sent
// it.
inline constexpr auto kShrinkTeam = record_kind(9);
// SeatName. The rank cannot finish a call that the others are in. It stays, to be in a shrink.
inline constexpr auto kFailTeam = record_kind(10);
// As kJoinWorld, but if ranks are gone, the team forms with their seats empty, to be shrunk.
inline constexpr auto kJoinSurvivors = record_kind(11);

// A program may hold several seats of one team.
struct SeatName {
  TeamId team;
  uint64_t rank;
};

// A place in the node's own HBM. With no key, the staging block or the answer is used instead.
struct HbmPlace {
  FabricAddress address;
  GrantKey key = GrantKey::kNone;
};

struct RoundRecord {
  SeatName seat;
  Signature signature;
  HbmPlace operand;
  HbmPlace result;
};

struct WaitRecord {
  enum Kind : uint64_t { kJob, kTeam, kGroup };

  Kind kind;
  uint64_t id;
};

struct CounterName {
  uint64_t plane;
  uint64_t id;

  auto operator<=>(const CounterName&) const = default;
};

// A watch is answered when the value is reached, at the timeout, or earlier.
struct CounterRecord {
  CounterName counter;
  uint64_t argument;
  uint64_t timeout_ns;
  Action action;
};

// The ID is random, and is all that a program of the creator's channel needs to import the group.
struct GroupName {
  uint64_t id;
  uint64_t bytes;
};

inline constexpr size_t kBindAlignment = 16;

struct GroupRecord {
  enum Step : uint32_t { kCreate, kImport, kAddDevice, kBind, kUnbind, kAwaitDevices, kRelease };

  Step step;
  int32_t devices;  // kCreate
  uint64_t group;
  FabricAddress address;  // of the memory, or else of the device
  GrantKey key;
  uint64_t offset;
  uint64_t bytes;
};

struct MultimemRecord {
  uint64_t group;
  uint64_t offset;
  uint32_t bytes;
  Action action;
  Reduction reduction;
  uint8_t own_copy;  // load from the copy on the program's device alone
};

// A team fails with the same words before it has formed and after.
inline std::string rank_exited_sentence(uint32_t rank, NodeId node) {
  return "rank " + std::to_string(rank) + ", on node " + std::to_string(node) +
         ", exited or died before it had made this collective call";
}
inline std::string node_lost_sentence(uint32_t rank, NodeId node) {
  return "node " + std::to_string(node) + " is lost, and rank " + std::to_string(rank) + " with it";
}

// Spreads the bits of two numbers over one, for IDs that every rank derives for itself.
constexpr uint64_t mix(uint64_t a, uint64_t b) {
  uint64_t bits = (a ^ a >> 31) * 0x9E37'79B9'7F4A'7C15 + b + 1;
  bits = (bits ^ bits >> 30) * 0xBF58'476D'1CE4'E5B9;
  bits = (bits ^ bits >> 27) * 0x94D0'49BB'1331'11EB;
  return bits ^ bits >> 31;
}

}  // namespace uma::collective
