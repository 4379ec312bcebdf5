// The launcher's end of the recording of --check: it makes the files, and analyses the events in a
// thread of its own while the job runs.
#pragma once

#include <future>
#include <map>
#include <string>

#include "base/fd.h"
#include "base/mapping.h"
#include "protocol/check/files.h"
#include "tools/check/analysis/finding.h"
#include "tools/launch/folder.h"

namespace uma::tools {

struct CheckedRun {
  struct Process {
    int rank = -1;
    uint64_t pid = 0;
    std::vector<check::Module> modules;
    std::map<uint64_t, check::Label> labels;
  };

  check::Verdict verdict;
  std::map<uint32_t, Process> processes;
  uint64_t events = 0;
  std::string why_cut;  // empty if the whole run was checked
};

class CheckLog {
 public:
  // The analysis stops once it has taken `max_bytes` of memory. Throws a Failure.
  CheckLog(const Folder& folder, uint64_t max_bytes);
  ~CheckLog();

  // Ends the recording. Once only.
  CheckedRun finish();
  bool is_asked_to_finish() const;

  // For another process: ends the recording in that folder, and waits until its CheckLog is gone.
  static void ask_to_finish(const Folder& folder);

 private:
  CheckedRun analyze(uint64_t max_bytes) const;

  Folder folder_;
  Fd header_file_;  // locked
  Mapping header_;
  Fd events_;
  std::future<CheckedRun> result_;
};

}  // namespace uma::tools
