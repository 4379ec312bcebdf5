// Starts and stops it as a daemon, and reads what it says from its log.
#include "tools/standing_watcher.h"

#include <fmt/core.h>

#include <fstream>
#include <sstream>
#include <thread>

#include "base/failure.h"
#include "tools/launch/files.h"
#include "tools/launch/installation.h"
#include "tools/options/watch_options.h"

namespace uma::tools {
namespace {

constexpr const char* kWatcherName = "watcher";
constexpr Duration kStartPatience = 60s;
// It waits for a frozen fabric twice, and may then have a million operations to write.
constexpr Duration kWritingPatience = 55s;

std::string log_of(const Folder& folder) { return folder.file(std::string(kWatcherName) + ".log"); }

}  // namespace

void start_watcher(StandingFabric& fabric, const Folder& folder, const WatchOptions& options) {
  if (!options.any_output()) return;
  Words command = to_arguments(options);
  command.insert(command.begin(), {installed_program("uma"), "watch", "--dir=" + folder.path()});
  fabric.start({{kWatcherName, command}});
  const std::string last_line = fmt::format("uma: {}\n", kWatchingSentence);
  for (const TimePoint deadline = Clock::now() + kStartPatience; Clock::now() < deadline;) {
    const std::string log = read_file(log_of(folder)).value_or("");
    if (log.ends_with(last_line)) return write_error(log.substr(0, log.size() - last_line.size()));
    fabric.check_alive(kWatcherName);
    std::this_thread::sleep_for(5ms);
  }
  throw Failure(UMA_ERROR_TIMEOUT, "`uma watch` does not start");
}

void stop_watcher(StandingFabric& fabric, const Folder& folder) {
  std::ifstream log(log_of(folder), std::ios::ate);
  fabric.remove(kWatcherName, kWritingPatience);
  std::ostringstream last_words;
  last_words << log.rdbuf();
  write_error(last_words.str());
}

}  // namespace uma::tools
