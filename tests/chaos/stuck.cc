// Jobs that hang, each for a reason that a report should give. Usage: chaos_stuck PART CUE, where
// CUE is a file that the test makes once it has injected its fault.
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <uma/interop.h>
#include <uma/posted.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <uma/uma.hpp>
#include <vector>

namespace {

using uma::check;

const char* cue = nullptr;

void say(const std::string& line) {
  std::printf("%s\n", line.c_str());
  std::fflush(stdout);
}

void await_cue() {
  say("rank " + std::to_string(uma_rank()) + " is ready");
  while (access(cue, F_OK) != 0) usleep(1000);
}

template <class T>
std::vector<T*> on_all(unsigned mode) {
  std::vector<T*> all(uma_size());
  check(uma_alloc_all(UMA_WORLD, sizeof(T), mode, reinterpret_cast<void**>(all.data())));
  return all;
}

void meet() { check(uma_barrier(UMA_WORLD)); }

void start_again_and_meet() {
  if (uma_rank() == 0) return;
  check(uma_finalize());
  check(uma_init());
  meet();
}

// Ranks 0 and 1 signal rank 2, and only the first stays. It collects the failure at SIGUSR1.
void lose_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const auto flags = on_all<uint64_t>(UMA_POSTED);
  uint64_t value = 0;
  check(uma_copy(&value, flags[2], sizeof value));
  meet();
  await_cue();
  if (uma_rank() == 2) check(uma_wait_u64(flags[2], UMA_EQ, 1, UMA_FOREVER, nullptr));
  *static_cast<volatile uint64_t*>(flags[2]) = 1;
  if (uma_rank() == 1) _exit(0);
  int signal = 0;
  sigwait(&signals, &signal);
  say(std::string("the quiet gives ") + uma_status_name(uma_quiet()));
}

// One thread for each call.
void need_the_manager() {
  void* memory[3];
  for (void*& each : memory) check(uma_alloc(1, 64, UMA_DIRECT, &each));
  uma_handle handle;
  check(uma_export(memory[0], &handle));
  uma_multicast object = 0;
  check(uma_multicast_create(1, 64, &object));
  // Callbacks cut a wait for other ranks into short parts.
  check(uma_add_progress_callback([](void*) {}, nullptr));
  await_cue();
  void* pointer = nullptr;
  uma_multicast other = 0;
  uma_memory_info info;
  uma_mem mem = 0;
  int pools = 0;
  const std::function<void()> calls[] = {
      [&] { uma_alloc(1, 64, UMA_DIRECT, &pointer); },
      [&] { uma_free(memory[1]); },
      [&] { uma_import(&handle, 0, &pointer); },
      [&] { uma_set_name(memory[2], "name"); },
      [&] { uma_memory_query(1, &info); },
      [&] { uma_pool_list(nullptr, 0, &pools); },
      [&] { uma_mem_create(1, size_t{2} << 20, UMA_DIRECT, &mem); },
      [&] { uma_multicast_create(1, 64, &other); },
      [&] { uma_multicast_add_device(object, 0); },
      [&] { uma_barrier(UMA_WORLD); },
      [&] { uma_copy(&pools, static_cast<char*>(memory[2]) + (size_t{1} << 30), sizeof pools); }};
  const std::vector<std::jthread> threads(std::begin(calls), std::end(calls));
}

void spin() {
  struct Words {
    uint32_t stop;
    uint32_t flag;
  };
  volatile Words* own = on_all<Words>(UMA_POSTED)[uma_rank()];
  own->flag = 0x1234'5678;
  say("the loop is at stuck.cc:" + std::to_string(__LINE__ + 1));
  while (own->stop == 0 && own->flag != 0) usleep(200);
}

// All of them are on rank 0's GPU, so both ways of reaching them wait.
void wait_for_locks() {
  struct Locks {
    pthread_mutex_t mutex;
    sem_t semaphore;
    uint32_t futex;
    std::atomic<uint32_t> spinlock;
  };
  Locks* locks = on_all<Locks>(UMA_DIRECT)[0];
  if (uma_rank() == 0) {
    pthread_mutexattr_t shared;
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&locks->mutex, &shared);
    pthread_mutex_lock(&locks->mutex);
    sem_init(&locks->semaphore, 1, 0);
    locks->futex = 77;
    locks->spinlock = 55;
  }
  meet();
  const std::jthread sleeper([&] {
    while (uma_rank() == 0) syscall(SYS_futex, &locks->futex, FUTEX_WAIT, 77, nullptr);
    while (locks->spinlock.exchange(55) != 0) usleep(1000);
  });
  if (uma_rank() == 0) {
    await_cue();
    pthread_mutex_unlock(&locks->mutex);
    sem_wait(&locks->semaphore);
  }
  pthread_mutex_lock(&locks->mutex);
  say("the mutex is free");
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::map<std::string, void (*)()> parts = {{"meet", meet},
                                                     {"start_again_and_meet", start_again_and_meet},
                                                     {"lose_signals", lose_signals},
                                                     {"need_the_manager", need_the_manager},
                                                     {"spin", spin},
                                                     {"wait_for_locks", wait_for_locks}};
    if (argc != 3) return 2;
    cue = argv[2];
    check(uma_init());
    parts.at(argv[1])();
    for (;;) pause();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
