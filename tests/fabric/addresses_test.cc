// The structures that hand out and look up addresses, each against a plain model.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <thread>

#include "base/failure.h"
#include "base/words.h"
#include "fabricd/window.h"
#include "libuma/vm/page_table.h"
#include "node/memory/hbm.h"

namespace uma {
namespace {

TEST(RangeAllocator, NeverOverlapsAndCoalescesWhatComesBack) {
  constexpr uint64_t kSize = 1000;
  std::mt19937 random(1);
  RangeAllocator allocator(kSize);
  std::vector<char> used(kSize);
  std::vector<std::pair<uint64_t, uint64_t>> taken;
  for (int round = 0; round < 5000 || !taken.empty(); ++round) {
    const uint64_t bytes = 1 + random() % 60;
    if (round < 5000 && random() % 5 < 3) {
      const auto start = allocator.take(bytes);
      ASSERT_EQ(start.has_value(), std::search_n(used.begin(), used.end(), bytes, 0) != used.end());
      if (!start) continue;
      for (uint64_t i = *start; i < *start + bytes; ++i) ASSERT_EQ(std::exchange(used.at(i), 1), 0);
      taken.emplace_back(*start, bytes);
    } else if (!taken.empty()) {
      std::swap(taken[random() % taken.size()], taken.back());
      allocator.give_back(taken.back().first, taken.back().second);
      std::fill_n(&used[taken.back().first], taken.back().second, 0);
      taken.pop_back();
    }
  }
  EXPECT_EQ(allocator.take(kSize), 0U);
}

TEST(Window, GoesUpwardAndReusesOnlyFreeAddressesAfterWrapping) {
  constexpr uint64_t kBase = 1 << 30;
  fabricd::Window window({kBase, 4 * kMiB});
  const auto lease = [&](NodeId node) -> uint64_t {
    const auto base = window.advance(kMiB);
    return base && window.claim(*base, kMiB, node) ? (base->value - kBase) / kMiB : 99;
  };
  EXPECT_EQ(lease(0), 0U);
  EXPECT_EQ(lease(0), 1U);
  window.end({kBase + kMiB}, 0);
  EXPECT_EQ(lease(0), 2U);
  EXPECT_EQ(lease(1), 3U);
  EXPECT_EQ(lease(0), 1U);
  EXPECT_EQ(lease(0), 99U);
  EXPECT_FALSE(window.claim({kBase + 3 * kMiB}, kMiB, 0));

  window.end_all(1, true);
  EXPECT_TRUE(window.find({kBase + 3 * kMiB + 5})->lost);
  EXPECT_EQ(lease(0), 3U);
  EXPECT_FALSE(window.find({kBase + 3 * kMiB + 5})->lost);
}

TEST(Window, NeverHandsOutWhatIsHeldAndAlwaysFindsWhatIsNot) {
  constexpr uint64_t kBase = 1 << 30;
  constexpr uint64_t kPages = 64;
  std::mt19937 random(5);
  fabricd::Window window({kBase, kPages * kPageBytes});
  std::set<std::pair<fabricd::Window::Range, NodeId>> holds;
  for (int round = 0; round < 3000; ++round) {
    if (random() % 16 >= holds.size()) {
      const fabricd::Window::Range range{{kBase + random() % (kPages - 8) * kPageBytes},
                                         (1 + random() % 8) * kPageBytes};
      const auto node = static_cast<NodeId>(random() % 3);
      window.hold(range, node);
      holds.emplace(range, node);
    } else if (round % 50 == 0) {
      window.end_all(0, true);
      std::erase_if(holds, [](const auto& hold) { return hold.second == 0; });
    } else {
      const auto hold = std::next(holds.begin(), static_cast<int>(random() % holds.size()));
      window.drop(hold->first, hold->second);
      holds.erase(hold);
    }
    std::string pages(kPages, '.');
    for (const auto& [range, node] : holds) {
      std::fill_n(&pages[(range.base.value - kBase) / kPageBytes], range.bytes / kPageBytes, '#');
    }
    const std::string wanted(1 + random() % 20, '.');
    const auto base = window.advance(wanted.size() * kPageBytes);
    ASSERT_EQ(base.has_value(), pages.find(wanted) != std::string::npos) << pages;
    if (!base) continue;
    ASSERT_EQ(pages.substr((base->value - kBase) / kPageBytes, wanted.size()), wanted);
  }
}

TEST(Window, ANewManagerGoesOnPastAllThatWasHandedOut) {
  fabricd::Window before({});
  const VirtualAddress last = *before.advance(kGiB);
  fabricd::Window after({});
  after.resume_from(before.horizon());
  EXPECT_GE(*after.advance(kPageBytes), last + kGiB);
}

lib::Entry entry_at(uint64_t base) { return {.extent = {.base = {base}, .bytes = ~base}}; }

TEST(PageTable, AgreesWithAnOrderedSet) {
  std::mt19937 random(2);
  lib::PageTable table;
  std::set<uint64_t> model;
  for (int round = 0; round < 30000; ++round) {
    const uint64_t base = random() % 5000;
    if (random() % 2 == 0) {
      ASSERT_TRUE(table.put(entry_at(base)));
      model.insert(base);
    } else {
      table.erase({base});
      model.erase(base);
    }
    const uint64_t asked = random() % 5000;
    lib::Entry entry{};
    const auto above = model.lower_bound(asked);
    ASSERT_EQ(table.ceiling({asked}, entry) ? entry.extent.base.value : ~0U,
              above != model.end() ? *above : ~0U);
    const auto past = model.upper_bound(asked);
    ASSERT_EQ(table.floor({asked}, entry) ? entry.extent.base.value : ~0U,
              past != model.begin() ? *std::prev(past) : ~0U);
  }
}

TEST(PageTable, AReaderNeverSeesAChangeHalfMade) {
  lib::PageTable table;
  for (uint64_t base = 0; base < 2000; base += 2) ASSERT_TRUE(table.put(entry_at(base)));
  std::atomic<bool> done{false};
  const std::jthread writer([&] {
    std::mt19937 random(3);
    for (int round = 0; round < 200000; ++round) {
      EXPECT_TRUE(table.put(entry_at(random() % 2000 | 1)));
      table.erase({random() % 2000 | 1});
    }
    done = true;
  });
  for (uint64_t base = 0; !done; base = (base + 2) % 2000) {
    lib::Entry entry{};
    ASSERT_TRUE(table.floor({base}, entry));
    ASSERT_EQ(entry.extent.bytes, ~base);
  }
}

TEST(Words, MoveLikeMemmoveAtEveryAlignment) {
  std::mt19937_64 random(4);
  for (int round = 0; round < 5000; ++round) {
    std::vector<uint8_t> actual(512);
    std::iota(actual.begin(), actual.end(), 0);
    std::vector<uint8_t> expected = actual;
    const size_t to = random() % 200;
    const size_t from = random() % 200;
    const size_t bytes = random() % 200;
    std::memmove(&expected[to], &expected[from], bytes);
    move_words(&actual[to], &actual[from], bytes);

    const uint64_t mask = round == 0 ? ~uint64_t{0} : random();
    for (size_t i = 0; i < 64; ++i) {
      if ((mask >> i & 1) != 0) expected[to + i] = expected[400 + i];
    }
    write_masked_words(&actual[to], &actual[400], mask);
    ASSERT_EQ(actual, expected) << "round " << round;
  }
}

TEST(Hbm, ChecksKeyChannelRightsAndBounds) {
  constexpr ChannelId kMine{1};
  node::Hbm hbm(3, 2, kMiB, system_random());
  const node::Block block = hbm.allocate(1, 5000, kMine, false);
  EXPECT_EQ(block.address.port(), PortId::of(3, 1));
  std::byte* data = nullptr;
  EXPECT_EQ(hbm.open(kMine, block.address, block.key, 8192, Access::kWrite, data), UMA_OK);
  EXPECT_EQ(hbm.open(kMine, block.address, block.read_only_key, 8, Access::kRead, data), UMA_OK);
  EXPECT_EQ(hbm.open(kMine, block.address, block.read_only_key, 8, Access::kWrite, data),
            UMA_ERROR_ACCESS_DENIED);
  EXPECT_EQ(hbm.open(ChannelId{2}, block.address, block.key, 8, Access::kRead, data),
            UMA_ERROR_ACCESS_DENIED);
  EXPECT_EQ(hbm.open(kMine, block.address + 8185, block.key, 8, Access::kRead, data),
            UMA_ERROR_OUT_OF_BOUNDS);
  EXPECT_EQ(hbm.open(kMine, block.address + 8, block.key, ~uint64_t{0}, Access::kRead, data),
            UMA_ERROR_OUT_OF_BOUNDS);
  EXPECT_EQ(hbm.open(kMine, {block.address.value - 8}, block.key, 8, Access::kRead, data),
            UMA_ERROR_OUT_OF_BOUNDS);
  EXPECT_THROW(hbm.allocate(1, kMiB, kMine, false), Failure);

  hbm.free(block);
  hbm.recycle(block);
  const node::Block next = hbm.allocate(1, kMiB, kMine, false);
  EXPECT_EQ(next.address, block.address);
  for (const GrantKey key : {block.key, block.read_only_key, GrantKey::kNone}) {
    EXPECT_EQ(hbm.open(kMine, block.address, key, 8, Access::kRead, data), UMA_ERROR_NOT_MAPPED);
  }
}

}  // namespace
}  // namespace uma
