// Locks in rank 0's memory, which rank 1 maps natively and rank 2 does not.
#include <gtest/gtest.h>
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <uma/uma.hpp>

namespace uma::test {
namespace {

using namespace std::chrono_literals;

constexpr long kTurns = 20;

struct Objects {
  pthread_mutex_t mutex;
  pthread_cond_t condition;
  pthread_rwlock_t rwlock;
  pthread_barrier_t barrier;
  pthread_once_t once;
  sem_t semaphore;
  mtx_t c11_mutex;
  cnd_t c11_condition;
  std::mutex plain;
  std::atomic<int> narrow;
  std::atomic<long> wide;
  long count;
};

void meet() { check(uma_barrier(UMA_WORLD)); }

timespec soon(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  const long nanoseconds = time.tv_nsec + 10'000'000;
  return {time.tv_sec + nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
}

int make_mutex(pthread_mutex_t& mutex, int type, int robustness = PTHREAD_MUTEX_STALLED) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_settype(&attributes, type);
  pthread_mutexattr_setrobust(&attributes, robustness);
  return pthread_mutex_init(&mutex, &attributes);
}

class Locks : public testing::TestWithParam<unsigned> {
 protected:
  // Loses updates unless something keeps the other ranks out.
  void add_slowly() {
    const long before = shared_.count;
    std::this_thread::sleep_for(200us);
    shared_.count = before + 1;
  }
  void on_rank(int rank, const std::function<void()>& body) const {
    if (rank_ == rank) body();
    meet();
  }
  void expect_count(long count) {
    meet();
    EXPECT_EQ(shared_.count, count);
  }

  const int rank_ = uma_rank();
  const Symmetric<Objects> memory_{1, GetParam()};
  Objects& shared_ = *memory_[0];
};

TEST_P(Locks, MutexesExclude) {
  for (long turn = 0; turn < kTurns; ++turn) {
    const std::lock_guard lock(shared_.plain);
    add_slowly();
  }
  expect_count(3 * kTurns);
}

TEST_P(Locks, MutexesKnowTheirOwner) {
  pthread_mutex_t* mutex = &shared_.mutex;
  on_rank(2, [&] {
    EXPECT_EQ(make_mutex(*mutex, PTHREAD_MUTEX_RECURSIVE), 0);
    EXPECT_EQ(pthread_mutex_lock(mutex), 0);
    EXPECT_EQ(pthread_mutex_trylock(mutex), 0);
    EXPECT_EQ(pthread_mutex_unlock(mutex), 0);
  });
  on_rank(0, [&] {
    const timespec time = soon(CLOCK_REALTIME);
    EXPECT_EQ(pthread_mutex_trylock(mutex), EBUSY);
    EXPECT_EQ(pthread_mutex_timedlock(mutex, &time), ETIMEDOUT);
    EXPECT_EQ(pthread_mutex_unlock(mutex), EPERM);
  });
  on_rank(2, [&] { EXPECT_EQ(pthread_mutex_unlock(mutex), 0); });
  on_rank(1, [&] {
    EXPECT_EQ(pthread_mutex_trylock(mutex), 0);
    EXPECT_EQ(pthread_mutex_unlock(mutex), 0);
    EXPECT_EQ(make_mutex(*mutex, PTHREAD_MUTEX_ERRORCHECK), 0);
    EXPECT_EQ(pthread_mutex_lock(mutex), 0);
    EXPECT_EQ(pthread_mutex_lock(mutex), EDEADLK);
    EXPECT_EQ(pthread_mutex_unlock(mutex), 0);
  });
}

TEST_P(Locks, ConditionsPassTheTurn) {
  on_rank(0, [&] {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&shared_.condition, &attributes);
  });
  pthread_mutex_lock(&shared_.mutex);
  const timespec end = soon(CLOCK_MONOTONIC);
  EXPECT_EQ(pthread_cond_timedwait(&shared_.condition, &shared_.mutex, &end), ETIMEDOUT);
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  EXPECT_GE(std::pair(now.tv_sec, now.tv_nsec), std::pair(end.tv_sec, end.tv_nsec));
  pthread_mutex_unlock(&shared_.mutex);
  meet();
  for (int turn = 0; turn < 5; ++turn) {
    pthread_mutex_lock(&shared_.mutex);
    while (shared_.count % 3 != rank_) pthread_cond_wait(&shared_.condition, &shared_.mutex);
    add_slowly();
    pthread_cond_broadcast(&shared_.condition);
    pthread_mutex_unlock(&shared_.mutex);
  }
  expect_count(15);
  EXPECT_EQ(pthread_cond_destroy(&shared_.condition), 0);
}

TEST_P(Locks, AnOrdinaryConditionTakesAFabricMutex) {
  std::condition_variable changed;
  bool ready = false;
  std::unique_lock lock(shared_.plain);
  const std::jthread other([&] {
    const std::lock_guard held(shared_.plain);
    ready = true;
    changed.notify_one();
  });
  changed.wait(lock, [&] { return ready; });
  EXPECT_FALSE(changed.wait_for(lock, 10ms, [] { return false; }));
}

TEST_P(Locks, ACancelledWaiterHasItsMutex) {
  on_rank(2, [&] {
    const auto wait = [](void* argument) -> void* {
      Objects& shared = *static_cast<Objects*>(argument);
      pthread_mutex_lock(&shared.mutex);
      for (;;) pthread_cond_wait(&shared.condition, &shared.mutex);
    };
    pthread_t thread{};
    ASSERT_EQ(pthread_create(&thread, nullptr, wait, &shared_), 0);
    std::this_thread::sleep_for(20ms);
    pthread_cancel(thread);
    pthread_join(thread, nullptr);
    EXPECT_EQ(pthread_mutex_trylock(&shared_.mutex), EBUSY);
    EXPECT_EQ(pthread_cond_destroy(&shared_.condition), 0);
  });
}

TEST_P(Locks, C11sWorkToo) {
  on_rank(2, [&] {
    mtx_init(&shared_.c11_mutex, mtx_timed);
    cnd_init(&shared_.c11_condition);
  });
  EXPECT_EQ(mtx_lock(&shared_.c11_mutex), thrd_success);
  while (shared_.count != 2 - rank_) cnd_wait(&shared_.c11_condition, &shared_.c11_mutex);
  add_slowly();
  EXPECT_EQ(mtx_trylock(&shared_.c11_mutex), thrd_busy);
  cnd_broadcast(&shared_.c11_condition);
  mtx_unlock(&shared_.c11_mutex);
  expect_count(3);
}

TEST_P(Locks, ReadersShareAndWritersExclude) {
  EXPECT_EQ(pthread_rwlock_rdlock(&shared_.rwlock), 0);
  meet();
  const timespec time = soon(CLOCK_REALTIME);
  EXPECT_EQ(pthread_rwlock_timedwrlock(&shared_.rwlock, &time), ETIMEDOUT);
  EXPECT_EQ(pthread_rwlock_unlock(&shared_.rwlock), 0);
  for (long turn = 0; turn < kTurns; ++turn) {
    EXPECT_EQ(pthread_rwlock_wrlock(&shared_.rwlock), 0);
    EXPECT_EQ(pthread_rwlock_tryrdlock(&shared_.rwlock), EBUSY);
    add_slowly();
    pthread_rwlock_unlock(&shared_.rwlock);
  }
  expect_count(3 * kTurns);
}

TEST_P(Locks, SemaphoresCount) {
  sem_t* semaphore = &shared_.semaphore;
  on_rank(2, [&] {
    EXPECT_EQ(sem_init(semaphore, 1, 0), 0);
    const timespec time = soon(CLOCK_MONOTONIC);
    EXPECT_EQ(sem_clockwait(semaphore, CLOCK_MONOTONIC, &time), -1);
    EXPECT_EQ(errno, ETIMEDOUT);
    EXPECT_EQ(sem_trywait(semaphore), -1);
    EXPECT_EQ(sem_post(semaphore), 0);
  });
  for (long turn = 0; turn < kTurns; ++turn) {
    EXPECT_EQ(sem_wait(semaphore), 0);
    add_slowly();
    EXPECT_EQ(sem_post(semaphore), 0);
  }
  expect_count(3 * kTurns);
  int value = 0;
  sem_getvalue(semaphore, &value);
  EXPECT_EQ(value, 1);
}

TEST_P(Locks, BarriersMeetAndOnceRunsOnce) {
  on_rank(1, [&] { EXPECT_EQ(pthread_barrier_init(&shared_.barrier, nullptr, 3), 0); });
  static long* count = nullptr;
  count = &shared_.count;
  pthread_once(&shared_.once, [] {
    std::this_thread::sleep_for(10ms);
    ++*count;
  });
  for (long turn = 1; turn <= 5; ++turn) {
    EXPECT_EQ(shared_.count, turn);
    if (pthread_barrier_wait(&shared_.barrier) != 0) add_slowly();
    pthread_barrier_wait(&shared_.barrier);
  }
  EXPECT_EQ(pthread_barrier_destroy(&shared_.barrier), 0);
}

TEST_P(Locks, AtomicsOfAnyWidthWait) {
  const auto take_turns = [&](auto& turn) {
    for (int own = rank_; own < 6; own += 3) {
      for (auto seen = turn.load(); seen != own; seen = turn.load()) turn.wait(seen);
      std::this_thread::sleep_for(5ms);
      ++shared_.count;
      ++turn;
      turn.notify_all();
    }
    meet();
  };
  take_turns(shared_.narrow);
  take_turns(shared_.wide);
  expect_count(12);
}

INSTANTIATE_TEST_SUITE_P(Modes, Locks, testing::Values(UMA_DIRECT, UMA_MANAGED));

TEST(PostedLocks, CoverThePostedWritesUnderThem) {
  const Symmetric<Objects> memory(1, UMA_POSTED);
  for (long turn = 0; turn < kTurns; ++turn) {
    const std::lock_guard lock(memory[0]->plain);
    const long before = memory[2]->count;
    memory[2]->count = before + 1;
  }
  meet();
  EXPECT_EQ(memory[2]->count, 3 * kTurns);
}

TEST(RefusedLocks, SayWhy) {
  const Symmetric<Objects> direct(1);
  const Symmetric<Objects> cached(1, UMA_CACHED);
  pthread_mutex_t& robust = direct[0]->mutex;
  if (uma_rank() == 0) {
    EXPECT_EQ(make_mutex(robust, PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST), 0);
    EXPECT_EQ(pthread_mutex_lock(&robust), 0);
    EXPECT_EQ(pthread_mutex_unlock(&robust), 0);
  }
  meet();
  if (uma_rank() != 2) return;
  testing::internal::CaptureStderr();
  EXPECT_EQ(pthread_mutex_lock(&robust), ENOTSUP);
  EXPECT_EQ(make_mutex(cached[0]->mutex, PTHREAD_MUTEX_NORMAL), ENOTSUP);
  EXPECT_EQ(sem_init(&cached[0]->semaphore, 1, 0), -1);
  const std::string said = testing::internal::GetCapturedStderr();
  EXPECT_NE(said.find("it is robust"), std::string::npos) << said;
  EXPECT_NE(said.find("it is in cached memory"), std::string::npos) << said;
}

}  // namespace
}  // namespace uma::test
