// The records about counters that a program writes in its ring, and the counters that it shares.
#pragma once

#include <uma/counters.h>

#include "protocol/program/records.h"

namespace uma::profile {

constexpr program::RecordKind record_kind(unsigned index) {
  return program::RecordKind(static_cast<unsigned>(program::RecordKind::kFirstProfile) + index);
}

// No body. Answers LinkTotals.
inline constexpr auto kReadCounters = record_kind(0);
// NameRecord.
inline constexpr auto kNameAllocation = record_kind(1);
// No body. The slot's staging block is the program's Tally until kWithdrawTally or its end, so the
// node has the last figures even of a program that is killed.
inline constexpr auto kShareTally = record_kind(2);
inline constexpr auto kWithdrawTally = record_kind(3);
// The same for its KernelTally.
inline constexpr auto kShareKernelTally = record_kind(4);
inline constexpr auto kWithdrawKernelTally = record_kind(5);

struct LinkTotals {
  uint64_t packets_sent;
  uint64_t bytes_sent;
  uint64_t packets_received;
  uint64_t bytes_received;
};

struct NameRecord {
  program::Extent extent;
  char name[UMA_MAX_NAME_BYTES + 1];
};

inline constexpr size_t kMaxModulePathBytes = 512;

// What a program counts by itself. All zeros is a fresh one, and the node trusts none of it.
struct Tally {
  using Counter = std::atomic<uint64_t>;

  // Code that is mapped from a file.
  struct Module {
    std::atomic<uint64_t> end;  // set last
    uint64_t start;
    uint64_t file_offset;
    char path[kMaxModulePathBytes];
  };
  // An instruction that traps. Its counters are estimates, from samples.
  struct Site {
    std::atomic<uint64_t> address;
    Counter reads;
    Counter writes;
    Counter nanoseconds;
  };
  static constexpr size_t kModules = 32;
  static constexpr size_t kSites = 512;

  Counter traps;
  Counter trap_nanoseconds;  // an estimate, over all threads
  Counter cache_fills;
  Counter cache_fill_bytes;
  Counter failed_accesses;
  Counter last_failure_us;  // since 1970
  char last_failure[256];
  Counter modules_taken;
  Site sites[kSites];
  Module modules[kModules];
};
static_assert(sizeof(Tally) <= program::kStagingBytes);

// The name under which traffic counts once a table of kernels' lines is full.
inline constexpr std::string_view kOtherKernels = "(others)";

// What a program's kernels have moved, by source line. The node trusts none of this either.
struct KernelTally {
  struct Line {
    Tally::Counter bytes_read;
    Tally::Counter bytes_written;
    uint32_t kernel;  // where each string starts in `text`
    uint32_t place;
  };
  static constexpr size_t kLines = 1024;
  static constexpr size_t kMaxKernelBytes = 200;
  static constexpr size_t kMaxPlaceBytes = 100;

  std::atomic<uint64_t> lines_taken;  // rises once a line has its strings
  Line lines[kLines];
  char text[39 * kKiB];
};
static_assert(sizeof(KernelTally) <= program::kStagingBytes);

}  // namespace uma::profile
