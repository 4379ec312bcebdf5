#include "tools/waits.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "net/messages/waits.h"

namespace uma::tools {

int show_waits(const Manager& manager, bool json) {
  const Json survey = manager.call(AsJson<messages::SurveyWaits>{});
  if (json) {
    fmt::print("{}\n", survey.dump(2));
    return 0;
  }
  if (survey.at("waits").empty()) fmt::print("no rank is waiting on the fabric\n");
  for (const char* part : {"waits", "others"}) {
    for (const Json& sentence : survey.at(part)) fmt::print("{}\n", sentence.get<std::string>());
  }
  return 0;
}

}  // namespace uma::tools
