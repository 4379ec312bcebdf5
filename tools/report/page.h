// The report: one HTML page with no script, which loads nothing.
#pragma once

#include <string>

namespace uma::cli {

struct Recording;

std::string render_report(const Recording& recording);

}  // namespace uma::cli
