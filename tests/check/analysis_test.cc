// The analysis of host code, and the structures under it, against seeded random recordings.
#include <gtest/gtest.h>

#include <random>

#include "tests/check/recording.h"

namespace uma::check {
namespace {

constexpr uint32_t kRanks = 4;
constexpr uint64_t kFlag = kGpu0 + 4096;

TEST(Clock, KnowsExactlyWhatItsPartsCover) {
  std::mt19937 random(1);
  const auto any = [&] {
    const auto pick = [&](unsigned count) { return static_cast<uint32_t>(random() % count); };
    const uint32_t group = pick(3);
    return Moment{{pick(2), static_cast<Stage>(pick(2)), group, group == 0 ? 0 : pick(3)},
                  1U + pick(20)};
  };
  for (int round = 0; round < 300; ++round) {
    std::array<Clock, 2> clocks;
    std::vector<Moment> parts;
    for (int i = 0; i < 10; ++i) clocks[i % 2].join(parts.emplace_back(any()));
    const Clock both = clocks[0].meet(clocks[1]);
    Clock either = clocks[0];
    either.join(clocks[1]);
    for (int i = 0; i < 50; ++i) {
      const Moment asked = any();
      ASSERT_EQ(either.knows(asked),
                std::ranges::any_of(parts, [&](const Moment& part) { return part.covers(asked); }));
      ASSERT_EQ(both.knows(asked), clocks[0].knows(asked) && clocks[1].knows(asked));
    }
  }
}

TEST(Shadow, AgreesWithAByteForEachByte) {
  constexpr uint64_t kBase = 64 * 4096 - 5000;  // across pages and chunks
  std::mt19937 random(2);
  Shadow shadow;
  std::vector<bool> model(10000);
  for (int round = 0; round < 2000; ++round) {
    const uint64_t begin = random() % model.size();
    const uint64_t end =
        std::min(model.size(), begin + 1 + random() % (round % 9 == 0 ? 9000 : 50));
    uint64_t next = begin;
    const bool value = random() % 2 == 0;
    if (round % 7 == 0) {
      shadow.erase(kBase + begin, kBase + end);
      std::fill_n(model.begin() + static_cast<ptrdiff_t>(begin), end - begin, false);
      continue;
    }
    shadow.update(kBase + begin, kBase + end, [&](Cell& cell, uint64_t place) {
      ASSERT_EQ(place, kBase + next);
      for (unsigned byte = cell.begin; byte < cell.end; ++byte, ++next) {
        if (model[next] != cell.was_written) FAIL() << "byte " << next << " in round " << round;
        model[next] = value;
      }
      cell.was_written = value;
    });
    ASSERT_EQ(next, end);
  }
}

// One rank writes a buffer and hands it to another, in one of five ways. Returns what is found if
// the hand-over is `broken`.
Finding::Kind hand_over(Recording& log, unsigned way, Who from, Who to, bool broken) {
  const unsigned cached = way >= 3 ? kCached : 0U;
  const unsigned signalled = way == 2 && !broken ? kSignalled : 0U;
  const uint64_t flag = way == 1 && broken ? kGpu1 : kFlag;
  log.write(from, kGpu0, (cached != 0 ? cached : unsigned{kPosted}) | signalled).word = flag;
  if (way == 0 && !broken) log.add(from, Kind::kQuiet);
  if (way == 1) log.add(from, Kind::kFence);
  if (way >= 3) log.add(from, way == 3 && broken ? Kind::kQuiet : Kind::kRelease);
  const uint64_t value = log.events.size();
  log.raise(from, flag, value, kPosted | signalled).word = flag;
  log.see(to, flag, value);
  if (way != 4 || !broken) log.add(to, Kind::kAcquire);
  log.read(to, kGpu0, cached);
  if (way < 3) return Finding::kMissingFence;
  return way == 3 ? Finding::kMissingRelease : Finding::kMissingAcquire;
}

TEST(Analysis, FindsTheOneBrokenLinkOfAChain) {
  constexpr unsigned kLinks = 12;
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    const unsigned broken = random() % (size_t{2} * kLinks);
    Kinds expected;
    Recording log;
    uint32_t holder = 0;
    for (unsigned link = 0; link < kLinks; ++link) {
      const uint32_t next = (holder + 1 + random() % (kRanks - 1)) % kRanks;
      const auto kind = hand_over(log, random() % 5, host(holder), host(next), link == broken);
      if (link == broken) expected.push_back(kind);
      holder = next;
    }
    ASSERT_EQ(log.kinds(), expected) << "seed " << seed;
  }
}

TEST(Analysis, AFastRanksNextArrivalOrdersNothing) {
  Recording log;
  log.add(host(0), Kind::kArrive, 9, 2, 0, 0);
  log.add(host(1), Kind::kArrive, 9, 2, 0, 1);
  log.add(host(0), Kind::kDepart, 9, 0, 0, 0);
  log.write(host(0), kGpu0);
  log.add(host(0), Kind::kArrive, 9, 2, 0, 0);
  log.add(host(1), Kind::kDepart, 9, 0, 0, 1);
  log.write(host(1), kGpu0);
  EXPECT_EQ(log.kinds(), Kinds{Finding::kWriteRace});
}

TEST(Analysis, AReadIsAfterTheWriteThatItSawAndNoLaterOne) {
  for (const uint64_t seen : {1, 2}) {
    Recording log;
    log.raise(host(0), kFlag, 1);
    log.write(host(0), kGpu0);
    log.raise(host(0), kFlag, 2);
    log.see(host(1), kFlag, seen);
    log.read(host(1), kGpu0);
    EXPECT_EQ(log.kinds(), seen == 1 ? Kinds{Finding::kReadWriteRace} : Kinds{});
  }
}

TEST(Analysis, AWaitThatAnOlderValueWouldEndOrdersNothingNew) {
  for (const uint64_t awaited : {1, 2}) {
    Recording log;
    log.raise(host(0), kFlag, 1);
    log.write(host(0), kGpu0);
    log.raise(host(0), kFlag, 2);
    Event& wait = log.see(host(1), kFlag, 2);
    wait.operation = Operation::kAtLeast;
    wait.word = awaited;
    log.read(host(1), kGpu0);
    EXPECT_EQ(log.kinds(), awaited == 1 ? Kinds{Finding::kStaleSignal} : Kinds{});
  }
}

TEST(Analysis, ASharedCounterSaysNothingOfOneSender) {
  for (const uint64_t awaited : {1, 2}) {
    Recording log;
    log.add(host(2), Kind::kAllocate, kGpu0, 8192);
    log.write(host(0), kGpu0);
    for (const unsigned sender : {0, 1})
      log.raise(host(sender), kFlag, 1).operation = Operation::kAdd;
    Event& wait = log.see(host(2), kFlag, 2);
    wait.operation = Operation::kAtLeast;
    wait.word = awaited;
    log.read(host(2), kGpu0);
    EXPECT_EQ(log.kinds(), awaited == 1 ? Kinds{Finding::kStaleSignal} : Kinds{});
  }
}

TEST(Analysis, OneWordMayBeAFlagButAnArrayIsData) {
  for (const unsigned words : {1, 16}) {
    Recording log;
    for (const unsigned rank : {0, 1}) {
      for (uint64_t word = 0; word < words; ++word) {
        log.add(host(rank), rank == 0 ? Kind::kRead : Kind::kWrite, kGpu0 + 8 * word, 8,
                kInstruction | kValued, rank)
            .stack = {rank + 1U};
      }
    }
    EXPECT_EQ(log.kinds(), words == 1 ? Kinds{} : Kinds{Finding::kReadWriteRace});
  }
}

TEST(Analysis, ThreadsThatRaceAreAWarningUnlessStrict) {
  for (const unsigned strict : {0U, unsigned{kStrict}}) {
    Recording log;
    log.add(host(0), Kind::kStart, 0, 0, strict);
    log.write(host(0, 1), kGpu0);
    log.add(host(0, 1), Kind::kSignal, 7, 0, kAmongThreads);
    log.add(host(0, 2), Kind::kObserve, 7, 0, kAmongThreads);
    log.write(host(0, 2), kGpu0);
    log.write(host(0, 3), kGpu0);
    const std::vector<Finding> findings = log.findings();
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_EQ(findings[0].steps.back().agent, 3U);
    EXPECT_EQ(findings[0].is_warning(), strict == 0);
  }
}

TEST(Analysis, AFreeRacesWithAnAccessThatItDidNotWaitFor) {
  for (const bool waits : {false, true}) {
    Recording log;
    log.add(host(0), Kind::kAllocate, kGpu0, 64);
    log.read(host(1), kGpu0);
    log.add(host(1), Kind::kSignal, 7);
    if (waits) log.add(host(0), Kind::kObserve, 7);
    log.add(host(0), Kind::kFree, kGpu0);
    EXPECT_EQ(log.kinds(), waits ? Kinds{} : Kinds{Finding::kUseAfterFree});
  }
}

TEST(Analysis, AnOwnerThatExitsFirstLeavesNoLeak) {
  Recording log;
  log.add(host(0), Kind::kAllocate, kGpu0, 64);
  log.add(host(1), Kind::kImport, kGpu0);
  log.add(host(0), Kind::kExit);
  log.add(host(0), Kind::kSignal, kOutsideKey);
  log.add(host(1), Kind::kObserve, kOutsideKey);
  log.add(host(1), Kind::kExit);
  EXPECT_EQ(log.kinds(), Kinds{});
}

TEST(Analysis, SurvivesAnyRecording) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const auto any = [&] {
      const uint64_t values[] = {0, 1, 8, 8, 16, 24, 4096, 8192, UINT64_MAX - 7, UINT64_MAX};
      return values[random() % std::size(values)];
    };
    const auto pick = [&](unsigned count) { return static_cast<uint8_t>(random() % count); };
    Recording log;
    for (int i = 0; i < 500; ++i) {
      const Who who{pick(3), static_cast<Actor>(pick(5)), pick(4), pick(3), pick(2)};
      const auto kind = static_cast<Kind>(pick(2) == 0 ? 3 + pick(2) : pick(40));
      const uint64_t mask = random();
      Event& event = log.add(who, kind, any(), any(), random() & mask, any());
      event.address = any();
      event.word = any();
      event.space = static_cast<Space>(pick(5));
      event.scope = static_cast<Scope>(pick(5));
      event.operation = static_cast<Operation>(pick(8));
    }
    for (const Finding& finding : log.findings()) ASSERT_FALSE(finding.steps.empty());
  }
}

}  // namespace
}  // namespace uma::check
