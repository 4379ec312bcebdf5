// The recording of `uma run --check`: the events of all processes, in one order.
//
// What gives knowledge away (a write, an arrival, a signal) is logged before another agent can
// synchronize with it, and what gains knowledge (a read, a departure, an observation) after it is
// done. So a cause always precedes its effect. An atomic that returns a value is two events.
#pragma once

#include <array>
#include <cstdint>

namespace uma::check {

// Who acts. Numbers are a process's own, and may be used again once their agent has ended.
enum class Actor : uint8_t {
  kThread,  // agent: a host thread
  kStream,  // agent: a stream, or anything else that works in order beside the threads
  kBlock,   // agent: a stream; block: of the host kernel that it runs
  kWarp,    // agent: a stream; block and warp: of the PTX kernel that it runs
};

// What `place` counts in.
enum class Space : uint8_t {
  kFabric,     // the fabric address, which is the same for all
  kHost,       // the process's ordinary memory, by its pointer. A key in it is the process's own.
  kShared,     // shared memory: the owning block's rank in the cluster << 32 | the offset
  kMulticast,  // an offset in the group that `word` names. The access is to every copy.
};

// Whom a strong access or a fence reaches. Host code leaves it at kSystem.
enum class Scope : uint8_t { kSystem, kGpu, kCluster, kBlock };

// What a write with kValued does with `value`, or what a wait asks of it.
enum class Operation : uint8_t {
  kSet,
  kAdd,
  kOr,
  kOther,  // any other read-modify-write; it needs no value
  // A read that found the word to compare so with `word`, and whose caller learns no more than
  // that.
  kAtLeast,
  kAtMost,
  kDiffers,
};

enum class Kind : uint8_t {
  kStart = 1,  // address: the rank; value: the process ID; may have kStrict. The last counts.
  kExit,       // drops all of the process's references

  kRead,              // address, space, place, bytes. Without kValued, value: a lane's bytes, or 0
  kWrite,             // the same
  kRefused,           // an access that failed: address, bytes
  kPlainMulticast,    // address, bytes
  kDivergentBarrier,  // stack: a barrier; word: the label of where other threads were, or 0

  // UMA's calls, as the memory model page has them. With kAtomic, a release or an acquire is part
  // of the access next to it, and by PTX's rules no fence.
  kFence,
  kQuiet,
  kRelease,
  kAcquire,
  kArrive,   // address: the team; bytes: its size; value: the rank in it
  kDepart,   // address: the team; value: the rank in it
  kSignal,   // address: a key, in kFabric or kHost; may have kAfresh and kAmongThreads
  kObserve,  // the same key, all of whose signals come before what follows; may have kForgets

  kAllocate,  // address (0 if it has none), place, bytes; value: uma_alloc's flags; word: the
              // device
  kImport,    // place: of the allocation's start; address: where this process has it, or 0
  kFree,      // drops one reference: place, or else address
  kHeap,      // place, bytes: from now on, only its blocks may be accessed
  kCarve,     // a block of a heap: address, place, bytes
  kUncarve,   // place: that block is freed
  kName,      // place: in an allocation or a block; value: the label with its name
  kBind,      // address, place, bytes; value: the group; word: the offset in it
  kUnbind,    // place: any on the device; value: the group; word: the offset

  // A stream logs these two around the events of a kernel's blocks or warps.
  kLaunch,  // device: its GPU; value: the blocks in a cluster, which are numbered in a row
  kKernelEnd,
  kBlockEnd,  // of a kBlock; or of all blocks of a cluster, from any of its warps

  kScopedFence,  // scope; kReleases, kAcquires or both
  kProxyFence,   // kAsyncProxy, kAliasProxy or both
  kBlockSync,    // all of the block's threads that have not ended have waited for each other
  // Any other barrier, which `address` names within its cluster. A warp that waits logs its leave
  // after the completion, and before it arrives again.
  kBarrierArrive,
  kBarrierComplete,
  kBarrierLeave,
  // The warp's kAsync accesses without kSignalled. `address` is 0 for cp.async, 1 for bulk copies.
  kCommitGroup,
  kWaitGroups,  // value: how many of the newest groups may be unfinished
};

enum Flag : uint32_t {
  kAtomic = 1 << 0,  // strong: by a call or instruction that is meant for flags
  kValued = 1 << 1,  // `value` has the word, of up to 8 bytes, that was read or is the operand
  // In host code, the read of an unlocked read-modify-write instruction. With kAtomic, the read of
  // any read-modify-write.
  kUpdate = 1 << 2,
  kWriting = 1 << 3,  // for kPlainMulticast and kRefused
  // Data that lands before the update of the word at the place `word`, or that update. With kAsync,
  // that word is an mbarrier in kShared, which logs no update of its own for the data.
  kSignalled = 1 << 4,
  kCopied = 1 << 5,  // a read that only moves bytes, so they need not have been written

  // Of host code.
  kPosted = 1 << 6,       // a write that lands later
  kCached = 1 << 7,       // a write that needs a release, or a read that needs an acquire
  kInstruction = 1 << 8,  // by one instruction of the program, and not by a call
  kRepeated = 1 << 9,     // the thread's last access was this instruction's read of this word
  kVague = 1 << 10,       // a read that may cover more than the program asked for
  kOutside = 1 << 11,     // made during a call that communicates outside the fabric
  kData = 1 << 12,        // never a flag, however small

  // Of strong accesses and of kScopedFence.
  kReleases = 1 << 13,
  kAcquires = 1 << 14,
  // Of warps.
  kAsync = 1 << 15,       // by a copy that the instruction only starts
  kAsyncProxy = 1 << 16,  // which is a bulk copy
  kAliasProxy = 1 << 17,

  kStrict = 1 << 18,        // UMA's calls are held to the hardware's rules
  kUndefined = 1 << 19,     // for kAllocate and kCarve: it must be written before it is read
  kHandle = 1 << 20,        // for kAllocate: memory that is made apart from its mappings
  kAfresh = 1 << 21,        // the key's earlier signals no longer count
  kForgets = 1 << 22,       // the key is not observed again until it has been signalled
  kAmongThreads = 1 << 23,  // by a lock, a thread's start or the like, and not a call of UMA's
  kNeedsQuiet = 1 << 24,  // a warp's kAsync access that is NVSHMEM's, and that its kQuiet completes
  // A write to an MPI window that is done at once. With kPosted, MPI promises less: it has landed
  // only before the process's later such writes, so that flags work, and after a release.
  kInWindow = 1 << 25,
  kSigned = 1 << 26,   // a wait's comparison
  kHandled = 1 << 27,  // for kRefused: the program gets a status, and no signal
  // A weak access of several warps in a row, from `warp` on. Each has `word` bytes, which is a
  // power of two that divides `place`.
  kStriped = 1 << 28,
};

// The key of all communication outside the fabric: MPI, pipes, sockets, the ends of processes.
inline constexpr uint64_t kOutsideKey = 0x6F75'7473'6964'6521;

// What led to an event, innermost first; the unused are 0. Host code has addresses inside
// instructions. A warp has the labels of a line, and of the lines where that was inlined.
using Stack = std::array<uint64_t, 3>;

struct Event {
  Kind kind;
  Actor actor;
  Space space;
  Scope scope;
  Operation operation;
  uint8_t warp;
  uint16_t process;  // a number for each uma_init
  uint32_t flags;
  uint32_t agent;
  uint32_t block;
  uint32_t device;   // of a stream: 1 more than the port ID of its GPU, or 0 for none
  uint64_t address;  // as the process sees it
  uint64_t place;
  uint64_t bytes;
  uint64_t value;
  uint64_t word;
  Stack stack;

  bool has(unsigned any) const { return (flags & any) != 0; }
  // A word of its size, as a number that compares as its wait does.
  uint64_t in_order(uint64_t bits) const {
    return bits << (8 * (8 - bytes) & 63) ^ (has(kSigned) ? uint64_t{1} << 63 : 0);
  }
};
static_assert(sizeof(Event) == 88);

}  // namespace uma::check
