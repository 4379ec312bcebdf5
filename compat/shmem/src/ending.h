// Ending the whole job from one PE, whatever the others are doing.
#pragma once

#include <uma/collective.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace uma::shmem {

// Whether the process ends as exit() does, or only flushes its streams.
enum class Handlers { kRun, kSkip };

[[noreturn]] void end_job(int status, Handlers handlers);
// Returns only if no PE has called end_job().
void follow_if_job_is_ending();
// True in the exit handlers that end_job() runs.
bool is_leaving();

// Each PE has a word in which any other can write an exit status, and a thread that watches it.
// That thread also ends the job if a PE is gone, since others may wait for its signal or its lock.
class Ending {
 public:
  // Collective. Throws a Failure.
  explicit Ending(uma_team world);
  ~Ending();

  void tell_all(int status) const;
  // False if nobody has told this PE to end.
  bool was_told(int& status) const;
  // Waits, though not for long, until every PE knows.
  void meet() const;
  // Before the last barrier, after which PEs may leave.
  void expect_departures() { expects_departures_ = true; }

 private:
  void watch();

  uma_team world_;
  std::vector<void*> words_;
  uint64_t* own_word_;
  uma_team team_ = UMA_NO_TEAM;  // one that no other thread can be in
  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ = false;
  std::atomic<bool> expects_departures_{false};
  std::thread watcher_;
};

}  // namespace uma::shmem
