// A posted write that fails is told to the queue that made it.
#include <future>
#include <latch>
#include <random>
#include <thread>

#include "node/data/write_failures.h"
#include "tests/queues/support.h"

namespace uma::test {
namespace {

class FailedWrite : public testing::Test {
 protected:
  uma_status put() const {
    const uint64_t value = 1;
    return uma_put(bad_.data(), &value, sizeof value);
  }
  void SetUp() override { poison(fabric_, bad_.data()); }

  const Fabric fabric_;
  const Attached attached_{fabric_};
  const Allocation<uint64_t> bad_{1, 512, UMA_POSTED};
  const Allocation<uint64_t> flag_{1, 1};
};

TEST_F(FailedWrite, StaysWithItsStream) {
  const Stream failing;
  const Stream other;
  std::latch posted(1);
  std::latch others_done(1);
  failing.launch({1}, [&](const uma_block&) {
    bad_[0] = 1;
    posted.count_down();
    others_done.wait();
  });
  failing.launch({1}, [&](const uma_block&) { check(uma_store_release_u64(flag_.data(), 1)); });
  posted.wait();
  other.launch({1}, [](const uma_block&) {});
  EXPECT_EQ(uma_stream_synchronize(other.get()), UMA_OK);
  EXPECT_EQ(uma_quiet(), UMA_OK);
  others_done.count_down();
  EXPECT_TRUE(refused(uma_stream_synchronize(failing.get()), UMA_ERROR_POISONED, "posted write"));
  EXPECT_EQ(flag_[0], 0);
}

TEST_F(FailedWrite, OfAHostThreadIsNotAStreams) {
  check(put());
  const Stream stream;
  stream.launch({4}, [](const uma_block&) {});
  EXPECT_EQ(uma_stream_synchronize(stream.get()), UMA_OK);
  EXPECT_EQ(uma_quiet(), UMA_ERROR_POISONED);
  EXPECT_EQ(uma_quiet(), UMA_OK);
}

TEST_F(FailedWrite, ReachesItsThreadAndTheThreadThatFencesForIt) {
  std::latch posted(1);
  std::latch fenced(1);
  auto writer = std::async(std::launch::async, [&] {
    check(put());
    posted.count_down();
    fenced.wait();
    return uma_store_release_u64(flag_.data(), 1);
  });
  posted.wait();
  EXPECT_EQ(uma_quiet(), UMA_ERROR_POISONED);
  EXPECT_EQ(uma_quiet(), UMA_OK);
  fenced.count_down();
  EXPECT_EQ(writer.get(), UMA_ERROR_POISONED);
  EXPECT_EQ(flag_[0], 0);
}

TEST_F(FailedWrite, OutlivesItsThread) {
  std::thread([&] { check(put()); }).join();
  EXPECT_EQ(uma_quiet(), UMA_ERROR_POISONED);
}

TEST_F(FailedWrite, GoesToTheFenceThatCoversIt) {
  const OwnedQueue queue = make_queue();
  const OwnedQueue other = make_queue();
  uint64_t value = 1;
  const uma_piece piece{bad_.data(), &value, sizeof value};
  std::array<uma_ticket, 3> fences{};
  check(uma_queue_fence(queue.get(), &fences[0]));
  check(uma_queue_scatter(queue.get(), &piece, 1));
  EXPECT_EQ(uma_quiet(), UMA_OK);
  uma_ticket others = 0;
  check(uma_queue_fence(other.get(), &others));
  EXPECT_EQ(uma_queue_wait(other.get(), others), UMA_OK);
  check(uma_queue_fence(queue.get(), &fences[1]));
  check(uma_queue_fence(queue.get(), &fences[2]));
  EXPECT_EQ(uma_queue_wait(queue.get(), fences[0]), UMA_OK);
  EXPECT_EQ(uma_queue_wait(queue.get(), fences[1]), UMA_ERROR_POISONED);
  EXPECT_EQ(uma_queue_wait(queue.get(), fences[2]), UMA_OK);
}

TEST_F(FailedWrite, OfTheCacheReachesTheStreamThatStored) {
  const Allocation<uint64_t> cached(1, 512, UMA_CACHED);
  const Stream failing;
  const Stream later;
  std::latch stored(1);
  std::latch flushed(1);
  failing.launch({1}, [&](const uma_block&) {
    cached[0] = 1;
    stored.count_down();
    flushed.wait();
  });
  stored.wait();
  poison(fabric_, cached.data());
  EXPECT_EQ(uma_fence_release(), UMA_ERROR_POISONED);
  later.launch({1}, [](const uma_block&) {});
  EXPECT_EQ(uma_stream_synchronize(later.get()), UMA_OK);
  flushed.count_down();
  EXPECT_EQ(uma_stream_synchronize(failing.get()), UMA_ERROR_POISONED);
}

TEST_F(FailedWrite, OfTheCacheReachesAThreadThatStoredWithoutATrap) {
  const Allocation<uint64_t> cached(1, 512, UMA_CACHED);
  cached[0] = 1;
  std::latch stored(1);
  std::latch flushed(1);
  auto writer = std::async(std::launch::async, [&] {
    cached[1] = 1;
    stored.count_down();
    flushed.wait();
    return uma_fence_release();
  });
  stored.wait();
  poison(fabric_, cached.data());
  EXPECT_EQ(uma_fence_release(), UMA_ERROR_POISONED);
  flushed.count_down();
  EXPECT_EQ(writer.get(), UMA_ERROR_POISONED);
  EXPECT_EQ(std::async(std::launch::async, uma_fence_release).get(), UMA_OK);
}

TEST_F(FailedWrite, OfAQueueThatOutlivesFinalizeComesAtItsEnd) {
  uma_queue* queue = make_queue().release();
  uint64_t value = 1;
  const uma_piece piece{bad_.data(), &value, sizeof value};
  check(uma_queue_scatter(queue, &piece, 1));
  check(uma_finalize());
  EXPECT_EQ(uma_queue_destroy(queue), UMA_ERROR_POISONED);
}

TEST(SignalledPut, LeavesItsSignalOutIfAnyPartFails) {
  constexpr size_t kPacket = 64 << 10;
  const Fabric fabric({"--nodes", "3"});
  const Attached attached(fabric);
  const Allocation<char> data(1, 8 * kPacket, UMA_POSTED);
  const std::vector<char> source(4 * kPacket, 'x');
  char* seam = data.data() + 5 * kPacket - reinterpret_cast<uintptr_t>(data.data()) % kPacket;
  poison(fabric, seam - 8);
  for (const int home : {1, 2}) {
    const Allocation<uint64_t> signal(home, 1);
    for (const auto& [before, after] : {std::pair<size_t, size_t>{4096, 4096},
                                        {8, kPacket - 8},
                                        {8, kPacket},
                                        {2 * kPacket, 8},
                                        {kPacket, 3 * kPacket}}) {
      const uma_status put = uma_put_signal(seam - before, source.data(), before + after,
                                            signal.data(), 1, UMA_SIGNAL_ADD);
      EXPECT_EQ(put != UMA_OK ? put : uma_quiet(), UMA_ERROR_POISONED);
      EXPECT_EQ(signal[0], 0) << before << " + " << after << " with the signal on " << home;
    }
    check(uma_put_signal(seam, source.data(), 2 * kPacket + 8, signal.data(), 1, UMA_SIGNAL_ADD));
    check(uma_quiet());
    EXPECT_EQ(signal[0], 1);
  }
}

TEST(WriteFailures, TellEachQueueOfItsOwnOnceAndNoStreamOfAnothers) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    node::WriteFailures failures;
    std::array<bool, 8> owed{};
    for (uint64_t wave = 0; wave < 60; ++wave) {
      const program::QueueId queue = 2 + random() % 6;
      if (random() % 3 == 0) {
        failures.note(queue, wave, 0, {UMA_ERROR_POISONED, std::to_string(queue)});
        owed[queue] = true;
        continue;
      }
      const std::optional<Failure> told = failures.take(queue, wave, {});
      if (std::exchange(owed[queue], false)) {
        ASSERT_TRUE(told && told->what() == std::to_string(queue)) << "seed " << seed;
      } else if (told) {
        ASSERT_TRUE(program::is_host_thread(queue) &&
                    program::is_host_thread(std::stoi(told->what())));
      }
    }
  }
}

}  // namespace
}  // namespace uma::test
