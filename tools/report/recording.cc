#include "tools/report/recording.h"

#include <fmt/core.h>

#include <fstream>

#include "base/failure.h"
#include "tools/report/hot_lines.h"

namespace uma::tools {

using Json = nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceLine, function, file, line)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recording::Sample, time_us, data_bytes, migrated_bytes, traps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recording, title, began_us, status, samples, sources,
                                   operations_left_out)

namespace {

constexpr int kMaxDepth = 64;

Failure refusal(const std::string& sentence) { return {UMA_ERROR_INVALID_ARGUMENT, sentence}; }

// The events are dropped as they are read, so a long trace needs no memory.
Json read_metadata(std::istream& file) {
  const Json trace = Json::parse(file, [](int depth, Json::parse_event_t event, const Json& key) {
    if (depth > kMaxDepth) throw refusal("it is nested too deeply");
    return depth != 1 || event != Json::parse_event_t::key || key == "metadata";
  });
  if (!trace.contains("metadata") || !trace["metadata"].contains("uma")) {
    throw refusal("it was not written by --trace");
  }
  return trace["metadata"]["uma"];
}

}  // namespace

void Recording::find_sources() {
  Symbolizer symbolizer;
  for (const Snapshot::Site& site : sites_of(status["profile"]["jobs"])) {
    sources[site.place] = find_source(symbolizer, site.place);
  }
}

Json Recording::to_metadata() const {
  Json stored = *this;
  stored["format"] = kRecordingFormat;
  return {{"uma", std::move(stored)}};
}

Recording Recording::load(const std::string& trace_file) {
  std::ifstream file(trace_file, std::ios::binary);
  if (!file) throw_errno("cannot read " + trace_file);
  const std::string start = "cannot use " + trace_file + ": ";
  try {
    const Json stored = read_metadata(file);
    if (const unsigned format = stored.at("format"); format > kRecordingFormat) {
      throw refusal(fmt::format("it has format {}, from a later UMA; this one reads up to {}",
                                format, kRecordingFormat));
    }
    Recording recording = stored.get<Recording>();
    const Snapshot checked(recording.status);
    return recording;
  } catch (const Json::parse_error& error) {
    throw refusal(fmt::format("{}it is cut short, or is not JSON, at byte {}", start, error.byte));
  } catch (const Json::exception& error) {
    throw refusal(start + "it is damaged: " + error.what());
  } catch (const std::exception& error) {
    throw refusal(start + error.what());
  }
}

}  // namespace uma::tools
