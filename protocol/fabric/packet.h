// The header that every packet starts with: all that a switch reads to forward it.
#pragma once

#include "base/bytes.h"
#include "protocol/fabric/address.h"

namespace uma {

// Each class has credits of its own. Handling a packet may wait only on a later class.
enum class TrafficClass : uint8_t { kRequest, kForwarded, kReply, kCollective };
inline constexpr unsigned kTrafficClasses = 4;

// Which protocol the bytes after the header belong to.
enum class PacketKind : uint8_t {
  kRequest = 1,       // operations on a home's memory
  kReply = 2,         // their answer
  kAcknowledge = 3,   // the requester has these answers
  kReachability = 4,  // from a switch: the nodes that it can reach
  kCollective = 5,    // to or from a switch's collective engine
  kCoherence = 6,     // between a managed block's directory and its holders
};

struct PacketHeader {
  PortId destination;
  PortId source;
  TrafficClass traffic_class;
  PacketKind kind;
  uint16_t reserved[3];
};
static_assert(sizeof(PacketHeader) == 16);

// The most data in one packet, and the most that headers may add to it.
inline constexpr size_t kMaxPayloadBytes = 64 * kKiB;
inline constexpr size_t kMaxPacketBytes = kMaxPayloadBytes + 192;

}  // namespace uma
