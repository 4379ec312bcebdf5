// --shake holds a rank until the others cannot go on, and only within its bounds.

#include <csignal>

#include "libuma/inspect/board.h"
#include "tests/support/fabric.h"

namespace uma::test {
namespace {

using lib::inspect::Board;
using lib::inspect::HoldBudget;
using lib::inspect::look_at_thread;
using lib::inspect::ThreadState;

Result shake(int seed, const Words& arguments) {
  Words command{"run", "--shake", std::to_string(seed),  "--deadline=60", "--keep-going", "-n",
                "2",   "--",      program("shake_ranks")};
  // A rank that has seen a wrong value leaves the other waiting.
  if (arguments[0] != "outlive") std::erase(command, "--keep-going");
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run_uma(command);
}

TEST(Schedule, OverturnsASkewOf20Milliseconds) {
  for (const char* name : {"reuse", "late_writer"}) {
    std::vector<int> failing;
    for (int seed = 1; seed <= 10; ++seed) {
      if (shake(seed, {name}).ended(1, "saw a wrong value")) failing.push_back(seed);
    }
    ASSERT_GE(failing.size(), 3U) << name;
    for (const int seed : {failing[0], failing[1]})
      EXPECT_TRUE(shake(seed, {name, "fixed"}).ok()) << name << ", seed " << seed;
  }
}

TEST(Schedule, ASpinThatNobodySeesEnds) {
  for (int seed = 1; seed <= 2; ++seed) EXPECT_TRUE(shake(seed, {"spin_on_own_memory"}).ok());
}

TEST(Schedule, NobodyWaitsForARankThatIsStoppedOrKilled) {
  for (int seed = 1; seed <= 4; ++seed)
    EXPECT_TRUE(shake(seed, {"outlive"}).ended(128 + SIGKILL, "rank 0 has done its work"));
}

TEST(HoldBudget, HoldsStayWithinTheAllowanceAndAShareOfTheRun) {
  const auto budget = std::make_unique<HoldBudget>();
  const TimePoint start{1h};
  constexpr Duration kRun = 100s;
  Duration held{};
  Duration streak{};
  for (TimePoint now = start; now < start + kRun; now += 1ms) {
    if (!budget->is_open(now)) {
      EXPECT_TRUE(streak == 0s || streak >= HoldBudget::kLongestHold);
      streak = {};
      continue;
    }
    for (int agent = 0; agent < 3; ++agent) budget->charge(now, now + 1ms);
    held += 1ms;
    streak += 1ms;
  }
  EXPECT_EQ(budget->spent(), held);
  EXPECT_LE(held, HoldBudget::kAllowance + kRun / HoldBudget::kShare + 1ms);
  EXPECT_GE(held, kRun / HoldBudget::kShare);
}

TEST(Board, AFullOneTakesThePlacesOfTheDead) {
  const Scratch scratch;
  Board& board = Board::open(scratch.file("board").c_str());
  Process child({"true"});
  const int dead = child.pid();
  ASSERT_TRUE(child.wait().ok());
  const auto* place = board.join(dead);
  for (uint32_t count = 1; count < Board::kMaxAgents; ++count)
    ASSERT_NE(board.join(gettid()), nullptr);
  EXPECT_EQ(Board::open(scratch.file("board").c_str()).agents().size(), Board::kMaxAgents);
  EXPECT_EQ(board.join(gettid()), place);
  EXPECT_EQ(board.join(gettid()), nullptr);
  EXPECT_EQ(look_at_thread(dead), ThreadState::kGone);
  EXPECT_EQ(look_at_thread(gettid()), ThreadState::kGoing);
}

TEST(Board, AProcessThatCannotHaveTheFileHasItsOwn) {
  const Scratch scratch;
  const std::string path = scratch.file("on another host/board");
  EXPECT_NE(Board::open(path.c_str()).join(gettid()), nullptr);
  EXPECT_TRUE(Board::open(path.c_str()).agents().empty());
}

}  // namespace
}  // namespace uma::test
