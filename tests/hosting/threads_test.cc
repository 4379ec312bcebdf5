// Threads are cancelled, exit, or are started by libc with every signal blocked.
#include <aio.h>
#include <fcntl.h>
#include <threads.h>
#include <ucontext.h>

#include <thread>

#include "tests/hosting/support.h"

namespace uma::test {
namespace {

class Threads : public testing::Test {
 protected:
  // Repeats `step` on a thread until a cancellation, which comes after `delay`, ends it.
  static void cancel_after(Duration delay, std::function<void()> step) {
    pthread_t thread{};
    const auto repeat = [](void* it) -> void* {
      for (;; pthread_testcancel()) (*static_cast<std::function<void()>*>(it))();
    };
    ASSERT_EQ(pthread_create(&thread, nullptr, repeat, &step), 0);
    std::this_thread::sleep_for(delay);
    pthread_cancel(thread);
    void* result = nullptr;
    pthread_join(thread, &result);
    EXPECT_EQ(result, PTHREAD_CANCELED);
  }

  const Fabric fabric_{kTwoNodes};
  const Attached attached_{fabric_};
  const Allocation<uint64_t> word_{1, 1};
};

TEST_F(Threads, AreCancelledBetweenAccesses) {
  const Allocation<uint64_t> cached(1, 1 << 16, UMA_CACHED);
  uint64_t value = 0;
  const std::function<void()> steps[] = {[&] { peek(word_.data()); },
                                         [&] { check(uma_copy(&value, word_.data(), 8)); },
                                         [&] {
                                           check(uma_fence_acquire());
                                           peek(cached.data());
                                         }};
  for (const auto& step : steps) {
    // With a cancellation pending, and after a pause in which the node has gone to sleep.
    for (int round = 0; round < 10; ++round) {
      cancel_after({}, [&] {
        pthread_cancel(pthread_self());
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
        usleep(2000);
        pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, nullptr);
        step();
      });
    }
  }
  expect_fabric_works();
}

TEST_F(Threads, AreCancelledInLongWaits) {
  uma_switch_counter counter;
  check(uma_switch_counter_create(&counter));
  const Stream stream;
  stream.launch({1}, [&](const uma_block&) {
    check(uma_wait_u64(word_.data(), UMA_EQ, 1, UINT64_MAX, nullptr));
  });
  cancel_after(20ms, [&] { uma_wait_u64(word_.data(), UMA_EQ, 1, UINT64_MAX, nullptr); });
  cancel_after(20ms, [&] { uma_switch_counter_wait(&counter, 1, -1); });
  cancel_after(20ms, [&] { uma_stream_synchronize(stream.get()); });
  check(add_one(word_.data()));
  EXPECT_EQ(uma_stream_synchronize(stream.get()), UMA_OK);
  expect_fabric_works();
}

TEST_F(Threads, OfAKernelMayEnd) {
  uma_stream stream = nullptr;
  check(uma_stream_create(&stream));
  const uma_kernel kernel = [](const uma_block* block, const void* argument) {
    if (block->index.x == *static_cast<const unsigned*>(argument)) pthread_exit(nullptr);
    return uma_grid_sync(block);
  };
  // The only block runs on the stream's own thread.
  for (const auto& [blocks, ending] : {std::pair{1U, 0U}, {4U, 0U}, {4U, 3U}}) {
    check(uma_launch_cooperative(stream, kernel, {blocks, 1, 1}, &ending, sizeof ending));
    EXPECT_TRUE(refused(uma_stream_synchronize(stream), UMA_ERROR_SYSTEM, "pthread_exit"));
  }
  const unsigned none = 9;
  check(uma_launch_cooperative(stream, kernel, {4, 1, 1}, &none, sizeof none));
  EXPECT_EQ(uma_stream_destroy(stream), UMA_OK);
}

TEST_F(Threads, OfLibumaDoNotKeepTheProcessAlive) {
  const Result result = fabric_.run(1, {program("hosting_main_exits")});
  EXPECT_TRUE(result.ended(0, "the last thread read 42"));
}

TEST_F(Threads, OfLibumaLetTheUserChange) { EXPECT_EQ(setuid(getuid()), 0); }

std::atomic<int> callbacks_ended;

void count_in(sigval word) {
  __atomic_fetch_add(static_cast<uint64_t*>(word.sival_ptr), 1, __ATOMIC_SEQ_CST);
  ++callbacks_ended;
}

TEST_F(Threads, OfLibcTouchRemoteMemory) {
  callbacks_ended = 0;
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD;
  event.sigev_notify_function = count_in;
  event.sigev_value.sival_ptr = word_.data();
  timer_t timer{};
  ASSERT_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
  const itimerspec soon{{}, {0, 1}};
  timer_settime(timer, 0, &soon, nullptr);
  EXPECT_EQ(uma_wait_u64(word_.data(), UMA_EQ, 1, kDeadline / 1ns, nullptr), UMA_OK);
  timer_delete(timer);

  const Fd zeros(open("/dev/zero", O_RDONLY));
  char byte = 1;
  aiocb request{};
  request.aio_fildes = zeros.get();
  request.aio_buf = &byte;
  request.aio_nbytes = 1;
  request.aio_sigevent = event;
  ASSERT_EQ(aio_read(&request), 0);
  EXPECT_EQ(uma_wait_u64(word_.data(), UMA_EQ, 2, kDeadline / 1ns, nullptr), UMA_OK);
  EXPECT_TRUE(eventually([] { return callbacks_ended == 2; }));
}

bool segv_is_blocked() {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, SIGSEGV) == 1;
}

TEST_F(Threads, OfC11InheritTheMask) {
  sigset_t all;
  sigset_t old;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &old);
  thrd_t thread{};
  const auto body = [](void* word) {
    count_in({.sival_ptr = word});
    return segv_is_blocked() ? 1 : 0;
  };
  ASSERT_EQ(thrd_create(&thread, body, word_.data()), thrd_success);
  pthread_sigmask(SIG_SETMASK, &old, nullptr);
  int blocked = 0;
  thrd_join(thread, &blocked);
  EXPECT_EQ(blocked, 1);
  EXPECT_EQ(peek(word_.data()), 1);
}

TEST_F(Threads, AContextMayBlockEverySignal) {
  static ucontext_t caller;
  static ucontext_t coroutine;
  static void* word;
  word = word_.data();
  std::vector<char> stack(1 << 20);
  getcontext(&coroutine);
  coroutine.uc_stack = {stack.data(), 0, stack.size()};
  sigfillset(&coroutine.uc_sigmask);
  const auto body = +[] {
    count_in({.sival_ptr = word});
    EXPECT_TRUE(segv_is_blocked());
    swapcontext(&coroutine, &caller);
  };
  makecontext(&coroutine, body, 0);
  swapcontext(&caller, &coroutine);
  EXPECT_FALSE(segv_is_blocked());
  EXPECT_EQ(peek(word), 1);
}

}  // namespace
}  // namespace uma::test
