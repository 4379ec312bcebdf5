#include "tools/report/hot_lines.h"

#include <algorithm>

#include "topology/quantity.h"

namespace uma::tools {
namespace {

std::pair<std::string, uint64_t> split(const std::string& place) {
  const size_t plus = place.rfind('+');
  if (plus == std::string::npos) return {place, 0};
  return {place.substr(0, plus), parse_whole(place.substr(plus + 1)).value_or(0)};
}

}  // namespace

SourceLine find_source(Symbolizer& symbolizer, const std::string& place) {
  const auto [module, offset] = split(place);
  return symbolizer.find(module, offset);
}

std::string describe(const Snapshot::Site& line) {
  const auto [module, offset] = split(line.place);
  return describe(line.source, module.empty() ? "generated code" : module, offset);
}

std::vector<Snapshot::Site> hot_lines(const std::vector<Snapshot::Site>& sites) {
  std::map<std::string, Snapshot::Site> by_line;
  for (const Snapshot::Site& site : sites) {
    // Without lines, a function is the finest thing that a reader can find.
    const bool by_function = site.source.file.empty() && !site.source.function.empty();
    const auto [entry, is_new] = by_line.try_emplace(
        by_function ? site.source.function + split(site.place).first : describe(site), site);
    if (is_new) continue;
    entry->second.reads += site.reads;
    entry->second.writes += site.writes;
    entry->second.nanoseconds += site.nanoseconds;
  }
  std::vector<Snapshot::Site> lines;
  lines.reserve(by_line.size());
  for (auto& [key, line] : by_line) lines.push_back(std::move(line));
  std::ranges::stable_sort(lines, std::greater{}, &Snapshot::Site::nanoseconds);
  return lines;
}

std::string advice_for(const Snapshot::Site& line) {
  const std::string module = split(line.place).first;
  if (module.find("/libc.so") != std::string::npos) {
    return "libc walks remote memory here. Fetch the data with uma_copy before the call, or "
           "allocate it UMA_CACHED.";
  }
  if (line.writes * 4 < line.reads) {
    return "Fetch the block with uma_copy or memcpy, or allocate it UMA_CACHED. To wait for a "
           "flag, use uma_wait_u64.";
  }
  if (line.reads * 4 < line.writes) {
    return "Build the block locally and send it with uma_put, or allocate it UMA_CACHED. For a "
           "counter, use uma_fetch_add_u64.";
  }
  return "Work on a local copy and move it with uma_copy, or allocate it UMA_CACHED or "
         "UMA_MANAGED.";
}

}  // namespace uma::tools
