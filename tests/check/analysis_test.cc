// The analysis against seeded random logs, and the shaker's rules.
#include "tools/check/analysis/analysis.h"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

#include "libuma/inspect/dice.h"
#include "libuma/inspect/footprint.h"

namespace uma::check {
namespace {

constexpr uint32_t kRanks = 4;
constexpr uint64_t kGpu0 = FabricAddress::of(PortId::of(1, 0)).value;
constexpr uint64_t kGpu1 = FabricAddress::of(PortId::of(1, 1)).value;

class Log {
 public:
  void add(uint32_t process, Kind kind, uint64_t place = 0, uint64_t bytes = 0, unsigned flags = 0,
           uint64_t word = 0) {
    events.push_back({.kind = kind,
                      .flags = static_cast<uint16_t>(flags),
                      .process = process,
                      .address = place,
                      .place = place,
                      .bytes = bytes,
                      .word = word,
                      .stack = {events.size() + 1}});
  }
  std::vector<Finding> findings() const {
    Analysis analysis;
    for (const Event& event : events) analysis.take(event);
    return analysis.finish();
  }

  std::vector<Event> events;
};

// The oracle keeps, for each event, the set of all events before it.
TEST(Analysis, FindsExactlyTheUnorderedWrites) {
  constexpr size_t kEvents = 40;
  constexpr uint64_t kBlock = 32;
  size_t races = 0;
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    using Past = std::bitset<kEvents>;
    std::array<Past, kRanks> past;
    std::array<Past, 8> taught;
    std::array<size_t, 8> last_write;
    last_write.fill(kEvents);
    std::set<std::pair<uint64_t, uint64_t>> expected;
    Log log;
    for (size_t i = 0; i < kEvents; ++i) {
      const uint32_t rank = random() % kRanks;
      const size_t first = random() % 6;
      const size_t count = 1 + random() % 3;
      const bool writes = random() % 3 == 0;
      past[rank].set(i);
      log.add(rank, writes ? Kind::kWrite : Kind::kRead, kGpu0 + first * kBlock, count * kBlock);
      Past lesson = past[rank];
      for (size_t block = first; block < first + count; ++block) lesson |= taught[block];
      if (!writes) past[rank] = lesson;
      for (size_t block = first; writes && block < first + count; ++block) {
        const size_t earlier = std::exchange(last_write[block], i);
        if (earlier != kEvents && !past[rank][earlier]) expected.emplace(earlier + 1, i + 1);
        taught[block] = lesson;
      }
    }
    std::set<std::pair<uint64_t, uint64_t>> found;
    for (const Finding& finding : log.findings()) {
      ASSERT_EQ(finding.kind, Finding::kWriteRace);
      found.emplace(finding.steps.front().stack[0], finding.steps.back().stack[0]);
    }
    ASSERT_EQ(found, expected) << "seed " << seed;
    races += found.size();
  }
  EXPECT_GT(races, 500U);
}

// One rank writes a buffer and hands it to another, in one of five ways. Returns what is found if
// the hand-over is `broken`.
Finding::Kind hand_over(Log& log, unsigned way, uint32_t from, uint32_t to, bool broken) {
  constexpr uint64_t kFlag = kGpu0 + 4096;
  const unsigned cached = way >= 3 ? kCached : 0;
  const unsigned signalled = way == 2 && !broken ? kSignalled : 0;
  const uint64_t flag = way == 1 && broken ? kGpu1 : kFlag;
  log.add(from, Kind::kWrite, kGpu0, 256, (cached != 0 ? cached : unsigned{kPosted}) | signalled,
          flag);
  if (way == 0 && !broken) log.add(from, Kind::kQuiet);
  if (way == 1) log.add(from, Kind::kFence);
  if (way >= 3) log.add(from, way == 3 && broken ? Kind::kQuiet : Kind::kRelease);
  log.add(from, Kind::kWrite, flag, 8, kAtomic | kPosted | signalled, flag);
  log.add(to, Kind::kRead, flag, 8, kAtomic);
  if (way != 4 || !broken) log.add(to, Kind::kAcquire);
  log.add(to, Kind::kRead, kGpu0, 256, cached);
  if (way < 3) return Finding::kMissingFence;
  return way == 3 ? Finding::kMissingRelease : Finding::kMissingAcquire;
}

TEST(Analysis, FindsTheOneBrokenLinkOfAChain) {
  constexpr unsigned kLinks = 12;
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    const unsigned broken = random() % (size_t{2} * kLinks);
    std::vector<Finding::Kind> expected;
    Log log;
    uint32_t holder = 0;
    for (unsigned link = 0; link < kLinks; ++link) {
      const uint32_t next = (holder + 1 + random() % (kRanks - 1)) % kRanks;
      const Finding::Kind kind = hand_over(log, random() % 5, holder, next, link == broken);
      if (link == broken) expected.push_back(kind);
      holder = next;
    }
    std::vector<Finding::Kind> found;
    for (const Finding& finding : log.findings()) found.push_back(finding.kind);
    ASSERT_EQ(found, expected) << "seed " << seed;
  }
}

TEST(Analysis, AFastRanksNextArrivalOrdersNothing) {
  Log log;
  log.add(0, Kind::kArrive, 9, 2);
  log.add(1, Kind::kArrive, 9, 2);
  log.add(0, Kind::kDepart, 9);
  log.add(0, Kind::kWrite, kGpu0, 64);
  log.add(0, Kind::kArrive, 9, 2);
  log.add(1, Kind::kDepart, 9);
  log.add(1, Kind::kWrite, kGpu0, 64);
  EXPECT_EQ(log.findings().size(), 1U);
}

TEST(Analysis, AnOwnerThatExitsFirstLeavesNoLeak) {
  Log log;
  log.add(0, Kind::kAllocate, kGpu0, 64);
  log.add(1, Kind::kImport, kGpu0);
  log.add(0, Kind::kExit);
  log.add(0, Kind::kSignal, kOutsideKey);
  log.add(1, Kind::kObserve, kOutsideKey);
  log.add(1, Kind::kExit);
  EXPECT_TRUE(log.findings().empty());
}

TEST(Analysis, SurvivesAnyLog) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    const auto any = [&] {
      const uint64_t values[] = {0, 1, 8, 16, 24, 4096, 8192, UINT64_MAX - 7, UINT64_MAX};
      return values[random() % std::size(values)];
    };
    Log log;
    for (int i = 0; i < 300; ++i) {
      log.add(random() % 3, static_cast<Kind>(random() % 20), any(), any(), random(), any());
      log.events.back().address = any();
    }
    for (const Finding& finding : log.findings()) ASSERT_FALSE(finding.steps.empty());
  }
}

TEST(Dice, ASeedFixesTheChoicesAndDelaysThinOut) {
  using lib::inspect::Dice;
  const auto total = [](const Dice& dice, uint64_t count) {
    Duration sum{};
    for (uint64_t n = 0; n < count; ++n) {
      sum += dice.stall(lib::inspect::Point::kAcquire, n) + dice.pause(n);
    }
    return sum;
  };
  EXPECT_EQ(total({1, 0}, 100), total({1, 0}, 100));
  EXPECT_NE(total({1, 0}, 100), total({2, 0}, 100));
  EXPECT_NE(total({1, 0}, 100), total({1, 1}, 100));
  EXPECT_GT(total({1, 0}, 100), 50ms);
  EXPECT_LT(total({1, 0}, 200'000), 1s);
}

TEST(Footprint, KeepsOnlyTheOrderThatTheModelPromises) {
  using lib::inspect::Footprint;
  const auto of = [](uint64_t fences, uint64_t address, Footprint::Use use) {
    Footprint footprint(fences);
    footprint.add({address}, 8, use);
    return footprint;
  };
  const Footprint put = of(0, kGpu0, Footprint::kWrite);
  EXPECT_TRUE(put.precedes(of(0, kGpu0 + 4, Footprint::kRead)));
  EXPECT_TRUE(put.precedes(of(0, kGpu0, Footprint::kAdd)));
  EXPECT_FALSE(put.precedes(of(0, kGpu0 + 8, Footprint::kWrite)));
  EXPECT_TRUE(put.precedes(of(1, kGpu0 + 8, Footprint::kWrite)));
  EXPECT_FALSE(put.precedes(of(1, kGpu1, Footprint::kWrite)));
  EXPECT_FALSE(of(0, kGpu0, Footprint::kAdd).precedes(of(0, kGpu0, Footprint::kAdd)));
}

}  // namespace
}  // namespace uma::check
