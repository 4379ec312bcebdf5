#include "tools/waits.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tools/launch/wait_survey.h"

namespace uma::tools {
namespace {

// After this long, the nodes of this host are asked instead of the manager.
constexpr Duration kLocalLimit = 5s;

}  // namespace

int show_waits(const ManagerOptions& options, bool json) {
  std::optional<Folder> folder;
  if (options.address.empty()) folder = Folder::standing(options.dir);
  const messages::WaitSurvey survey =
      survey_waits(options.find(), folder ? &*folder : nullptr, folder ? kLocalLimit : kCallLimit);
  if (json) {
    fmt::print("{}\n", control::Document::of(survey).json().dump(2));
  } else {
    for (const std::string& line : lines_of(survey)) fmt::print("{}\n", line);
  }
  return 0;
}

}  // namespace uma::tools
