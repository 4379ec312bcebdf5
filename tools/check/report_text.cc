// The report as people read it in a terminal.
#include <fmt/core.h>

#include "tools/check/advice.h"
#include "tools/check/report.h"
#include "tools/check/wording.h"
#include "tools/launch/files.h"
#include "tools/text/text.h"

namespace uma::tools {
namespace {

constexpr size_t kMaxCauses = 32;
constexpr size_t kMaxConsequences = 8;

std::string detail(const std::string& text) { return text.empty() ? "" : "uma:   " + text + "\n"; }

std::string how_often(const LocatedFinding& finding) {
  if (finding.count <= 1) return {};
  std::string ranks;
  for (const int rank : finding.ranks)
    ranks += fmt::format("{}{}", ranks.empty() ? "" : ", ", rank);
  return fmt::format("seen {} times, with rank{} {}", finding.count,
                     finding.ranks.size() > 1 ? "s" : "", ranks);
}

std::string consequences_of(const LocatedFinding& cause) {
  const size_t count = cause.consequences.size();
  if (count == 0) return {};
  std::string text = detail("probably from the same cause:");
  for (size_t i = 0; i < std::min(count, kMaxConsequences); ++i) {
    text += detail("  " + describe_briefly(cause.consequences[i]));
  }
  if (count > kMaxConsequences) {
    text += detail(fmt::format("  and {} more; --json lists all", count - kMaxConsequences));
  }
  return text;
}

std::string to_text(const LocatedFinding& finding) {
  std::string text = fmt::format("uma: {}: {}\n", severity_of(finding), title_of(finding));
  text += detail(describe_memory(finding));
  if (finding.made) text += detail(describe_step(*finding.made, finding));
  for (const LocatedStep& step : finding.steps) text += detail(describe_step(step, finding));
  text += detail(how_often(finding));
  if (const std::string edge = describe_missing_edge(finding); !edge.empty()) {
    text += detail("missing: " + edge);
  }
  for (const std::string& line : advise(finding)) text += detail(line);
  return text + consequences_of(finding);
}

std::string summary(const CheckReport& report) {
  const CheckedRun& run = *report.run;
  if (run.processes.empty()) return "uma: check: no process called uma_init\n";
  std::string text;
  for (const auto& [suppression, findings] : report.suppressions) {
    if (findings == 0) continue;
    text += fmt::format("uma: {}:{} suppressed {}\n", printable(suppression.file), suppression.line,
                        counted(findings, "finding"));
  }
  if (!run.why_cut.empty()) {
    text += fmt::format("uma: only the start of the run was checked: {}\n", run.why_cut);
  }
  const size_t total = report.errors + report.warnings;
  text += fmt::format(
      "uma: check: {} in {}",
      total == 0 ? "no findings"
                 : counted(report.errors, "error") + ", " + counted(report.warnings, "warning"),
      counted(run.events, "event"));
  if (report.causes.size() < total) text += ", from " + counted(report.causes.size(), "cause");
  if (report.suppressed != 0) text += fmt::format("; {} suppressed", report.suppressed);
  return text + "\n";
}

}  // namespace

std::string to_text(const CheckReport& report) {
  const size_t count = report.causes.size();
  std::string text;
  for (size_t i = 0; i < std::min(count, kMaxCauses); ++i) text += to_text(report.causes[i]);
  if (count > kMaxCauses) {
    text += fmt::format("uma: and {} more; --json lists all\n", count - kMaxCauses);
  }
  return text + summary(report);
}

}  // namespace uma::tools
