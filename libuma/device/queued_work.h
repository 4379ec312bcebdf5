// The work that a process has queued and not finished, so that memory is not taken from under it.
#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <set>

#include "libuma/device/process.h"

namespace uma::lib {

struct Span {
  static Span of(const void* pointer, uint64_t bytes) {
    return {VirtualAddress::of(pointer), bytes};
  }

  VirtualAddress base;
  uint64_t bytes = 0;
};

// What one piece of a stream's work is known to use.
struct Use {
  std::vector<Span> named;
  bool is_kernel = false;  // which may also reach any other memory, as through a global
};

// Something whose requests the node has been given already.
class InFlight {
 public:
  virtual ~InFlight() = default;
  // Returns once those made so far are answered. Any thread may call it.
  virtual void land() = 0;
};

// Its address is the key of the edges from finished work to the frees that follow.
class QueuedWork : public Feature {
 public:
  using Id = uint64_t;
  // Whether the caller can leave its job to defer(), and so need not wait as long.
  enum class Then { kGoOn, kDefer };

  explicit QueuedWork(Process& process) : process_(process) {}

  Id begin(const Queue& queue, Use use);
  // Does what was deferred until now.
  void finish(Id work);
  void watch(InFlight& requests);
  void unwatch(InFlight& requests);

  // Waits for the work so far that may use this memory. A kernel may be spinning until the caller
  // tells it to stop, so that wait has a limit. Returns what has not finished.
  std::vector<Id> await(std::span<const Span> memory, Then then);
  // Runs `job` when that work has finished. Returns false instead if it has by now.
  bool defer(std::vector<Id> work, std::function<void()> job);
  // For when memory has run out: gives the deferred jobs a last while, and then runs them. Returns
  // whether there were any.
  bool hurry();

  // The references that the program holds, by the pointer that it was given for each.
  void hold(VirtualAddress pointer, Span memory);
  std::optional<Span> held(VirtualAddress pointer);
  // Gives the memory if that was the last.
  std::optional<Span> let_go(VirtualAddress pointer);

 private:
  struct Work {
    const Queue* queue;
    Use use;
    // A kernel that outlasts one wait does not hold up each later one as well.
    TimePoint awaited_since = kNever;
    bool names_freed_memory = false;
  };
  struct Deferred {
    std::vector<Id> work;
    std::function<void()> job;
  };

  void land_requests();
  bool keep_unfinished(std::vector<Id>& work) const;
  void run_deferred(std::unique_lock<std::mutex>& lock, bool forces);

  Process& process_;
  std::mutex mutex_;
  std::condition_variable finished_;
  Id last_id_ = 0;
  std::map<Id, Work> work_;
  std::list<Deferred> deferred_;
  size_t running_jobs_ = 0;
  std::multimap<VirtualAddress, Span> references_;
  std::mutex requests_mutex_;
  std::set<InFlight*> requests_;
};

// Before memory is unmapped, which cannot be put off since its addresses may be used again.
void await_work_on(Process& process, Span memory);

}  // namespace uma::lib
