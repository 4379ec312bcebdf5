// What --check has to tell the user, and the three forms in which it does.
#pragma once

#include "tools/check/suppressions.h"

namespace uma::tools {

// It points into its run.
struct CheckReport {
  struct Use {
    Suppression suppression;
    size_t findings = 0;
  };

  const CheckedRun* run;
  std::vector<LocatedFinding> causes;  // errors first
  // These two count consequences too, and nothing that is suppressed.
  size_t errors = 0;
  size_t warnings = 0;
  size_t suppressed = 0;
  std::vector<Use> suppressions;
};

// Findings of one kind at the same source lines become one, whatever their ranks.
CheckReport make_check_report(const CheckedRun& run, const std::vector<Suppression>& suppressions);

// Whole lines, for standard error.
std::string to_text(const CheckReport& report);
std::string to_json(const CheckReport& report);
// SARIF 2.1.0. Paths are relative to the git working tree that holds `folder`, or else to the one
// that holds the sources, or else to `folder`.
std::string to_sarif(const CheckReport& report, const std::string& folder);

}  // namespace uma::tools
