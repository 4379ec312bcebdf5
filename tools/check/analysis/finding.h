// What the analysis has to say about a run.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "protocol/check/event.h"

namespace uma::check {

// The event itself, or one warp's part of it if it is striped.
inline Event stripe_of(Event event, uint64_t place) {
  if (!event.has(kStriped)) return event;
  const uint64_t skipped = (place - event.place) / event.word;
  event.flags &= ~kStriped;
  event.warp += skipped;
  event.bytes = std::exchange(event.word, 0);
  event.place += skipped * event.bytes;
  event.address += skipped * event.bytes;
  return event;
}

// Something that an agent did.
struct Step {
  enum Role : uint8_t {
    kWrite,
    kRead,
    kAccess,
    kFlag,  // the write of the flag through which the last step's agent heard of the first step
    kPoll,  // the read of that flag
    kAllocate,
    kImport,
    kFree,
    kExit,
    kDeath,  // the process ended without uma_finalize or its exit handlers
    kBarrier,
    kElsewhere,  // where threads were that did not come to a barrier
  };

  Role role = kWrite;
  uint32_t process = 0;
  uint64_t address = 0;
  uint64_t bytes = 0;
  Stack stack{};
  Actor actor = Actor::kThread;
  uint32_t agent = 0;
  uint32_t block = 0;
  uint32_t warp = 0;
  uint32_t flags = 0;  // of its event
  Scope scope = Scope::kSystem;
  Space space = Space::kFabric;

  static Step of(Role role, const Event& event) {
    return {role,        event.process, event.address, event.bytes, event.stack, event.actor,
            event.agent, event.block,   event.warp,    event.flags, event.scope, event.space};
  }
  static Step of_access(const Event& event) {
    if (event.kind == Kind::kRefused) return of(kAccess, event);
    return of(event.kind == Kind::kWrite || event.has(kWriting) ? kWrite : kRead, event);
  }
};

// Or a block of a heap.
struct Allocation {
  Step made;  // with its base and size
  uint64_t place = 0;
  int device = -1;
  uint32_t flags = 0;  // uma_alloc's
  uint64_t name = 0;   // a label of the process `namer`, or 0
  uint32_t namer = 0;
};

struct Finding {
  enum Kind : uint8_t {
    // In these five, the last step came after the first, but not by the rules. The steps between
    // are the flag and its poll, if they are known.
    kMissingFence,    // a posted or multicast write of host code had not landed
    kMissingRelease,  // the first step may be a read, too
    kMissingAcquire,
    kWrongScope,         // also two strong accesses that do not reach each other; see `needed`
    kMissingProxyFence,  // the last step has kAsyncProxy, or else the two use different aliases
    kUnfinishedCopy,     // the first step has kAsync, and nobody had waited for it
    kWriteRace,
    kReadWriteRace,  // the steps are in the order of this run
    kStaleSignal,    // a race, after a wait that an older or another's signal could have ended
    kUseAfterFree,   // the free is the last step if the access came first in this run
    kOverrun,
    kUninitializedRead,
    kDivergentBarrier,
    kPlainMulticast,
    kForgottenImport,
    kStaleMapping,  // memory is used after its creator has unmapped and released it
  };

  Kind kind;
  uint64_t address = 0;     // as the last step's process sees it
  std::vector<Step> steps;  // in order; the last is where it shows
  std::optional<Allocation> allocation;
  uint64_t offset = 0;  // of `address` in it, or in shared memory
  uint64_t count = 1;
  Scope needed = Scope::kSystem;  // the narrowest scope that has both agents
  // It is between one process's threads or host kernels, which may be ordered through
  // ordinary memory. Never under --strict.
  bool is_within_process = false;
  // Its read is a host's load of one word. It is no fault if that line of source polls.
  bool may_be_poll = false;

  bool is_warning() const {
    // Programs leave their mappings of such memory to the end of the process.
    const bool is_of_handle = allocation && (allocation->made.flags & kHandle) != 0;
    return kind == kPlainMulticast || kind == kStaleMapping || is_within_process ||
           (kind == kForgottenImport && is_of_handle);
  }
};

struct Verdict {
  std::vector<Finding> findings;  // in the order in which they first showed
  std::vector<Step> polls;  // one for each load instruction of a process that was seen to poll
};

}  // namespace uma::check
