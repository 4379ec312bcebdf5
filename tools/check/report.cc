// Chooses the findings to report, and merges those that are the same to a reader.
#include "tools/check/report.h"

#include <algorithm>

#include "tools/check/causes.h"

namespace uma::tools {
namespace {

using check::Finding;
using Key = std::tuple<Finding::Kind, bool, std::string, std::string>;

Key key_of(const LocatedFinding& finding) {
  std::string first = finding.first().location.key();
  std::string last = finding.last().location.key();
  const bool has_no_order =
      finding.kind() == Finding::kWriteRace || finding.kind() == Finding::kReadWriteRace;
  if (has_no_order && last < first) std::swap(first, last);
  return {finding.kind(), finding.is_warning(), first, last};
}

// A compiler may peel a loop's first round, and another rank may be the one that had to wait, so
// polls are known by their lines and columns.
using Polls = std::set<std::pair<std::string, int>>;

Polls find_polls(const CheckedRun& run, Locator& locator) {
  Polls polls;
  for (const check::Step& poll : run.verdict.polls) {
    const Location location = locator.locate(poll).location;
    if (location.is_known()) polls.emplace(location.key(), location.source.column);
  }
  return polls;
}

bool is_poll(const LocatedFinding& finding, const Polls& polls) {
  return finding.found->may_be_poll && std::ranges::any_of(finding.steps, [&](const auto& step) {
           return step.role == check::Step::kRead && !step.is_warp() &&
                  polls.contains({step.location.key(), step.location.source.column});
         });
}

}  // namespace

CheckReport make_check_report(const CheckedRun& run, const std::vector<Suppression>& suppressions) {
  CheckReport report{.run = &run};
  for (const Suppression& suppression : suppressions) report.suppressions.push_back({suppression});
  Locator locator(run);
  const Polls polls = find_polls(run, locator);

  std::vector<LocatedFinding> merged;
  std::map<Key, size_t> positions;
  std::set<Key> suppressed;
  for (const Finding& found : run.verdict.findings) {
    LocatedFinding finding = locator.locate(found);
    if (is_poll(finding, polls)) continue;
    // Before merging, since a pattern may name one caller of a line and not another.
    const auto use = std::ranges::find_if(report.suppressions, [&](const CheckReport::Use& one) {
      return one.suppression.matches(finding);
    });
    if (use != report.suppressions.end()) {
      use->findings += suppressed.insert(key_of(finding)).second;
      continue;
    }
    const auto [position, is_new] = positions.try_emplace(key_of(finding), merged.size());
    if (is_new) {
      ++(finding.is_warning() ? report.warnings : report.errors);
      merged.push_back(std::move(finding));
    } else {
      merged[position->second].count += finding.count;
      merged[position->second].ranks.merge(finding.ranks);
    }
  }
  report.suppressed = suppressed.size();
  report.causes = fold_consequences(std::move(merged));
  return report;
}

}  // namespace uma::tools
