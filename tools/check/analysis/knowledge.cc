#include "tools/check/analysis/knowledge.h"

#include <algorithm>

namespace uma::check {
namespace {

constexpr size_t kMaxHearings = 128;

Key writer_of(const Hearing& hearing) {
  return (hearing.not_counted ? hearing.not_counted : hearing.seen)->write.moment().key;
}

}  // namespace

void Past::join(const Past& other) {
  clock.join(other.clock);
  for (const Scope scope : kScopes) released[scope].join(other.released[scope]);
  // Most of both lists has come from the same earlier barrier, in the same order.
  for (size_t index = 0; index < other.hearings.size(); ++index) {
    const Hearing& hearing = other.hearings[index];
    if (index < hearings.size() && hearings[index].poll.time == hearing.poll.time) {
      hearings[index].was_fenced |= hearing.was_fenced;
    } else {
      hear(hearing);
    }
  }
}

void Past::hear(const Hearing& hearing) {
  auto place = std::ranges::find(hearings, writer_of(hearing), writer_of);
  if (place == hearings.end()) {
    if (hearings.size() < kMaxHearings) return hearings.push_back(hearing);
    place =
        std::ranges::min_element(hearings, {}, [](const Hearing& one) { return one.poll.time; });
  }
  if (place->poll.time < hearing.poll.time) *place = hearing;
}

}  // namespace uma::check
