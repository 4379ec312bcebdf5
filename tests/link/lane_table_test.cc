// The table of lanes, against a std::map.
#include "protocol/link/lane_table.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace uma {
namespace {

TEST(LaneTable, AgreesWithAMapAsItGrowsAndEmpties) {
  for (uint32_t seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    std::vector<Lane> lanes(1 + random() % 200);
    for (Lane& lane : lanes) lane = seed % 2 == 0 ? random() : random() % 1024;
    LaneTable<uint32_t> table;
    std::map<Lane, uint32_t> model;
    for (uint32_t step = 0; step < 4000; ++step) {
      const Lane lane = lanes[random() % lanes.size()];
      const uint32_t* found = table.find(lane);
      ASSERT_EQ(found != nullptr, model.contains(lane)) << "seed " << seed;
      if (step % 2000 < 500 && random() % 4 != 0) {
        ASSERT_EQ(table[lane] += step, model[lane] += step) << "seed " << seed;
      } else if (found != nullptr) {
        ASSERT_EQ(*found, model.extract(lane).mapped()) << "seed " << seed;
        table.erase(lane);
      }
      ASSERT_EQ(table.size(), model.size()) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace uma
