// The launcher's end of the log of --check: it makes the files, and reads them when the job is
// over.
#pragma once

#include <string>

#include "tools/check/analysis/finding.h"
#include "tools/launch/folder.h"

namespace uma::tools {

struct CheckedRun {
  struct Process {
    int rank = -1;
    uint64_t pid = 0;
    std::vector<check::Module> modules;
  };

  std::vector<check::Finding> findings;
  std::map<uint32_t, Process> processes;
  uint64_t events = 0;
  std::string why_cut;  // empty if the log is complete
};

// Both throw a Failure.
void create_check_log(const Folder& folder, uint64_t max_bytes);
CheckedRun analyze_check_log(const Folder& folder);

}  // namespace uma::tools
