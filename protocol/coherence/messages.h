// What a managed allocation's directory and its sites say to each other.
//
// A *site* is a place that can hold one copy of a block: a node, or one GPU if GPUs are isolated.
#pragma once

#include "protocol/semantic/operation.h"

namespace uma::coherence {

// The unit of migration, counted from the allocation's base. The last block may be shorter.
inline constexpr size_t kBlockBytes = 64 * kKiB;
using BlockIndex = uint32_t;

constexpr BlockIndex block_of(uint64_t offset) {
  return static_cast<BlockIndex>(offset / kBlockBytes);
}

// Never used twice, across restarts of its home too.
enum class AllocationId : uint64_t {};

enum class Right : uint8_t { kNone, kRead, kWrite };

inline constexpr PortId kNoDevice{UINT32_MAX};

struct Description {
  uint64_t bytes;  // whole pages
  ChannelId channel;
  uint64_t is_private;

  BlockIndex blocks() const { return block_of(bytes + kBlockBytes - 1); }
  size_t bytes_in(BlockIndex block) const {
    const uint64_t left = bytes - uint64_t{block} * kBlockBytes;
    return left < kBlockBytes ? left : kBlockBytes;
  }
};

// Each is followed by what its comment names. Each gets one kAnswer, but for kAnswer, kWaiting and
// kProbe.
enum class Kind : uint8_t {
  kAnswer,  // after a failure, a sentence

  // From a site to the directory.
  kOpen,    // Credentials -> Description
  kFetch,   // -> the block, unless the site has it or it is all zeros
  kAccess,  // an Operation, whose address is an offset in the allocation -> its result
  kEvict,
  kAdvise,  // Counsel, for `count` blocks
  kLocate,  // -> Location

  // From the directory to a site.
  kRecall,   // keep at most `right` -> the block, with kWithData
  kOffer,    // Description, then the block unless it is all zeros
  kPerform,  // as kAccess
  kWhere,    // -> Location
  kExplain,  // -> a sentence on why a recall is late
  kWaiting,  // a sentence on why the site's requests for the block are late
  kEnd,
  kProbe,  // nothing but its acknowledgement matters

  // From a program's node to the node that has `device`.
  kPrefetch,  // Credentials, for `count` blocks
  kDrain,
};

// Each kind reads only its own.
enum Flag : uint16_t {
  kAhead = 1,   // fetch, recall: its neighbours will follow; unless kForced, nobody waits for it
  kForced = 2,  // fetch: move it whatever the advice and the pins say
  kNoFirstTouch = 4,   // fetch: the site has room only for a block that frees room elsewhere
  kRemote = 8,         // answer: the block stays where it is, so use kAccess
  kWritable = 16,      // answer to kOpen
  kWithData = 32,      // recall
  kIfDuplicate = 64,   // evict: only if no data has to move
  kAnywhere = 128,     // evict: to any site, and not only to a pool
  kLastResort = 256,   // offer: there is no other copy, so take it even without room
  kResume = 512,       // drain: take blocks again
  kForWriting = 1024,  // fetch: with kForced, read-mostly blocks move too
};

struct Message {
  Kind kind;
  Right right;
  uint16_t flags;
  uint32_t status;
  uint64_t ticket;  // the caller's, and repeated in the answer
  AllocationId allocation;
  PortId site;
  // Of a fetch or an access, who wants it. Of an offer or a fetch's answer, where it is preferred.
  PortId device = kNoDevice;
  BlockIndex block;
  uint32_t count;
  PortId source;  // the site that a block's bytes come from
  uint32_t reserved;

  bool has(Flag flag) const { return (flags & flag) != 0; }
};
static_assert(sizeof(Message) == 48);

struct Credentials {
  FabricAddress address;  // of the allocation's base
  GrantKey key;
  ChannelId channel;
};

struct Counsel {
  enum What : uint16_t { kReadMostly, kPreferredLocation, kAccessedBy };

  What what;
  uint16_t set;
  PortId device;
};

struct Location {
  enum Tier : uint8_t { kNowhere, kHbm, kHost, kPool, kSpill, kLost };

  Tier tier;
  uint8_t pinned;
  uint8_t read_mostly;
  uint8_t accessed_by;  // the device that asks
  uint32_t copies;
  PortId device = kNoDevice;  // for kSpill and kLost, only its node counts
  PortId preferred = kNoDevice;
};

}  // namespace uma::coherence
