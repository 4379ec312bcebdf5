// Scenario files: any text is read, or refused with a Failure that gives its place.
#include "tools/chaos/scenario.h"

#include "tests/fuzz/fuzz.h"

namespace uma {

void fuzz(Bytes input) {
  try {
    for (const tools::Event& event : tools::parse_scenario(text_in(input), "scenario").events) {
      UMA_ASSERT(event.at.least <= event.at.most && event.chance >= 0 && event.chance <= 1);
    }
  } catch (const Failure& refusal) {
    UMA_ASSERT(std::string_view(refusal.what()).starts_with("scenario:"));
  }
}

}  // namespace uma
