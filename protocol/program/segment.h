// The memory that one program shares with its node: request rings in, completion slots out.
#pragma once

#include <uma/status.h>

#include "base/ring.h"
#include "protocol/fabric/packet.h"

namespace uma::program {

using SlotIndex = uint16_t;
// The lowest free one is used, so a staging block takes memory only once so many were in flight.
inline constexpr SlotIndex kSlots = 4096;
// A record without a slot is posted: nobody waits for it.
inline constexpr SlotIndex kNoSlot = 0xFFFF;

inline constexpr size_t kRingBytes = 256 * kKiB;
inline constexpr size_t kStagingBytes = kMaxPayloadBytes;
inline constexpr size_t kMaxRecordBytes = kMaxPayloadBytes + 128;
static_assert(kMaxRecordBytes <= ring::max_record(kRingBytes));

// Where the node answers one record. A failure's sentence takes the answer's place.
struct alignas(kCacheLineBytes) Slot {
  enum State : uint32_t { kPending, kSleeping, kDone };

  std::atomic<uint32_t> state;  // a futex
  uint32_t status;
  uint64_t answer_bytes;
  std::byte small_answer[48];
};

// What one thread has been waiting for, for `uma status --waits`.
struct WaitNote {
  std::atomic<uint32_t> taken;
  std::atomic<uint32_t> version;  // odd while the rest changes
  int64_t since_ns;               // on the host's steady clock; 0 if there is no wait
  int64_t until_ns;               // the note is stale after this, unless it is 0
  uint64_t word;                  // the address that a lapsing note is about
  char what[232];                 // follows "rank 3 waits"; empty if the manager knows better
  // Unless this is empty, the answer may need the manager. It is such as "uma_alloc".
  char set_up_call[56];
  // The instruction that waits, if `module` is not empty.
  uint64_t module_offset;
  char module[440];
};
// The first are for waits whose end nobody sees, and lapse unless they are renewed.
inline constexpr size_t kLapsingNotes = 16;
inline constexpr size_t kWaitNotes = kLapsingNotes + 64;

// The second ring is for a signal handler that interrupted a write to the first.
enum RingIndex : uint8_t { kMainRing, kNestedRing, kRings };

struct Segment {
  RingState ring_states[kRings];
  // A futex that rises when the node makes room or hears its doorbell. A waiting
  // program thus tells a frozen node from a slow peer.
  alignas(kCacheLineBytes) std::atomic<uint32_t> pulse;
  // The program has given its frozen node up, and has been told that its records failed.
  std::atomic<uint32_t> abandoned;
  // How many failures of posted writes the node has noted. While it stays the same, a queue that
  // has asked once need not ask again.
  std::atomic<uint32_t> failures;
  // Its accesses to its own GPU's memory trap, so that loops on them post notes too.
  std::atomic<uint32_t> is_checked;
  // It has called uma_finalize or exit. A program that ends without this has died.
  std::atomic<uint32_t> is_leaving;
  Slot slots[kSlots];
  // Set while a node has no room for this program's posted writes. A thread waits for it to clear
  // before it takes the ring, which so stays open to other threads and other nodes.
  std::atomic<uint8_t> congested[kMaxNodes];
  WaitNote waits[kWaitNotes];
  alignas(kPageBytes) std::byte rings[kRings][kRingBytes];
  std::byte staging[kSlots][kStagingBytes];

  // Small answers share a cache line with the slot's state; the rest go to its staging block.
  MutableBytes answer(SlotIndex slot, size_t bytes) {
    return {bytes <= sizeof(Slot::small_answer) ? slots[slot].small_answer : staging[slot], bytes};
  }
};

}  // namespace uma::program
