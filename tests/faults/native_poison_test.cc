// Poison reaches those who map the memory, as it reaches those who send packets.
#include <atomic>
#include <sstream>
#include <thread>

#include "tests/faults/attached.h"

namespace uma::test {
namespace {

struct NativePoison : testing::TestWithParam<unsigned> {
  void chaos(const Words& arguments) const {
    ASSERT_TRUE(run_uma(arguments, fabric.environment()).ok());
  }
  void poison(const void* word) const {
    std::ostringstream address;
    address << word;
    chaos({"chaos", "poison", "--size", "8", "--address", address.str()});
  }
  void heal() const { chaos({"chaos", "heal"}); }

  static uma_status load_through_pointer(const uint64_t& word, uint64_t& value) {
    return attempt([&] { value = *static_cast<const volatile uint64_t*>(&word); });
  }

  const Fabric fabric;
  const Attached attached{fabric};
  const Allocation<uint64_t> words{0, 8192, GetParam()};
};

TEST_P(NativePoison, FailsCallsAndLoadsOfThoseBytesUntilItIsHealed) {
  const Allocation<uint64_t> other(0, 8192);
  words[9] = words[10] = 7;
  poison(&words[10]);
  uint64_t value = 0;
  EXPECT_TRUE(refused(uma_copy(&value, &words[10], 8), UMA_ERROR_POISONED, "poisoned"));
  EXPECT_EQ(uma_copy(other.data(), words.data(), 8192 * sizeof value), UMA_ERROR_POISONED);
  EXPECT_EQ(add_one(&words[10]), UMA_ERROR_POISONED);
  EXPECT_EQ(load_through_pointer(words[10], value), UMA_ERROR_POISONED);
  EXPECT_EQ(load_through_pointer(words[9], value), UMA_OK);
  EXPECT_EQ(value, 7U);
  EXPECT_TRUE(query(other.data()).native);

  uma_handle handle{};
  check(uma_export(words.data(), &handle));
  EXPECT_TRUE(in_other_program(fabric, 0, [&] {
    void* imported = nullptr;
    check(uma_import(&handle, 0, &imported));
    EXPECT_EQ(load_through_pointer(static_cast<uint64_t*>(imported)[10], value),
              UMA_ERROR_POISONED);
  }));

  heal();
  EXPECT_TRUE(query(words.data()).native);
  EXPECT_EQ(++words[10], 8U);
}

TEST_P(NativePoison, LosesNoUpdateToTheRestOfTheAllocationAsItComesAndGoes) {
  std::atomic<uint64_t> added = 0;
  {
    const auto keep_adding = [&](const std::stop_token& stop, bool by_call) {
      for (; !stop.stop_requested(); ++added) {
        if (by_call) {
          ASSERT_EQ(add_one(words.data()), UMA_OK);
        } else {
          __atomic_fetch_add(words.data(), 1, __ATOMIC_SEQ_CST);
        }
      }
    };
    const std::jthread calls(keep_adding, true);
    const std::jthread instructions(keep_adding, false);
    for (int round = 0; round < 3; ++round) {
      poison(&words[10]);
      heal();
    }
  }
  EXPECT_EQ(words[0], added);
}

INSTANTIATE_TEST_SUITE_P(Memory, NativePoison, testing::Values(UMA_DIRECT, UMA_PRIVATE));

}  // namespace
}  // namespace uma::test
