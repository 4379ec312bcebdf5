// The report's drawings, each as an <svg> element.
#pragma once

#include "tools/report/snapshot.h"

namespace uma::tools {

struct Recording;

std::string draw_heat_map(const Snapshot& snapshot);
// By the rack's number.
std::map<unsigned, std::string> draw_racks(const Snapshot& snapshot);
// By the operation's name, for those that were timed. The histograms share an axis.
std::map<std::string, std::string> draw_latencies(const Snapshot& snapshot);
// Empty if there is nothing to show.
std::string draw_timeline(const Snapshot& snapshot, const Recording& recording);

// From pale for 0 to dark for 1.
std::string heat_color(double share);
// These two give classes of the style sheet.
const char* class_of_text_on(double share);
const char* class_of(const Snapshot::Fault& fault);

}  // namespace uma::tools
