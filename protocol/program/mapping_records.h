// What a program asks its node about host memory, pools, interleaved allocations and addresses.
#pragma once

#include <uma/pools.h>

#include "protocol/program/records.h"

namespace uma::program {

constexpr RecordKind mapping_kind(unsigned number) {
  return static_cast<RecordKind>(static_cast<unsigned>(RecordKind::kFirstMapping) + number);
}

inline constexpr RecordKind kInterleave = mapping_kind(0);   // InterleaveRecord -> the first stripe
inline constexpr RecordKind kLookupWhole = mapping_kind(1);  // as kLookup, but never one stripe
inline constexpr RecordKind kListPools = mapping_kind(2);    // -> PoolSet
inline constexpr RecordKind kUsage = mapping_kind(3);        // PortId -> UsageRecord
// uint64_t bytes -> VirtualAddress of a range that stays this program's, and has no home.
inline constexpr RecordKind kTakeAddresses = mapping_kind(4);
// VirtualAddress, from that or from kReserve.
inline constexpr RecordKind kGiveBackAddresses = mapping_kind(5);

// A packet never has to be split at the end of a stripe.
inline constexpr uint64_t kStripeUnitBytes = kMaxPayloadBytes;

struct InterleaveRecord {
  uint64_t bytes;
  uint64_t stripe_bytes;
  uint32_t flags;
  uint32_t count;
  NodeId pools[UMA_MAX_INTERLEAVE];
};

struct PoolSet {
  uint8_t has[kMaxNodes];
};

struct UsageRecord {
  uint64_t capacity_bytes;
  uint64_t used_bytes;
  uint64_t quota_bytes;
  uint64_t available_bytes;
};

}  // namespace uma::program
