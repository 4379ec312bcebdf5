// Joined accesses do what the same accesses do one by one.
#include "compat/cuda/kernel/combiner.h"

#include <gtest/gtest.h>

#include <cstring>
#include <random>

namespace uma::cuda {
namespace {

TEST(Combiner, JoinsAnyAccessesIntoRunsThatLoseNothing) {
  Combiner combiner;
  for (uint32_t seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    std::array<std::byte, 1024> memory{};
    std::array<std::byte, 1024> expected{};
    std::vector<std::span<std::byte>> ranges;
    for (size_t count = random() % 30, next = 0; count-- > 0;) {
      const size_t start = seed % 2 == 0 ? next + random() % 2 : random() % 200;
      ranges.push_back(std::span(memory).subspan(start, 1 + random() % 32));
      next = start + ranges.back().size();
    }
    const auto address_of = [](const void* pointer) { return reinterpret_cast<uint64_t>(pointer); };
    for (const std::span<std::byte> range : ranges) {
      const std::span data =
          std::span(expected).subspan(range.data() - memory.data(), range.size());
      for (std::byte& byte : data) byte = static_cast<std::byte>(random());
      combiner.add_store(address_of(range.data()), data);
    }
    uint64_t end = 0;
    for (const uma_piece& run : combiner.join()) {
      ASSERT_GT(address_of(run.fabric), end) << "seed " << seed;
      end = address_of(run.fabric) + run.bytes;
      std::memcpy(run.fabric, run.buffer, run.bytes);
    }
    combiner.clear();
    ASSERT_EQ(memory, expected) << "seed " << seed;

    std::vector<std::array<std::byte, 32>> results(ranges.size());
    for (size_t index = 0; index < ranges.size(); ++index)
      combiner.add_load(address_of(ranges[index].data()),
                        std::span(results[index]).first(ranges[index].size()));
    for (const uma_piece& run : combiner.join(seed % 3 * size_t{8}))
      std::memcpy(run.buffer, run.fabric, run.bytes);
    combiner.deal_out();
    combiner.clear();
    for (size_t index = 0; index < ranges.size(); ++index)
      ASSERT_EQ(std::memcmp(results[index].data(), ranges[index].data(), ranges[index].size()), 0);
  }
}

}  // namespace
}  // namespace uma::cuda
