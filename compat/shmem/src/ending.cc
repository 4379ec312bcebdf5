#include "compat/shmem/src/ending.h"

#include <pthread.h>
#include <uma/posted.h>
#include <uma/uma.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/clock.h"
#include "compat/shmem/src/runtime.h"

namespace uma::shmem {
namespace {

constexpr Duration kWatchPeriod = 50ms;
constexpr Duration kCheckPeriod = 1s;
// PEs that are about to end by themselves, or by their launcher, get the time to.
constexpr unsigned kFailedChecks = 3;
constexpr Duration kLongestMeeting = 5s;
constexpr uint64_t kTold = uint64_t{1} << 32;  // above the status

// The first thread that wants to end the process does so, and the others stand still.
constinit std::atomic<pid_t> leaver{0};
constinit std::atomic<int> leaver_status{0};

[[noreturn]] void stand_aside(int /*signal*/ = 0) {
  if (leaver == gettid()) _exit(leaver_status);
  for (;;) pause();
}

[[noreturn]] void leave(int status, Handlers handlers, bool tell) {
  if (pid_t nobody = 0; !leaver.compare_exchange_strong(nobody, gettid())) {
    if (leaver == gettid()) fcloseall();
    stand_aside();
  }
  leaver_status = status;
  if (const Runtime* job = Runtime::current()) {
    // A PE's memory goes with it, while others may still be using a pointer from shmem_ptr.
    for (const int signal : {SIGSEGV, SIGBUS}) std::signal(signal, stand_aside);
    if (tell) job->ending.tell_all(status);
    // A launcher may kill the rest as soon as the first has gone. Unlike fflush, glibc's
    // fcloseall does not wait for a thread that is reading, and it leaves the streams usable.
    if (handlers == Handlers::kRun) std::fflush(stdout);
    if (handlers == Handlers::kSkip) fcloseall();
    job->ending.meet();
  }
  if (handlers == Handlers::kRun) std::exit(status);
  fcloseall();
  _exit(status);
}

}  // namespace

void end_job(int status, Handlers handlers) { leave(status, handlers, true); }

bool is_leaving() { return leaver == gettid(); }

void follow_if_job_is_ending() {
  const Runtime* job = Runtime::current();
  if (int status = 0; job != nullptr && job->ending.was_told(status)) {
    leave(status, Handlers::kSkip, false);
  }
}

Ending::Ending(uma_team world) : world_(world), words_(uma_team_size(world)) {
  require(uma_alloc_all(world, sizeof(uint64_t), UMA_DIRECT, words_.data()));
  own_word_ = static_cast<uint64_t*>(words_[uma_team_rank(world)]);
  require(uma_team_split(world, 0, 0, &team_));
  // The thread inherits the mask, so the program's signals go to the program's threads.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  watcher_ = std::thread([this] { watch(); });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

Ending::~Ending() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  watcher_.join();
  uma_team_destroy(team_);
  uma_free_all(world_, words_.data());
}

void Ending::watch() {
  pthread_setname_np(pthread_self(), "uma-shmem");
  std::unique_lock lock(mutex_);
  TimePoint next_check = Clock::now() + kCheckPeriod;
  unsigned failures = 0;
  while (!changed_.wait_for(lock, kWatchPeriod, [this] { return stopping_; })) {
    follow_if_job_is_ending();
    if (kDialect.watch != nullptr) kDialect.watch();
    if (expects_departures_ || Clock::now() < next_check) continue;
    next_check = Clock::now() + kCheckPeriod;
    if (uma_team_check(team_) != UMA_OK && ++failures == kFailedChecks)
      Call{.name = "the job cannot go on"}.fail("%s", uma_last_error());
  }
}

// A PE that cannot be reached has ended already, or its launcher will end it.
void Ending::tell_all(int status) const {
  uma_quiet();
  for (void* word : words_) {
    uma_post_atomic_u64(static_cast<uint64_t*>(word), UMA_POST_SET,
                        kTold | static_cast<uint32_t>(status));
  }
  uma_quiet();
}

bool Ending::was_told(int& status) const {
  const uint64_t word = std::atomic_ref(*own_word_).load();
  status = static_cast<int>(static_cast<uint32_t>(word));
  return word != 0;
}

void Ending::meet() const {
  uma_barrier_arrive(team_);
  const TimePoint deadline = Clock::now() + kLongestMeeting;
  while (uma_barrier_test(team_) == UMA_ERROR_NOT_READY && Clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
}

}  // namespace uma::shmem
