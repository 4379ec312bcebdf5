// What a program writes in its ring: a header, then the body that its kind names.
#pragma once

#include <array>

#include "protocol/program/segment.h"
#include "protocol/semantic/operation.h"

namespace uma::program {

enum class RecordKind : uint16_t {
  kOperations = 1,  // operations for one port; with a slot, their results are the answer
  kCopy = 2,        // CopyRecord
  kFence = 3,
  kQuiet = 4,       // QuietRecord
  kAllocate = 16,   // AllocateRecord -> Extent
  kFree = 17,       // VirtualAddress
  kLookup = 18,     // LookupRecord -> Extent
  kImport = 19,     // ImportRecord -> Extent
  kReserve = 20,    // uint64_t bytes -> VirtualAddress of a range that nobody else is given
  kRoute = 21,      // RouteRecord; fails with the reason if there is no route
  kListen = 22,     // uint64_t: whether the program wants events; 0 answers a waiting kNextEvent
  kNextEvent = 23,  // -> EventRecord, when there is one
  // Each of these starts a range whose kinds are named by that part's own header.
  kFirstCollective = 32,
  kFirstManaged = 64,
  kFirstMapping = 80,
  kFirstCheck = 96,
  kFirstProfile = 112,
};
inline constexpr size_t kRecordKinds = 128;

// Names one ordered flow of a program's operations. The node keeps nothing for a queue but its
// writes in flight and those that failed, so a program opens and closes queues without a word.
using QueueId = uint32_t;
inline constexpr QueueId kQueueIds = 1 << 24;
// For writes that any queue may have made, such as a cache's. Their failure goes to all.
inline constexpr QueueId kEveryQueue = 0;
// Host threads have the odd numbers.
constexpr bool is_host_thread(QueueId queue) { return queue % 2 != 0; }

struct RecordHeader {
  RecordKind kind;
  SlotIndex slot;
  QueueId queue : 24;
  uint32_t gpu : 8;  // the queue's, among the node's
};
static_assert(sizeof(RecordHeader) == 8 && kMaxGpusPerNode == 1 << 8);

// Answered once earlier posted writes have landed, with the failure that this queue has to hear of.
struct QuietRecord {
  enum Scope : uint64_t {
    kProcess,  // every queue's writes
    kQueue,    // this queue's
    kDrain,    // every queue's, and failures are left for the next quiet
  };

  Scope scope;
  int64_t work_began_ns;  // when the queue's did, on the host's steady clock
};

// Every allocation is followed by a page that belongs to no other, so an overrun is caught.
inline constexpr size_t kGuardBytes = kPageBytes;
constexpr uint64_t span_of(uint64_t bytes) { return round_up(bytes, kPageBytes) + kGuardBytes; }

// A run of pages with one home, and the right to use them.
struct Extent {
  enum Shape : uint32_t {
    kJoined = 1,    // no guard page follows, and an access may run on into the next extent
    kStriped = 2,   // an allocation that is interleaved over pools, or one stripe of it
    kUnlisted = 4,  // programs map it at private addresses, and never use `base`
  };

  VirtualAddress base;
  uint64_t bytes;  // as requested; access is allowed to the end of the last page
  FabricAddress address;
  GrantKey key;
  uint32_t flags;  // the mode, UMA_PRIVATE and UMA_READ_ONLY
  uint32_t shape;  // bits of Shape

  VirtualAddress end() const { return base + round_up(bytes, kPageBytes); }
  bool joined() const { return (shape & kJoined) != 0; }
  // The addresses that it takes, with its guard page if it has one.
  uint64_t span() const { return joined() ? round_up(bytes, kPageBytes) : span_of(bytes); }
};

// A copy between the node's own HBM and any other, which the node makes by itself.
struct CopyRecord {
  enum Kind : uint64_t {
    kGet,
    kPut,
    kPostedPut,  // answered once the source has been read
  };

  FabricAddress local;
  GrantKey local_key;
  FabricAddress remote;
  GrantKey remote_key;
  uint64_t bytes;
  Kind kind;
};

struct AllocateRecord {
  PortId port;
  uint32_t flags;
  uint64_t bytes;
  VirtualAddress base;  // inside a reserved range, or 0 to let the home choose
  uint64_t shape;       // Extent::kJoined and Extent::kUnlisted
};

struct LookupRecord {
  VirtualAddress address;
  GrantKey key;  // opens private memory of the program's own node; else kNone
};

using ClusterUuid = std::array<uint8_t, 16>;

struct ImportRecord {
  NodeId home;
  uint16_t shape;  // Extent::kUnlisted, if the allocation must have it
  uint32_t flags;
  VirtualAddress pointer;  // anywhere in the allocation
  GrantKey key;
};

struct RouteRecord {
  NodeId from;
  NodeId to;
};

struct EventRecord {
  uint32_t kind;  // a uma_fabric_event_kind, or 0 once the program has stopped listening
  int32_t node = -1;
  int32_t plane = -1;
  uint32_t reserved = 0;
  VirtualAddress base;
  uint64_t bytes = 0;
  char sentence[160] = {};
};

}  // namespace uma::program
