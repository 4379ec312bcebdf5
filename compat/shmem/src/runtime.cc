// Starting and finishing, and the routines that ask about the job.
#include "compat/shmem/src/runtime.h"

#include <pthread.h>
#include <uma/uma.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/failure.h"
#include "compat/shmem/src/operations.h"
#include "compat/shmem/src/settings.h"

namespace uma::shmem {
namespace {

constinit unsigned init_depth = 0;
constinit enum { kNotStarted, kFinished, kForked } why_absent = kNotStarted;
// Programs ask for these after shmem_finalize too.
constinit int own_pe = -1;
constinit int pe_count = -1;

// The runtime is leaked: its thread does not exist here.
void leave_in_child() {
  if (Runtime::current() != nullptr) why_absent = kForked;
  Runtime::set_current(nullptr);
  init_depth = 0;
}

// A PE's memory goes with it, so one that ends well without shmem_finalize waits for the others.
// Nothing is freed, since later handlers and other threads may still use it.
void wait_at_exit(int status, void* /*argument*/) {
  if (Runtime::current() == nullptr || status != 0 || is_leaving()) return;
  std::fflush(stdout);
  Runtime::current()->ending.expect_departures();
  finish_nonblocking(Call{.name = "exit"});
  uma_barrier(Runtime::current()->world);
  follow_if_job_is_ending();
}

void start(const Call& call, uma_team world, int level) {
  [[maybe_unused]] static const bool registered =
      pthread_atfork(nullptr, nullptr, leave_in_child) == 0 && on_exit(wait_at_exit, nullptr) == 0;
  require(uma_init());
  // OpenSHMEM has no releases and acquires, so even --strict must not ask its programs for them.
  if (check::Recorder* recorder = uma_recorder()) {
    recorder->log({.kind = check::Kind::kStart,
                   .address = static_cast<uint64_t>(uma_rank()),
                   .value = static_cast<uint64_t>(getpid())});
  }
  try {
    Runtime::set_current(new Runtime(world, level));
  } catch (const std::exception&) {
    uma_finalize();
    throw;
  }
  const Runtime& job = *Runtime::current();
  own_pe = job.own;
  pe_count = job.size;
  if (kDialect.is_for_kernels) return barrier(call);
  const Range heap = job.heap.range();
  if (job.own == 0) print_introduction(heap.bytes);
  if (is_debugging()) {
    call.say("device %d has %zu bytes of variables, and a heap of %zu at %#lx", uma_device(),
             job.variables.bytes(), heap.bytes, heap.begin);
  }
  barrier(call);
}

}  // namespace

void require(uma_status status, const std::string& context) {
  if (status == UMA_OK) return;
  throw Failure(status, (context.empty() ? "" : context + ": ") + uma_last_error());
}

Runtime::Runtime(uma_team all, int level)
    : world(all),
      own(uma_team_rank(all)),
      size(uma_team_size(all)),
      thread_level(level),
      heap(all),
      teams(all),
      active_sets(all, level == SHMEM_THREAD_MULTIPLE),
      ending(all),
      puts(is_watched() ? std::make_unique<Unfinished>() : nullptr),
      gets(is_watched() ? std::make_unique<Unfinished>() : nullptr) {
  if (!kDialect.is_for_kernels) heap.open();
}

void Runtime::refuse(const Call& call, const void* address, size_t bytes) const {
  if (find(address, 1, own) != nullptr) {
    call.fail("the %zu bytes at %p go past the end of the symmetric %s", bytes, address,
              heap.range().holds(address, 1) ? "heap" : "variables");
  }
  if (variables.is_constant(address, bytes)) call.fail("%p is a constant", address);
  if (kDialect.is_for_kernels) {
    call.fail("%p is not symmetric: it is not from %s_malloc", address, kDialect.routines);
  }
  call.fail(
      "%p is not symmetric: it is neither from shmem_malloc nor a global or static variable "
      "of the executable",
      address);
}

void fail_without_runtime(const Call& call) {
  if (why_absent == kForked) call.fail("a forked child is not a PE");
  if (why_absent == kFinished) call.fail("it is called after %s_finalize", kDialect.routines);
  call.fail("call %s_init first", kDialect.routines);
}

int init_thread(const Call& call, int requested, int* provided, uma_team world) {
  if (init_depth == 0) {
    try {
      start(call, world, std::clamp(requested, SHMEM_THREAD_SINGLE, SHMEM_THREAD_MULTIPLE));
    } catch (const std::exception& error) {
      call.say("%s", error.what());
      return -1;
    }
  }
  ++init_depth;
  if (provided != nullptr) *provided = runtime(call).thread_level;
  return 0;
}

void init(const Call& call) {
  if (init_thread(call, SHMEM_THREAD_SERIALIZED, nullptr) != 0) std::exit(EXIT_FAILURE);
}

void start_pes(const Call& call, int /*unused*/) {
  if (init_depth == 0) init(call);
}

void finalize(const Call& call) {
  if (init_depth == 0 || is_leaving()) return;
  if (init_depth == 1) runtime(call).ending.expect_departures();
  barrier(call);
  if (--init_depth != 0) return;
  const Runtime* job = Runtime::current();
  why_absent = kFinished;
  Runtime::set_current(nullptr);
  delete job;
  uma_finalize();
}

void global_exit(const Call& /*call*/, int status) { end_job(status, Handlers::kRun); }

void query_thread(const Call& call, int* provided) {
  call.out(provided, "provided") = runtime(call).thread_level;
}

int my_pe(const Call& /*call*/) { return own_pe; }
int n_pes(const Call& /*call*/) { return pe_count; }

int pe_accessible(const Call& call, int pe) { return pe >= 0 && pe < runtime(call).size ? 1 : 0; }

int addr_accessible(const Call& call, const void* address, int pe) {
  return pointer(call, address, pe) != nullptr ? 1 : 0;
}

void* pointer(const Call& call, const void* address, int pe) {
  if (pe_accessible(call, pe) == 0) return nullptr;
  const Runtime& job = runtime(call);
  void* place = job.find(address, 1, pe);
  const bool is_here = place != nullptr ? pe == job.own : job.variables.is_constant(address, 1);
  return is_here ? const_cast<void*>(address) : place;
}

void* pointer(const Call& call, shmem_team_t team, const void* address, int pe) {
  return pointer(call, address, team_translate_pe(call, team, pe, SHMEM_TEAM_WORLD));
}

void info_get_version(const Call& call, int* major, int* minor) {
  call.out(major, "major") = SHMEM_MAJOR_VERSION;
  call.out(minor, "minor") = SHMEM_MINOR_VERSION;
}

void info_get_name(const Call& call, char* name) {
  std::memcpy(&call.out(name, "name"), SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING);
}

}  // namespace uma::shmem
