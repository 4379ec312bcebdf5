// The table printer and the SVG writer.
#include <gtest/gtest.h>

#include "tools/text/svg.h"
#include "tools/text/table.h"

namespace uma::tools {
namespace {

TEST(TextTable, AlignsByCharacters) {
  const TextTable table({{"WHAT"}, {"TIME", TextTable::kRight, 6}, {"NOTE"}});
  EXPECT_EQ(table.lines({{"größer", "5 µs", ""}, {"a", "1234 ms", "slow"}}),
            (Cells{"WHAT       TIME  NOTE", "größer     5 µs", "a       1234 ms  slow"}));
  EXPECT_EQ(table.line({"too wide", "1", "x"}), "too wide       1  x");
}

TEST(Svg, KeepsTextAndAttributesInert) {
  Svg svg;
  svg.rect({0.004, 1.256, 2, 3}, {{"class", "\"><b>"}}, "<i>");
  svg.text(1, 2, "a&\x1b");
  EXPECT_EQ(svg.finish({0, 0, 9, 9}, {}),
            R"(<svg viewBox="0 0 9 9" role="img">)"
            R"(<rect x="0" y="1.26" width="2" height="3" class="&#34;&#62;&#60;b&#62;">)"
            R"(<title>&#60;i&#62;</title></rect><text x="1" y="2">a&#38;\x1b</text></svg>)");
}

TEST(Svg, NeverCutsALongPath) {
  const std::string steps(10'000, 'h');
  Svg svg;
  svg.path(steps, {});
  EXPECT_NE(svg.finish({}, {}).find(steps), std::string::npos);
}

}  // namespace
}  // namespace uma::tools
