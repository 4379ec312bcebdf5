// The headers of requests and replies, which make each request happen once and in order.
#pragma once

#include "protocol/fabric/packet.h"
#include "protocol/semantic/ended_owner.h"
#include "protocol/semantic/operation.h"

namespace uma {

// Followed by operations. A kAcknowledge packet is this header alone.
struct RequestHeader {
  Epoch source_epoch;
  Epoch destination_epoch;
  uint64_t sequence;  // per pair of nodes
  uint64_t settled;   // every request below this has been answered or given up
  ChannelId channel;
  uint32_t answer_bytes;  // results beyond this are not wanted
  uint32_t reserved;
};
static_assert(sizeof(RequestHeader) == 40);

// Followed by the results.
struct ReplyHeader {
  Epoch source_epoch;
  Epoch destination_epoch;
  uint64_t sequence;
  FabricAddress failed_address;  // of the first operation that failed
  uint32_t status;
  EndedOwner ended_owner;  // of the memory at that address
};
static_assert(sizeof(ReplyHeader) == 32);

inline constexpr size_t kRequestHeaderBytes = sizeof(PacketHeader) + sizeof(RequestHeader);
inline constexpr size_t kMaxOperationBytes = kMaxPacketBytes - kRequestHeaderBytes;

// Between two nodes, the most that unsettled requests and their answers may cost. It bounds what a
// home keeps for replays and holds back for order.
inline constexpr size_t kPairWindowBytes = 1 * kMiB;
constexpr size_t request_cost(size_t operation_bytes, size_t answer_bytes) {
  return operation_bytes + answer_bytes + 256;
}

}  // namespace uma
