// However often the window wraps, no address that a program may still use is handed out again.
#include <uma/ranges.h>

#include "tests/faults/attached.h"

namespace uma::test {
namespace {

constexpr size_t kWindowBytes = 256 << 20;
constexpr size_t kHeldBytes = 96 << 20;

struct Wrapping : testing::Test {
  // Goes round the window three times with allocations of this node.
  static void expect_spared(const void* held) {
    constexpr size_t kBytes = 48 << 20;
    const auto* first = static_cast<const char*>(held);
    for (size_t total = 0; total < 3 * kWindowBytes; total += kBytes) {
      const Allocation<char> fresh(0, kBytes);
      ASSERT_TRUE(fresh.data() + kBytes <= first || first + kHeldBytes <= fresh.data());
    }
  }

  // It fits only once all that was held has come back.
  static bool has_room_again() {
    return eventually([] {
      void* most = nullptr;
      return uma_alloc(0, kWindowBytes * 3 / 4, UMA_DIRECT, &most) == UMA_OK &&
             uma_free(most) == UMA_OK;
    });
  }

  void restart(const Words& daemons) const {
    for (const std::string& daemon : daemons) fabric.kill(daemon);
    fabric.repair();
  }

  const Fabric fabric{{"--window", "256MiB@0x800000000"}};
  std::optional<Attached> attached{std::in_place, fabric};
};

TEST_F(Wrapping, SparesAMulticastPointerUnderEveryManager) {
  uma_multicast object = 0;
  void* pointer = nullptr;
  check(uma_multicast_create(1, kHeldBytes, &object));
  check(uma_multicast_add_device(object, 0));
  check(uma_multicast_map(object, &pointer));
  expect_spared(pointer);
  restart({"manager"});
  expect_spared(pointer);
  check(uma_multicast_release(object));
  EXPECT_TRUE(has_room_again());
}

TEST_F(Wrapping, GetsBackTheRangesOfCollectiveAllocations) {
  void* pointer = nullptr;
  check(uma_alloc_all(UMA_WORLD, kHeldBytes, UMA_DIRECT, &pointer));
  expect_spared(pointer);
  check(uma_free(pointer));
  check(uma_alloc_contiguous(UMA_WORLD, kHeldBytes, UMA_DIRECT, &pointer));
  restart({"manager"});
  expect_spared(pointer);
  check(uma_free_contiguous(UMA_WORLD, &pointer));
  EXPECT_TRUE(has_room_again());
}

TEST_F(Wrapping, SparesALostNodesMemoryUntilThoseWhoMayPointToItHaveEnded) {
  void* pointer = nullptr;
  check(uma_alloc(1, kHeldBytes, UMA_MANAGED, &pointer));
  restart({"node-1"});
  expect_spared(pointer);
  restart({"manager"});
  expect_spared(pointer);
  attached.emplace(fabric);
  EXPECT_TRUE(has_room_again());
}

TEST_F(Wrapping, SparesTheMemoryOfANodeThatDiedWithTheManager) {
  void* pointer = nullptr;
  check(uma_alloc(1, kHeldBytes, UMA_DIRECT, &pointer));
  restart({"manager", "node-1"});
  expect_spared(pointer);
  attached.emplace(fabric);
  EXPECT_TRUE(has_room_again());
}

}  // namespace
}  // namespace uma::test
