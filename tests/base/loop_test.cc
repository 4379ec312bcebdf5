// The event loop: order, level triggers, sleeping, and destruction from callbacks.
#include "net/loop/loop.h"

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <list>
#include <optional>

#include "base/failure.h"
#include "base/fd.h"
#include "net/loop/platform.h"

namespace uma {
namespace {

struct LoopTest : testing::Test {
  bool until(const std::function<bool()>& done) { return loop.run_until(done, Clock::now() + 30s); }
  // Returns the number of times that the loop woke.
  int run_for(Duration duration) {
    int wakes = 0;
    loop.run_until([&] { return ++wakes < 0; }, Clock::now() + duration);
    return wakes;
  }
  std::function<void()> note(char event) {
    return [this, event] { events += event; };
  }

  static std::function<void()> answer(const Fd& bell, std::function<void()> then) {
    return [&bell, then = std::move(then)] {
      clear_doorbell(bell.get());
      then();
    };
  }

  Loop loop;
  std::string events;
};

TEST_F(LoopTest, TimersFireAtTheirLastDeadline) {
  const TimePoint start = Clock::now();
  Timer postponed(loop, [&] {
    EXPECT_GE(loop.now(), start + 20ms);
    events += 'p';
  });
  Timer advanced(loop, note('a'));
  Timer cancelled(loop, note('c'));
  advanced.set(start + 1h);
  advanced.set(start);
  postponed.set(start + 1ms);
  postponed.set(start + 20ms);
  cancelled.set(start);
  cancelled.cancel();
  ASSERT_TRUE(until([&] { return events.size() == 2; }));
  EXPECT_EQ(events, "ap");
  EXPECT_EQ(postponed.deadline(), kNever);
}

TEST_F(LoopTest, DeferredWorkRunsOnceAndInTheSameRound) {
  Deferred second(loop, note('2'));
  Deferred first(loop, [&] {
    events += '1';
    second.schedule();
  });
  loop.post([&] {
    loop.post(note('n'));
    first.schedule();
    first.schedule();
  });
  ASSERT_TRUE(until([&] { return events.ends_with('n'); }));
  EXPECT_EQ(events, "12n");
}

TEST_F(LoopTest, WatchFiresWhileReadableAndNotWhilePaused) {
  const Fd bell = make_doorbell();
  ring_doorbell(bell.get());
  Watch watch(loop, bell.get(), note('r'));
  ASSERT_TRUE(until([&] { return events.size() >= 3; }));

  watch.set_paused(true);
  events.clear();
  EXPECT_LT(run_for(10ms), 10);
  watch.when_writable(note('w'));
  ASSERT_TRUE(until([&] { return events == "w"; }));
  watch.set_paused(false);
  ASSERT_TRUE(until([&] { return events.ends_with('r'); }));

  clear_doorbell(bell.get());
  EXPECT_LT(run_for(10ms), 10);
}

TEST_F(LoopTest, APausedWatchSleepsThroughAHangUpAndThenSeesIt) {
  int ends[2] = {};
  ASSERT_EQ(pipe(ends), 0);
  const Fd reader(ends[0]);
  Watch watch(loop, reader.get(), note('r'));
  watch.set_paused(true);
  close(ends[1]);
  EXPECT_LT(run_for(10ms), 10);
  EXPECT_EQ(events, "");
  watch.set_paused(false);
  EXPECT_TRUE(until([&] { return events.size() >= 2; }));
}

TEST_F(LoopTest, AWatchFiresForEachRingWhetherTheLoopSleptOrWasBusy) {
  const Fd bell = make_doorbell();
  const Watch watch(loop, bell.get(), answer(bell, note('r')));
  std::optional<Poller> busy;
  for (const char* expected : {"r", "rr", "rrr", "rrrr"}) {
    ring_doorbell(bell.get());
    ASSERT_TRUE(until([&] { return events == expected; }));
    if (events == "rr") {
      busy.emplace(loop, Poller::Handlers{[] { return true; }, [] { return true; }});
    }
    run_for(2ms);
    EXPECT_EQ(events, expected);
  }
}

TEST_F(LoopTest, EveryOneOfManyReadyWatchesFires) {
  std::vector<Fd> bells(300);
  std::list<Watch> watches;
  for (Fd& bell : bells) {
    bell = make_doorbell();
    watches.emplace_back(loop, bell.get(), answer(bell, note('r')));
  }
  for (size_t pass = 1; pass <= 3; ++pass) {
    for (const Fd& bell : bells) ring_doorbell(bell.get());
    ASSERT_TRUE(until([&] { return events.size() == pass * bells.size(); }));
    if (pass == 1) run_for(2ms);
  }
}

TEST_F(LoopTest, WakesWhenAFullSocketHasRoomAndThenSleepsAgain) {
  int ends[2] = {};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
  const Fd near(ends[0]);
  const Fd far(ends[1]);
  std::array<char, 4096> block{};
  while (write(near.get(), block.data(), block.size()) > 0) {
  }
  Watch watch(loop, near.get(), note('r'));
  watch.when_writable(note('w'));
  EXPECT_LT(run_for(5ms), 10);
  EXPECT_EQ(events, "");
  while (read(far.get(), block.data(), block.size()) > 0) {
  }
  ASSERT_TRUE(until([&] { return events == "w"; }));
  EXPECT_LT(run_for(5ms), 10);
  ASSERT_EQ(write(far.get(), "x", 1), 1);
  EXPECT_TRUE(until([&] { return events.starts_with("wr"); }));
}

TEST_F(LoopTest, LooksNamesUpUnlessCancelled) {
  const auto record = [this](const HostAddresses& found) {
    events += found.error.empty() && !found.numeric.empty() ? 'f' : '?';
  };
  for (const char* host : {"localhost", "127.0.0.1"}) {
    events.clear();
    std::ignore = loop.platform().look_up(host, [this](const HostAddresses&) { events += '!'; });
    const auto wanted = loop.platform().look_up(host, record);
    ASSERT_TRUE(until([&] { return !events.empty(); }));
    EXPECT_EQ(events, "f") << host;
  }
}

TEST_F(LoopTest, AnExceptionLosesNoEventAndNoTimer) {
  const Fd bells[] = {make_doorbell(), make_doorbell()};
  const auto fail = [this] {
    events += 'x';
    throw Failure(UMA_ERROR_SYSTEM, "on purpose");
  };
  const Watch watches[] = {{loop, bells[0].get(), answer(bells[0], fail)},
                           {loop, bells[1].get(), answer(bells[1], fail)}};
  Timer timers[] = {{loop, fail}, {loop, fail}};
  for (const Fd& bell : bells) ring_doorbell(bell.get());
  for (Timer& timer : timers) timer.set_after(0s);
  for (int i = 0; i < 4; ++i) EXPECT_THROW(until([] { return false; }), Failure) << i;
  run_for(2ms);
  EXPECT_EQ(events, "xxxx");
}

TEST_F(LoopTest, AnEventDoesNotReachTheNextWatchOnItsNumber) {
  Fd bells[] = {make_doorbell(), make_doorbell()};
  std::optional<Watch> watches[2];
  const auto replace_both = [&] {
    for (int i = 0; i < 2; ++i) {
      watches[i].reset();
      bells[i].reset();
      bells[i] = make_doorbell();
      watches[i].emplace(loop, bells[i].get(), note('!'));
    }
    events += 'r';
  };
  for (int i = 0; i < 2; ++i) {
    watches[i].emplace(loop, bells[i].get(), replace_both);
    ring_doorbell(bells[i].get());
  }
  ASSERT_TRUE(until([&] { return !events.empty(); }));
  run_for(2ms);
  EXPECT_EQ(events, "r");
}

TEST_F(LoopTest, ATimerThatIsAlwaysDueStarvesNothing) {
  const Fd bell = make_doorbell();
  const Watch watch(loop, bell.get(), answer(bell, note('r')));
  Timer later(loop, [&] { ring_doorbell(bell.get()); });
  Timer eager(loop, [&] { eager.set(TimePoint{}); });
  eager.set(TimePoint{});
  later.set_after(1ms);
  EXPECT_TRUE(until([&] { return events == "r"; }));
}

TEST_F(LoopTest, IdlePollerIsArmedAndLeftAloneWhileOthersAreBusy) {
  int polls = 0;
  int arms = 0;
  Poller idle(loop, {.poll = [&] { return ++polls < 0; }, .arm = [&] { return ++arms > 1; }});
  const Poller busy(loop, {.poll = [] { return true; }, .arm = [] { return true; }});
  ASSERT_TRUE(until([&] { return arms == 2; })) << "an arm that fails keeps the poller awake";
  const int polls_when_armed = polls;
  run_for(5ms);
  EXPECT_EQ(polls, polls_when_armed);
  idle.wake();
  EXPECT_TRUE(until([&] { return polls > polls_when_armed; }));
}

TEST_F(LoopTest, SleepsWhenIdle) {
  const Poller idle(loop, {.poll = [] { return false; }, .arm = [] { return true; }});
  const std::clock_t start = std::clock();
  EXPECT_LT(run_for(200ms), 10);
  EXPECT_LT(std::clock() - start, CLOCKS_PER_SEC / 20);
}

// Whichever of them is called first destroys them all.
TEST_F(LoopTest, AnyCallbackMayDestroyAnything) {
  for (int first = 0; first < 5; ++first) {
    const Fd bells[] = {make_doorbell(), make_doorbell()};
    std::optional<Timer> timers[2];
    std::optional<Watch> watches[2];
    std::optional<Deferred> deferred[2];
    std::optional<Poller> pollers[2];
    events.clear();
    const auto destroy = [&, captured = std::string(100, 'x')] {
      for (int i = 0; i < 2; ++i) {
        timers[i].reset();
        watches[i].reset();
        deferred[i].reset();
        pollers[i].reset();
      }
      events += captured[0];
      loop.post([] {});  // A poller that finds no work does not keep the loop from sleeping.
      return false;
    };
    const std::function<bool()> nothing = [] { return false; };
    for (int i = 0; i < 2; ++i) {
      timers[i].emplace(loop, destroy).set_after(first == 0 ? 0s : 1h);
      watches[i].emplace(loop, bells[i].get(), destroy);
      if (first == 1) ring_doorbell(bells[i].get());
      deferred[i].emplace(loop, destroy);
      if (first == 2) deferred[i]->schedule();
      if (first > 2)
        pollers[i].emplace(loop, Poller::Handlers{first == 3 ? destroy : nothing, destroy});
    }
    ASSERT_TRUE(until([&] { return !events.empty(); }));
    run_for(2ms);
    EXPECT_EQ(events, "x") << first;
  }
}

TEST_F(LoopTest, GoesOnAfterAnException) {
  Deferred thrower(loop, [] { throw Failure(UMA_ERROR_SYSTEM, "on purpose"); });
  Deferred later(loop, note('l'));
  thrower.schedule();
  later.schedule();
  EXPECT_THROW(loop.run(), Failure);
  EXPECT_TRUE(until([&] { return events == "l"; }));
}

TEST_F(LoopTest, StopsOnASignalAndCanRunAgain) {
  loop.stop_on_signals();
  for (const int signal : {SIGTERM, SIGINT}) {
    loop.post([&] { events += std::raise(signal) == 0 ? 's' : '?'; });
    loop.run();
  }
  EXPECT_EQ(events, "ss");
}

}  // namespace
}  // namespace uma
