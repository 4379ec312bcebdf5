// Counts the traffic of kernels by source line, in memory that the node reads.
#pragma once

#include <string>
#include <unordered_map>

#include "libuma/inspect/shared_block.h"
#include "protocol/profile/records.h"

namespace uma::lib::inspect {

class KernelCounts : public Feature {
 public:
  explicit KernelCounts(Process& process);

  void add(std::string_view kernel, std::string_view place, uint64_t bytes_read,
           uint64_t bytes_written);

 private:
  using Line = profile::KernelTally::Line;

  Line& line_of(std::string_view kernel, std::string_view place);
  Line& add_line(std::string_view kernel, std::string_view place);
  uint32_t intern(std::string_view text);

  SharedBlock<profile::KernelTally> block_;
  std::mutex mutex_;
  std::unordered_map<std::string_view, uint32_t> strings_;  // in the tally's text
  std::unordered_map<uint64_t, Line*> lines_;               // by where their two strings are
  uint32_t text_bytes_ = 0;
};

}  // namespace uma::lib::inspect
