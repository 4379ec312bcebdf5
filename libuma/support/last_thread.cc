#include "libuma/support/last_thread.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <thread>

#include "libuma/support/lock.h"

namespace uma::lib {
namespace {

constexpr std::array<std::string_view, 7> kOwnThreads = {
    "uma-events", "uma-exit", "uma-files", "uma-service", "uma-shaker", "uma-shmem", "uma-stream"};

enum : unsigned { kMainHasEnded = 1, kHasOwnThreads = 2 };
constinit std::atomic<unsigned> what_has_happened{0};

// A thread that ends during the count may have started another, so it counts.
bool program_has_threads() {
  std::error_code error;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", error)) {
    if (task.path().filename() == std::to_string(getpid())) continue;
    std::string name;
    std::getline(std::ifstream(task.path() / "comm"), name);
    if (std::ranges::find(kOwnThreads, name) == kOwnThreads.end()) return true;
  }
  return static_cast<bool>(error);
}

// On a thread of its own, since another may be joining the main one.
void watch_for_the_last() {
  pthread_setname_np(pthread_self(), "uma-exit");
  for (int quiet = 0; quiet < 2; std::this_thread::sleep_for(50ms))
    quiet = program_has_threads() ? 0 : quiet + 1;
  std::exit(0);
}

void note_happened(unsigned event) {
  if (what_has_happened.fetch_or(event) != ((kMainHasEnded | kHasOwnThreads) & ~event)) return;
  const KernelMask mask(kSignalsForTheProgram);
  std::thread(watch_for_the_last).detach();
}

// A key's destructor runs at pthread_exit, and not at exit.
[[gnu::constructor]] void watch_main_thread() {
  pthread_key_t key = 0;
  if (gettid() == getpid() &&
      pthread_key_create(&key, [](void*) { note_happened(kMainHasEnded); }) == 0) {
    pthread_setspecific(key, &what_has_happened);
  }
  pthread_atfork(nullptr, nullptr, [] { what_has_happened = 0; });
}

}  // namespace

void exit_with_last_thread() { note_happened(kHasOwnThreads); }

}  // namespace uma::lib
