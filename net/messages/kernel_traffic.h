// Keeps the table of kernels' traffic small, without losing a byte of its total.
#pragma once

#include <algorithm>

#include "net/messages/profile.h"
#include "protocol/profile/records.h"

namespace uma::messages {

inline void add_traffic(LineTraffic& sum, const LineTraffic& part) {
  sum.bytes_read += part.bytes_read;
  sum.bytes_written += part.bytes_written;
}

// All but the `limit` busiest lines become one more.
inline void keep_busiest(KernelTraffic& kernels, size_t limit) {
  using Lines = KernelTraffic::mapped_type;
  std::vector<std::pair<Lines*, Lines::iterator>> ranked;
  for (auto& [kernel, lines] : kernels) {
    if (kernel == profile::kOtherKernels) continue;
    for (auto line = lines.begin(); line != lines.end(); ++line) ranked.emplace_back(&lines, line);
  }
  if (ranked.size() <= limit) return;
  std::ranges::stable_sort(ranked, std::greater{}, [](const auto& entry) {
    return entry.second->second.bytes_read + entry.second->second.bytes_written;
  });
  LineTraffic& others = kernels[std::string(profile::kOtherKernels)][""];
  for (const auto& [lines, line] : std::span(ranked).subspan(limit)) {
    add_traffic(others, line->second);
    lines->erase(line);
  }
  std::erase_if(kernels, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace uma::messages
