// The observer of a process. It always counts, and checks and shakes if `uma run` asks for that.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "libuma/device/process.h"
#include "protocol/profile/records.h"

namespace uma::lib::inspect {

struct Settings {
  bool checks() const { return !log_folder.empty(); }

  std::string log_folder;              // of --check
  std::optional<uint64_t> shake_seed;  // of --shake
};

// From the environment. Both throw a Failure.
Settings read_settings();
std::unique_ptr<Observer> make_inspector(Process& process, const Settings& settings);

// Until uma_finalize, the node can read what is counted.
void share_tally(Process& process);
// After that.
const profile::Tally& shared_tally(Process& process);

}  // namespace uma::lib::inspect
