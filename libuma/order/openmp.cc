// Shows `uma run --check` the order among OpenMP's threads, which spin where no wrapper sees it.
//
// libgomp's entry points are wrapped. libomp reports to a tool, by OpenMP's own interface.
#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <utility>

#include "libuma/order/forward.h"
#include "libuma/order/threads.h"
#include "protocol/check/files.h"

namespace uma::order {
namespace {

// All teams share these, which can hide a race and cannot invent one.
constinit struct {
  char start;
  char end;
  char barrier;
  char barriers[2];  // libgomp's take turns, or a fast thread's next arrival would count
  char lock;
} keys{};

// ---- libgomp ----

#define UMA_BARRIER(X, name) X(name, &keys.barrier, &keys.barrier)
#define UMA_LOCK(X, enter, leave) X(enter, nullptr, &keys.lock) X(leave, &keys.lock, nullptr)
// clang-format off
#define UMA_MEETINGS(X) \
  UMA_BARRIER(X, GOMP_barrier) UMA_BARRIER(X, GOMP_barrier_cancel) \
  UMA_BARRIER(X, GOMP_loop_end) UMA_BARRIER(X, GOMP_loop_end_cancel) \
  UMA_BARRIER(X, GOMP_sections_end) UMA_BARRIER(X, GOMP_sections_end_cancel) \
  UMA_LOCK(X, GOMP_critical_start, GOMP_critical_end) \
  UMA_LOCK(X, GOMP_critical_name_start, GOMP_critical_name_end) \
  UMA_LOCK(X, GOMP_atomic_start, GOMP_atomic_end) \
  UMA_LOCK(X, omp_set_lock, omp_unset_lock) UMA_LOCK(X, omp_set_nest_lock, omp_unset_nest_lock)
// clang-format on

// Of one copy of libgomp. The thread that starts a team looks them up: another would wait for the
// loader, which that thread holds if it is in a library's constructor.
struct TeamCalls {
  Function fork;
#define UMA_MEMBER(name, given, taken) Function name;
  UMA_MEETINGS(UMA_MEMBER)
};

struct Region {
  void* reductions;  // GOMP_parallel_reductions finds them at the start of the data
  void (*function)(void*);
  void* data;
  TeamCalls calls;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local const TeamCalls* team_calls = nullptr;
[[gnu::tls_model("initial-exec")]] constinit thread_local unsigned barriers_passed = 0;

void run_region(void* pointer) {
  const Region& region = *static_cast<Region*>(pointer);
  const TeamCalls* outer = std::exchange(team_calls, &region.calls);
  const unsigned outer_barriers = std::exchange(barriers_passed, 0);
  take_over(&keys.start);
  region.function(region.data);
  hand_over(&keys.end);
  barriers_passed = outer_barriers;
  team_calls = outer;
}

// One thread's last look-up of one name.
struct Resolved {
  const void* user;
  Function function;

  Function for_code(const char* name, const void* code) {
    if (code != user) *this = {code, find_next(name, code)};
    return function;
  }
};

long fork_team(Function next, bool has_reductions, UMA_PARAMETERS) {
  static constinit thread_local TeamCalls calls{};
  if (calls.fork != next) {
#define UMA_FIND_FOR_TEAM(name, given, taken) find_next(#name, reinterpret_cast<const void*>(a)),
    calls = {next, UMA_MEETINGS(UMA_FIND_FOR_TEAM)};
  }
  auto* data = reinterpret_cast<void*>(b);
  Region region{has_reductions ? *static_cast<void**>(data) : nullptr,
                reinterpret_cast<void (*)(void*)>(a), data, calls};
  a = reinterpret_cast<long>(run_region);
  b = reinterpret_cast<long>(&region);
  hand_over(&keys.start);
  const long result = next(UMA_ARGUMENTS);
  take_over(&keys.end);
  return result;
}

long meet(Function next, const void* given, const void* taken, UMA_PARAMETERS) {
  if (given == &keys.barrier) given = taken = &keys.barriers[barriers_passed++ % 2];
  if (given != nullptr) hand_over(given);
  const long result = next(UMA_ARGUMENTS);
  if (taken != nullptr) take_over(taken);
  return result;
}

// ---- libomp. The numbers and signatures are those of OpenMP 5.0's omp-tools.h. ----

enum Callback {
  kParallelBegin = 3,
  kParallelEnd = 4,
  kTaskCreate = 5,
  kTaskSchedule = 6,
  kImplicitTask = 7,
  kMutexReleased = 17,
  kSyncRegion = 23,
  kMutexAcquired = 27,
};
constexpr int kScopeBegin = 1;

void on_parallel_begin() { hand_over(&keys.start); }
void on_parallel_end() { take_over(&keys.barrier); }
void on_implicit_task(int endpoint) {
  if (endpoint == kScopeBegin) take_over(&keys.start);
}
void on_sync_region(int /*kind*/, int endpoint) {
  endpoint == kScopeBegin ? hand_over(&keys.barrier) : take_over(&keys.barrier);
}
// A task comes after its creation and the tasks that have ended, and before the next barrier's end.
void on_task() {
  hand_over(&keys.barrier);
  take_over(&keys.barrier);
}
// It is reported only after another thread may have the lock, so this is too late at times.
void on_mutex_released() { hand_over(&keys.lock); }
void on_mutex_acquired() { take_over(&keys.lock); }

int initialize_tool(void* (*look_up)(const char*), int /*device*/, void* /*data*/) {
  const auto set = reinterpret_cast<int (*)(Callback, void*)>(look_up("ompt_set_callback"));
  set(kParallelBegin, reinterpret_cast<void*>(on_parallel_begin));
  set(kParallelEnd, reinterpret_cast<void*>(on_parallel_end));
  set(kImplicitTask, reinterpret_cast<void*>(on_implicit_task));
  set(kSyncRegion, reinterpret_cast<void*>(on_sync_region));
  set(kTaskCreate, reinterpret_cast<void*>(on_task));
  set(kTaskSchedule, reinterpret_cast<void*>(on_task));
  set(kMutexReleased, reinterpret_cast<void*>(on_mutex_released));
  set(kMutexAcquired, reinterpret_cast<void*>(on_mutex_acquired));
  return 1;
}

void finalize_tool(void* /*data*/) {}

constinit struct {
  decltype(&initialize_tool) initialize = initialize_tool;
  decltype(&finalize_tool) finalize = finalize_tool;
  uint64_t data = 0;
} tool;

}  // namespace

UMA_DEFINE(void*, ompt_start_tool, unsigned version, const char* runtime) {
  if (std::getenv(check::kFolderVariable) != nullptr) return &tool;
  const auto next =
      reinterpret_cast<decltype(&order_ompt_start_tool)>(dlsym(RTLD_NEXT, "ompt_start_tool"));
  return next != nullptr ? next(version, runtime) : nullptr;
}

#define UMA_FORK(name, has_reductions)                                                       \
  UMA_DEFINE(long, name, UMA_PARAMETERS) {                                                   \
    static constinit thread_local Resolved next{};                                           \
    return fork_team(next.for_code(#name, reinterpret_cast<const void*>(a)), has_reductions, \
                     UMA_ARGUMENTS);                                                         \
  }
#define UMA_LOOP(schedule) UMA_FORK(GOMP_parallel_loop_##schedule, false)
#define UMA_MEET(name, given, taken)                                                       \
  UMA_DEFINE(long, name, UMA_PARAMETERS) {                                                 \
    static constinit thread_local Resolved next{};                                         \
    return meet(team_calls != nullptr ? team_calls->name                                   \
                                      : next.for_code(#name, __builtin_return_address(0)), \
                given, taken, UMA_ARGUMENTS);                                              \
  }

// clang-format off
UMA_FORK(GOMP_parallel, false) UMA_FORK(GOMP_parallel_sections, false)
UMA_FORK(GOMP_parallel_reductions, true)
UMA_LOOP(static) UMA_LOOP(dynamic) UMA_LOOP(guided) UMA_LOOP(runtime)
UMA_LOOP(nonmonotonic_dynamic) UMA_LOOP(nonmonotonic_guided) UMA_LOOP(nonmonotonic_runtime)
UMA_LOOP(maybe_nonmonotonic_runtime)
UMA_MEETINGS(UMA_MEET)
// clang-format on

}  // namespace uma::order
