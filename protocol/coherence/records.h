// What a program and its node say about managed memory.
#pragma once

#include "protocol/coherence/messages.h"
#include "protocol/program/messages.h"

namespace uma::coherence {

constexpr program::RecordKind record_kind(unsigned index) {
  return program::RecordKind(static_cast<unsigned>(program::RecordKind::kFirstManaged) + index);
}

// Each of these but the last starts with a RangeRecord.
// Brings the block at `offset`, and answers a Run. It may fail once with UMA_ERROR_NOT_READY and a
// sentence on whom it waits for, unless it has kPatient.
inline constexpr auto kFaultRecord = record_kind(0);
// Then an Operation within one block. Answers an AccessResult, and its result.
inline constexpr auto kAccessRecord = record_kind(1);
// Then a Counsel.
inline constexpr auto kAdviseRecord = record_kind(2);
// Then the PortId to bring it to.
inline constexpr auto kPrefetchRecord = record_kind(3);
// Answers a Location.
inline constexpr auto kLocateRecord = record_kind(4);
// DrainRecord.
inline constexpr auto kDrainRecord = record_kind(5);

struct RangeRecord {
  enum Flag : uint64_t {
    kWrites = 1,
    kInsists = 2,  // the access cannot be made remotely
    kPatient = 4,
  };

  // The allocation's extent.
  VirtualAddress base;
  FabricAddress address;
  GrantKey key;

  uint64_t offset;
  uint64_t bytes;
  uint64_t flags;
};

// Blocks that the program may map until a kUnmapNotice. With Right::kNone, it must use
// kAccessRecord instead.
struct Run {
  uint64_t offset;  // in the allocation
  uint64_t bytes;
  uint64_t file_offset;
  uint32_t file;  // as a kFileNotice numbered it
  Right right;
  uint8_t streams;  // the program is likely to touch all of it
  uint16_t reserved;
};

// The longest access of one record, which leaves room for its AccessResult in a staging block.
inline constexpr size_t kMaxAccessBytes = kBlockBytes / 2;
// Comes before an access's result.
enum class AccessResult : uint64_t {
  kHere,   // the program's site has the block
  kStays,  // another has it, and keeps it
  kMoves,  // another has it, and a fault is likely to bring it
};

struct DrainRecord {
  PortId pool;
  uint32_t resume;
};

constexpr program::Notice::Kind notice_kind(unsigned index) {
  return program::Notice::Kind(static_cast<uint64_t>(program::RecordKind::kFirstManaged) + index);
}

// Stop using the extent's `bytes` from its `base`, and any Run of them that was answered before.
inline constexpr auto kUnmapNotice = notice_kind(0);
// Keep the descriptor that comes with it as the file whose number is in `bytes`.
inline constexpr auto kFileNotice = notice_kind(1);
// Close that file.
inline constexpr auto kCloseNotice = notice_kind(2);
// For one program: one for its channel, and one for each private allocation.
inline constexpr size_t kMaxFiles = 4096;

}  // namespace uma::coherence
