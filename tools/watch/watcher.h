// Watches a fabric for a while, for a trace, a report, metrics or a hint.
#pragma once

#include <memory>

#include "tools/launch/job.h"
#include "tools/launch/manager.h"

namespace uma::tools {

class MetricsServer;
class Recorder;

struct WatchOptions {
  std::string trace;
  std::string report;
  std::string metrics;
  bool no_hint = false;

  bool any_output() const { return !trace.empty() || !report.empty() || !metrics.empty(); }
  // Throws a Failure for what could only fail later, when the work would be lost.
  void check() const;
  // Has the job watched while it runs. Call it after anything else has set its supervisor.
  void apply_to(Job& job) const;
};

class Watcher {
 public:
  // Watching has begun when it returns. Throws a Failure.
  Watcher(Loop& loop, const Manager& manager, const WatchOptions& options, std::string title);
  ~Watcher();

  // Takes a last look, and writes the files. Returns `status`, or kExitFailure in place of 0 if a
  // file could not be written, which it has then said.
  int finish(int status);

 private:
  Manager manager_;
  WatchOptions options_;
  TimePoint start_ = Clock::now();
  std::unique_ptr<MetricsServer> metrics_;
  std::unique_ptr<Recorder> recorder_;
};

// A command line, for a report's heading.
std::string title_of(const Words& command);

}  // namespace uma::tools
