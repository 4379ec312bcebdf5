// What a report is made from, and how a trace file stores it.
#pragma once

#include <nlohmann/json.hpp>

#include "tools/symbols/symbolizer.h"

namespace uma::tools {

// Every later release reads every earlier format. A new key needs no new number.
inline constexpr unsigned kRecordingFormat = 1;

struct Recording {
  // The totals so far.
  struct Sample {
    uint64_t time_us = 0;
    uint64_t data_bytes = 0;
    uint64_t migrated_bytes = 0;
    uint64_t traps = 0;
  };

  std::string title;
  uint64_t began_us = 0;
  nlohmann::json status;  // the last, less what was counted before `began_us`
  std::vector<Sample> samples;
  std::map<std::string, SourceLine> sources;  // by "module+0xoffset"
  uint64_t operations_left_out = 0;           // of the trace's events

  // Fills in `sources` from the files that this host has now.
  void find_sources();

  // The value of "metadata" in a trace.
  nlohmann::json to_metadata() const;
  // Throws a Failure that names the file and the cause.
  static Recording load(const std::string& trace_file);
};

}  // namespace uma::tools
