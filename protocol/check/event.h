// The log of `uma run --check`: a header, then the events of all processes in one order.
//
// What gives knowledge away (a write, an arrival, a signal) is logged before it is done, and what
// gains it (a read, a departure, an observation) after. So a cause always precedes its effect. The
// converse does not hold, which can hide a bug and cannot invent one.
#pragma once

#include <array>
#include <cstdint>

namespace uma::check {

// The folder with the log, and the seed of `uma run --shake`.
inline constexpr const char* kFolderVariable = "UMA_CHECK";
inline constexpr const char* kSeedVariable = "UMA_SHAKE";
inline constexpr const char* kLogName = "events";
inline constexpr const char* kModulesName = "modules";

inline constexpr uint32_t kVersion = 1;
inline constexpr uint32_t kMaxProcesses = 4096;

enum class Kind : uint8_t {
  kStart = 1,       // address: the rank; value: the process ID
  kExit,            // drops all references
  kRead,            // address, place, bytes
  kWrite,           // the same
  kRefused,         // an access that failed: address, bytes
  kPlainMulticast,  // address, bytes
  kFence,
  kQuiet,
  kRelease,
  kAcquire,
  kArrive,    // address: the team; bytes: its size; value: the rank in it
  kDepart,    // address: the team
  kSignal,    // address: a key
  kObserve,   // address: a key, all of whose signals so far come before what follows
  kAllocate,  // address, place, bytes; value: the flags; word: the device
  kImport,    // address, place: of the allocation's start
  kFree,      // address
  kBind,      // address, place, bytes; value: the group; word: the offset in it
  kUnbind,    // place: any on the device; value: the group; word: the offset
};

enum Flag : uint16_t {
  kAtomic = 1 << 0,       // made by a call or instruction that is meant for flags
  kPosted = 1 << 1,       // a write that lands later
  kCached = 1 << 2,       // goes through the process's cache
  kInstruction = 1 << 3,  // one store of up to 8 bytes, which are in `value`
  kUpdate = 1 << 4,       // the read of an unlocked read-modify-write instruction
  kRepeated = 1 << 5,     // the thread's last access was this instruction's read of this word
  kVague = 1 << 6,        // a read that may cover more than the program asked for
  kMulticast = 1 << 7,    // address: an offset in the group that `value` names
  kSignalled = 1 << 8,    // data that lands before the update of `word`, or that update
  kWriting = 1 << 9,      // for kPlainMulticast
  kOutside = 1 << 10,     // made during a call that communicates outside the fabric
};

// The key of all communication outside the fabric: MPI, pipes, sockets, the ends of processes.
inline constexpr uint64_t kOutsideKey = 0x6F75'7473'6964'6521;

// Addresses inside the instructions that led to an event, innermost first; the unused are 0.
using Stack = std::array<uint64_t, 3>;

struct Event {
  Kind kind;
  uint8_t reserved;
  uint16_t flags;
  uint32_t process;  // a number for each uma_init
  uint64_t address;  // as the process sees it
  uint64_t place;    // the fabric address, which is the same for all
  uint64_t grant;    // its key, if known: a place is used again, and a key is not
  uint64_t bytes;
  uint64_t value;
  uint64_t word;
  Stack stack;

  bool has(unsigned any) const { return (flags & any) != 0; }
};
static_assert(sizeof(Event) == 80);

// A record of the file of modules: code that one process has mapped.
struct Module {
  uint64_t process;
  uint64_t start;
  uint64_t end;
  uint64_t file_offset;
  char path[480];
};

// Every process maps it, and changes it atomically.
struct LogHeader {
  uint32_t version = kVersion;
  uint32_t processes = 0;
  // Events that end beyond this offset do not count. A process that cannot write lowers it.
  uint64_t limit = 0;
  uint32_t cut = 0;              // an errno if events were lost; EFBIG at the limit
  uint32_t outside_signals = 0;  // how many have been logged
};

}  // namespace uma::check
