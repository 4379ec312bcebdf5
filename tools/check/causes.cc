#include "tools/check/causes.h"

#include <fmt/core.h>

#include <algorithm>

namespace uma::tools {
namespace {

using check::Finding;
using check::Step;

// A finding can only follow from one of its own level, or of an earlier one.
enum class Level : uint8_t { kFault, kRace, kUnwrittenRead };

Level level_of(Finding::Kind kind) {
  if (kind == Finding::kUninitializedRead) return Level::kUnwrittenRead;
  const bool is_race = kind == Finding::kWriteRace || kind == Finding::kReadWriteRace;
  return is_race ? Level::kRace : Level::kFault;
}

// Whether it leaves accesses unordered that the program takes for ordered.
bool breaks_order(Finding::Kind kind) {
  switch (kind) {
    case Finding::kUseAfterFree:
    case Finding::kOverrun:
    case Finding::kUninitializedRead:
    case Finding::kPlainMulticast:
    case Finding::kForgottenImport:
    case Finding::kStaleMapping:
      return false;
    default:
      return true;
  }
}

// Every rank's copy of a buffer counts as the same one.
std::string buffer_of(const LocatedFinding& finding) {
  const LocatedStep& last = finding.last();
  if (last.space == check::Space::kShared || finding.kind() == Finding::kDivergentBarrier) {
    return "the shared memory of " + last.kernel;
  }
  if (!finding.made) return {};
  std::string identity = fmt::format("{} {}", finding.made->bytes, finding.buffer_name);
  for (const Location& frame : finding.made->frames) identity += frame.key();
  if (finding.made->frames.empty()) identity += std::to_string(finding.found->allocation->place);
  return identity;
}

// What is compared. An empty text is not known, and equals nothing.
struct Traits {
  Traits(const LocatedFinding& finding, size_t position)
      : index(position),
        kind(finding.kind()),
        level(level_of(kind)),
        is_warning(finding.is_warning()),
        buffer(buffer_of(finding)),
        first(finding.first().location.key()),
        last(finding.last().location.key()) {
    for (const LocatedStep& step : finding.steps) {
      if (kind == Finding::kWrongScope && step.scope > finding.found->needed)
        narrow = step.location.key();
      if (step.role != Step::kFlag && step.role != Step::kPoll) continue;
      flag += step.location.key() + step.caller.key();
    }
  }

  bool has_line(const std::string& line) const {
    return !line.empty() && (line == first || line == last);
  }

  size_t index;
  Finding::Kind kind;
  Level level;
  bool is_warning;
  std::string buffer;
  std::string first;
  std::string last;
  std::string flag;    // the lines that write and poll it
  std::string narrow;  // a line whose scope is too narrow
};

bool follows_from(const Traits& effect, const Traits& cause) {
  // One missing edge shows once for each pair of lines that counts on it.
  if (effect.level == Level::kFault) {
    return effect.kind == cause.kind && ((!effect.flag.empty() && effect.flag == cause.flag) ||
                                         (!effect.narrow.empty() && effect.narrow == cause.narrow));
  }
  const bool shares_a_line = cause.has_line(effect.first) || cause.has_line(effect.last);
  if (cause.kind == Finding::kOverrun) return shares_a_line;
  if (!breaks_order(cause.kind)) return false;
  if (cause.has_line(effect.first) && cause.has_line(effect.last)) return true;
  // A read that comes too early shows before the write that it should have waited for.
  return !effect.buffer.empty() && effect.buffer == cause.buffer &&
         (shares_a_line || cause.index < effect.index);
}

}  // namespace

std::vector<LocatedFinding> fold_consequences(std::vector<LocatedFinding> findings) {
  std::vector<Traits> all;
  all.reserve(findings.size());
  for (const LocatedFinding& finding : findings) all.emplace_back(finding, all.size());
  // Errors have all found their places before the first warning can become a cause.
  std::ranges::stable_sort(all, {},
                           [](const Traits& t) { return std::pair(t.is_warning, t.level); });

  std::vector<const Traits*> causes;
  for (const Traits& traits : all) {
    const auto cause = std::ranges::find_if(causes, [&](const Traits* candidate) {
      return candidate->level <= traits.level && follows_from(traits, *candidate);
    });
    if (cause == causes.end()) {
      causes.push_back(&traits);
    } else {
      findings[(*cause)->index].consequences.push_back(std::move(findings[traits.index]));
    }
  }

  std::ranges::sort(causes, {}, [](const Traits* t) { return std::pair(t->is_warning, t->index); });
  std::vector<LocatedFinding> folded;
  folded.reserve(causes.size());
  for (const Traits* cause : causes) folded.push_back(std::move(findings[cause->index]));
  return folded;
}

}  // namespace uma::tools
