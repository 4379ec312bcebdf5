// The report: one HTML page with no script, which loads nothing.
#pragma once

#include <string>

namespace uma::tools {

struct Recording;

std::string render_report(const Recording& recording);

}  // namespace uma::tools
