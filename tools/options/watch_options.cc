// Reads those options, and writes them back.
#include "tools/options/watch_options.h"

#include <filesystem>

namespace uma::tools {

void declare_outputs(Command command, WatchOptions& options, bool runs_job) {
  command = command.section("Seeing what the fabric does");
  command.text("--trace", "FILE", options.trace,
               "Write every operation, for Perfetto and `uma report`");
  command.text("--report", "FILE", options.report, "Write an HTML report at the end");
  command.text("--metrics", "[HOST:]PORT", options.metrics,
               "Serve Prometheus metrics (on 127.0.0.1)");
  if (runs_job)
    command.flag("--no-hint", options.no_hint, "Say nothing of a job that mostly traps");
}

Words to_arguments(const WatchOptions& options) {
  const auto& [trace, report, metrics, no_hint] = options;
  Words words;
  if (!trace.empty()) words.push_back("--trace=" + std::filesystem::absolute(trace).string());
  if (!report.empty()) words.push_back("--report=" + std::filesystem::absolute(report).string());
  if (!metrics.empty()) words.push_back("--metrics=" + metrics);
  return words;
}

}  // namespace uma::tools
