// The options that describe a fabric, the same for every command that starts one.
#pragma once

#include "tools/args/command.h"
#include "topology/topology.h"

namespace uma::tools {

class FabricOptions {
 public:
  // This object must outlive the command.
  void declare(Command command);

  // The file or preset of --topology, or else `defaults`, with the other options applied.
  // A file's shm gives way to the medium of `defaults`, so that presets work across hosts.
  Topology topology(const Topology& defaults = {}) const;
  bool any_given() const {
    return !source_.empty() || !settings_.empty() || isolate_gpus_ || trusted_network_;
  }

 private:
  struct Setting {
    std::string option;
    std::string path;
    std::string value;
  };

  void set_window(const std::string& text);
  void set_any(const std::string& text);

  std::string source_;
  std::vector<Setting> settings_;
  bool isolate_gpus_ = false;
  bool trusted_network_ = false;
};

}  // namespace uma::tools
