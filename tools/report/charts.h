// The report's drawings, each as an HTML fragment with inline SVG.
#pragma once

#include "tools/report/picture.h"

namespace uma::tools {

struct Recording;

std::string draw_heat_map(const Picture& picture);
std::string draw_topology(const Picture& picture);
// All of a picture's histograms share an axis.
std::string draw_latencies(const Picture& picture);
std::string draw_timeline(const Picture& picture, const Recording& recording);

// From pale for 0 to dark for 1.
std::string heat_color(double share);
// One of the style sheet's classes.
const char* class_of(const Picture::Fault& fault);

}  // namespace uma::tools
