// The engine under every exactly-once protocol: its window, its replays and their times.
#include "protocol/fabric/replay_queue.h"

#include <gtest/gtest.h>

#include <string>

namespace uma {
namespace {

struct Replays : testing::Test {
  Replays() {
    for (int index = 0; index < 4; ++index) queue.push(static_cast<char>('a' + index), 10);
  }

  std::string send_more() {
    queue.send_more([this](uint64_t sequence, char name) { note(sequence, name); });
    return std::exchange(sent, {});
  }
  std::string replay(ReplayOf which) {
    queue.replay(which, [this](uint64_t sequence, char name) { note(sequence, name); });
    return std::exchange(sent, {});
  }
  void note(uint64_t sequence, char name) { sent += std::to_string(sequence) + name; }

  // One letter for each tick: idle, wait, replay or give up.
  std::string ticks(size_t count, Duration step = 1s) {
    std::string verdicts;
    while (verdicts.size() < count)
      verdicts += "i.RG"[static_cast<size_t>(queue.tick(now += step))];
    return verdicts;
  }

  ReplayQueue<char> queue{{.window = 30,
                           .first_replay = 2s,
                           .longest_gap = 3s,
                           .give_up_after = 12s,
                           .longest_tick = 1s}};
  std::string sent;
  TimePoint now;
};

TEST_F(Replays, KeepToTheWindowAndSettleOnlyFromTheFront) {
  EXPECT_EQ(send_more(), "0a1b2c");
  EXPECT_EQ(queue.awaiting(3), nullptr);
  queue.mark_answered(1);
  queue.settle_answered();
  EXPECT_EQ(queue.awaiting(1), nullptr);
  EXPECT_EQ(send_more(), "");
  EXPECT_EQ(replay(ReplayOf::kUnanswered), "0a2c");
  EXPECT_EQ(replay(ReplayOf::kAll), "0a1b2c");
  queue.mark_answered(0);
  EXPECT_EQ(queue.first_unanswered(), 2U);
  queue.settle_before(~uint64_t{0});
  EXPECT_EQ(queue.awaiting(0), nullptr);
  EXPECT_EQ(queue.cost(), 10U);
  EXPECT_EQ(send_more(), "3d");
}

TEST_F(Replays, BackOffUntilThereIsProgressOrTimeRunsOut) {
  send_more();
  EXPECT_EQ(ticks(9), "..R.R..R.");
  queue.settle_before(1);
  EXPECT_EQ(queue.stalled(), 0s);
  EXPECT_EQ(ticks(13, 1h), "..R.R..R..R.G");
  queue.mark_answered(2);
  queue.give_up([this](char name) { sent += name; });
  EXPECT_EQ(sent, "bd");
  EXPECT_EQ(queue.next(), 4U);
  EXPECT_EQ(ticks(1), "i");
}

}  // namespace
}  // namespace uma
