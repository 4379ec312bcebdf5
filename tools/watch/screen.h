// What `uma top` shows.
#pragma once

#include "tools/report/snapshot.h"

namespace uma::tools {

struct Screen {
  struct Line {
    enum Style { kPlain, kTitle, kHeading, kTrouble };

    std::string text;  // with nothing that a terminal would obey
    Style style = kPlain;
  };

  // `recent` has what was counted in the last `seconds`, and `total` all. Tables are cut to fit
  // `max_rows`.
  Screen(const Snapshot& total, const Snapshot& recent, double seconds, size_t max_rows,
         Symbolizer& symbolizer);

  std::vector<Line> lines;
};

}  // namespace uma::tools
