// The files through which a job's processes hand their recording to `uma run --check`.
#pragma once

#include <climits>

#include "protocol/check/event.h"

namespace uma::check {

// The folder with the files, and the seed of `uma run --shake`.
inline constexpr const char* kFolderVariable = "UMA_CHECK";
inline constexpr const char* kSeedVariable = "UMA_SHAKE";

// A named pipe, which the checker reads while the job runs. The kernel puts the writes in one
// order, and never splits one of this many events.
inline constexpr const char* kEventsName = "events";
inline constexpr unsigned kEventsPerWrite = PIPE_BUF / sizeof(Event);

inline constexpr uint32_t kVersion = 2;
inline constexpr uint32_t kMaxProcesses = 4096;

// Every process maps it, and changes it atomically.
inline constexpr const char* kHeaderName = "header";
struct LogHeader {
  uint32_t version = kVersion;
  uint32_t processes = 0;
  uint32_t cut = 0;              // an errno once events are lost or unwanted; all then stop logging
  uint32_t outside_signals = 0;  // how many have been logged
  uint32_t is_over = 0;          // the checker is to report what it has
};

// Processes append to these two, which are read when the job is over.

// Code that one process has mapped.
inline constexpr const char* kModulesName = "modules";
struct Module {
  uint64_t process;
  uint64_t start;
  uint64_t end;
  uint64_t file_offset;
  char path[480];
};

// A line of a kernel's source, or just the name that a buffer was given. Longer texts are cut.
inline constexpr const char* kLabelsName = "labels";
struct Label {
  uint32_t process;
  uint32_t line;
  uint64_t number;  // from 1
  char name[496];   // a function's may be mangled
  char file[512];
};

}  // namespace uma::check
