// Puts the findings of --check into words, or into JSON.
#pragma once

#include "tools/check/log.h"

namespace uma::tools {

struct CheckReport {
  std::string text;  // whole lines, for standard error
  std::string json;
  size_t errors = 0;
};

// Findings of one kind at the same source lines become one, whatever their ranks.
CheckReport write_check_report(const CheckedRun& run);

}  // namespace uma::tools
