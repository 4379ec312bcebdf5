#include "tools/watch/watcher.h"

#include <fmt/core.h>

#include "tools/launch/files.h"
#include "tools/report/output.h"
#include "tools/report/page.h"
#include "tools/watch/hint.h"
#include "tools/watch/metrics.h"
#include "tools/watch/recorder.h"

namespace uma::tools {

void WatchOptions::check() const {
  for (const std::string& file : {trace, report}) {
    if (!file.empty()) check_output(file);
  }
  if (!trace.empty() && !report.empty() && is_same_file(trace, report)) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "--trace and --report need a file each");
  }
  if (!metrics.empty()) metrics_address(metrics);
}

void WatchOptions::apply_to(Job& job) const {
  check();
  job.supervisor = [options = *this, inner = job.supervisor ? job.supervisor : supervise](
                       Keeper& keeper, const Job& started, const Folder& fabric) {
    std::optional<Manager> manager;
    try {
      manager.emplace(fabric);
    } catch (const Failure&) {
      // Another user's fabric runs the job all the same.
      if (options.any_output()) throw;
      return inner(keeper, started, fabric);
    }
    Watcher watcher(keeper.loop(), *manager, options, title_of(started.command));
    return watcher.finish(inner(keeper, started, fabric));
  };
}

Watcher::Watcher(Loop& loop, const Manager& manager, const WatchOptions& options, std::string title)
    : manager_(manager), options_(options) {
  if (!options.trace.empty() || !options.report.empty()) {
    recorder_ = std::make_unique<Recorder>(loop, manager, std::move(title), !options.trace.empty());
  }
  if (options.metrics.empty()) return;
  metrics_ = std::make_unique<MetricsServer>(manager, metrics_address(options.metrics));
  say("metrics are at " + metrics_->url());
}

Watcher::~Watcher() = default;

int Watcher::finish(int status) {
  if (!options_.no_hint) hint_at_traps(manager_, start_);
  if (!recorder_) return status;
  const Recording& recording = recorder_->finish();
  const auto write = [&](const std::string& file, const std::function<void(std::ostream&)>& fill) {
    try {
      if (!file.empty()) write_output(file, fill);
    } catch (const std::exception& error) {
      say(error.what());
      if (status == 0) status = kExitFailure;
    }
  };
  write(options_.trace, [&](std::ostream& out) { recorder_->trace().write(out, recording); });
  write(options_.report, [&](std::ostream& out) { out << render_report(recording); });
  if (recording.operations_left_out != 0) {
    say(fmt::format("the trace leaves out {}; its totals count them",
                    counted(recording.operations_left_out, "operation")));
  }
  return status;
}

std::string title_of(const Words& command) {
  std::string title;
  for (const std::string& word : command) title += (title.empty() ? "" : " ") + word;
  return title;
}

}  // namespace uma::tools
