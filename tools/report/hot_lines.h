// The source lines that trap most, and what to write in their place.
#pragma once

#include "tools/report/snapshot.h"

namespace uma::tools {

// For a site's "module+0xoffset", if this host has the module.
SourceLine find_source(Symbolizer& symbolizer, const std::string& place);

// Merges the sites that have one source line, over all jobs. The slowest comes first.
std::vector<Snapshot::Site> hot_lines(const std::vector<Snapshot::Site>& sites);

// "sum (/src/a.c:12)", as far as that is known.
std::string describe(const Snapshot::Site& line);
std::string advice_for(const Snapshot::Site& line);

}  // namespace uma::tools
