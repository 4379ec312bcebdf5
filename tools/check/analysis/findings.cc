#include "tools/check/analysis/findings.h"

#include <utility>

namespace uma::check {

Finding* Findings::add(Finding finding) {
  const Step& first = finding.steps.front();
  const Step& last = finding.steps.back();
  // Two lines that lack order are one finding, whatever this run could tell of the reason.
  const Finding::Kind kind =
      finding.kind <= Finding::kStaleSignal ? Finding::kWriteRace : finding.kind;
  const Key key{kind, first.process, first.stack, last.process, last.stack};
  if (const auto known = findings_.find(key); known != findings_.end()) {
    Finding& kept = known->second.second;
    finding.count = ++kept.count;
    const auto weight = [](const Finding& one) {
      return std::tuple(!one.is_warning(), !one.may_be_poll, !is_bare_race(one));
    };
    if (weight(finding) > weight(kept)) kept = std::move(finding);
    return &kept;
  }
  // Warnings and possible polls have half of the room, so that they cannot keep an error out.
  if (findings_.size() == kLimit) return nullptr;
  if ((finding.is_warning() || finding.may_be_poll) && ++doubtful_ > kLimit / 2) return nullptr;
  return &findings_.try_emplace(key, findings_.size(), std::move(finding)).first->second.second;
}

std::vector<Finding> Findings::take() {
  std::vector<Finding> list(findings_.size());
  for (auto& [key, kept] : std::exchange(findings_, {})) list[kept.first] = std::move(kept.second);
  return list;
}

}  // namespace uma::check
