// Shows `uma run --check` the calls by which processes order each other outside the fabric.
//
// It does not follow who talks to whom: whatever is received comes after all that has been sent.
#include <dlfcn.h>
#include <link.h>
#include <sys/syscall.h>
#include <uma/order.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "libuma/order/forward.h"
#include "libuma/order/threads.h"

using namespace uma::order;

namespace {

enum Way { kSends, kReceivesBytes, kReceives, kBoth };
// Whether the first argument is an object that orders this process's threads as well.
enum Object { kNone, kFirst };

// libuma's own talk with its node orders nothing.
uintptr_t libuma_begin = 0;
uintptr_t libuma_end = 0;

int look_for_libuma(dl_phdr_info* module, size_t /*size*/, void* /*argument*/) {
  const auto wanted = reinterpret_cast<uintptr_t>(uma_order_call_begin);
  for (int i = 0; i < module->dlpi_phnum; ++i) {
    const uintptr_t begin = module->dlpi_addr + module->dlpi_phdr[i].p_vaddr;
    if (module->dlpi_phdr[i].p_type == PT_LOAD && wanted - begin < module->dlpi_phdr[i].p_memsz) {
      libuma_begin = begin;
      libuma_end = begin + module->dlpi_phdr[i].p_memsz;
    }
  }
  return 0;
}

[[gnu::constructor]] void find_libuma() { dl_iterate_phdr(look_for_libuma, nullptr); }

long forward(std::atomic<Function>& next, const char* name, Way way, Object object,
             const void* caller, UMA_PARAMETERS) {
  if (next == nullptr) next = find_next(name, caller);
  if (reinterpret_cast<uintptr_t>(caller) - libuma_begin < libuma_end - libuma_begin) {
    return next.load()(UMA_ARGUMENTS);
  }
  const bool sends = way == kSends || way == kBoth;
  if (object == kFirst && sends) hand_over(reinterpret_cast<const void*>(a));
  const unsigned begun = uma_order_call_begin(sends ? 1 : 0);
  const long result = next.load()(UMA_ARGUMENTS);
  if (object == kFirst && way != kSends) take_over(reinterpret_cast<const void*>(a));
  uma_order_call_end(begun, way == kReceivesBytes ? result >= 0 : way != kSends);
  return result;
}

}  // namespace

#define UMA_FORWARD(name, way, object)                                                           \
  static std::atomic<Function> next_##name;                                                      \
  UMA_DEFINE(long, name, UMA_PARAMETERS) {                                                       \
    return forward(next_##name, #name, way, object, __builtin_return_address(0), UMA_ARGUMENTS); \
  }
// These may be called in a signal handler, where dlsym must not be.
#define UMA_EARLY(name, way, object)                                   \
  UMA_FORWARD(name, way, object)                                       \
  [[gnu::constructor]] static void find_##name() {                     \
    next_##name = reinterpret_cast<Function>(dlsym(RTLD_NEXT, #name)); \
  }
#define UMA_SYSTEM(name, way) UMA_EARLY(name, way, kNone)
#define UMA_OBJECT(name, way) UMA_EARLY(name, way, kFirst)
#define UMA_MPI(name) UMA_FORWARD(MPI_##name, kBoth, kNone)

// clang-format off
UMA_SYSTEM(write, kSends) UMA_SYSTEM(writev, kSends) UMA_SYSTEM(send, kSends)
UMA_SYSTEM(sendto, kSends) UMA_SYSTEM(sendmsg, kSends) UMA_OBJECT(sem_post, kSends)
UMA_SYSTEM(read, kReceivesBytes) UMA_SYSTEM(readv, kReceivesBytes) UMA_SYSTEM(recv, kReceivesBytes)
UMA_SYSTEM(recvfrom, kReceivesBytes) UMA_SYSTEM(recvmsg, kReceivesBytes)
UMA_SYSTEM(__read_chk, kReceivesBytes) UMA_SYSTEM(__recv_chk, kReceivesBytes)
UMA_OBJECT(sem_wait, kReceives) UMA_OBJECT(sem_trywait, kReceives)
UMA_OBJECT(sem_timedwait, kReceives) UMA_OBJECT(sem_clockwait, kReceives)
UMA_SYSTEM(wait, kReceives) UMA_SYSTEM(waitpid, kReceives) UMA_SYSTEM(waitid, kReceives)
UMA_SYSTEM(system, kBoth) UMA_OBJECT(pthread_barrier_wait, kBoth)

UMA_MPI(Init) UMA_MPI(Init_thread) UMA_MPI(Finalize)
UMA_MPI(Send) UMA_MPI(Ssend) UMA_MPI(Bsend) UMA_MPI(Rsend) UMA_MPI(Recv) UMA_MPI(Mrecv)
UMA_MPI(Isend) UMA_MPI(Issend) UMA_MPI(Ibsend) UMA_MPI(Irsend) UMA_MPI(Irecv) UMA_MPI(Imrecv)
UMA_MPI(Sendrecv) UMA_MPI(Sendrecv_replace) UMA_MPI(Start) UMA_MPI(Startall)
UMA_MPI(Probe) UMA_MPI(Iprobe) UMA_MPI(Mprobe) UMA_MPI(Improbe) UMA_MPI(Request_get_status)
UMA_MPI(Wait) UMA_MPI(Waitall) UMA_MPI(Waitany) UMA_MPI(Waitsome)
UMA_MPI(Test) UMA_MPI(Testall) UMA_MPI(Testany) UMA_MPI(Testsome)
UMA_MPI(Barrier) UMA_MPI(Bcast) UMA_MPI(Reduce) UMA_MPI(Allreduce) UMA_MPI(Scan) UMA_MPI(Exscan)
UMA_MPI(Ibarrier) UMA_MPI(Ibcast) UMA_MPI(Ireduce) UMA_MPI(Iallreduce) UMA_MPI(Iscan)
UMA_MPI(Iexscan) UMA_MPI(Reduce_scatter) UMA_MPI(Reduce_scatter_block)
UMA_MPI(Ireduce_scatter) UMA_MPI(Ireduce_scatter_block)
UMA_MPI(Gather) UMA_MPI(Gatherv) UMA_MPI(Scatter) UMA_MPI(Scatterv)
UMA_MPI(Igather) UMA_MPI(Igatherv) UMA_MPI(Iscatter) UMA_MPI(Iscatterv)
UMA_MPI(Allgather) UMA_MPI(Allgatherv) UMA_MPI(Alltoall) UMA_MPI(Alltoallv) UMA_MPI(Alltoallw)
UMA_MPI(Iallgather) UMA_MPI(Iallgatherv) UMA_MPI(Ialltoall) UMA_MPI(Ialltoallv) UMA_MPI(Ialltoallw)
UMA_MPI(Neighbor_allgather) UMA_MPI(Neighbor_allgatherv) UMA_MPI(Neighbor_alltoall)
UMA_MPI(Neighbor_alltoallv) UMA_MPI(Neighbor_alltoallw)
UMA_MPI(Comm_dup) UMA_MPI(Comm_split) UMA_MPI(Comm_split_type) UMA_MPI(Comm_create)
UMA_MPI(Win_create) UMA_MPI(Win_allocate) UMA_MPI(Win_allocate_shared) UMA_MPI(Win_free)
UMA_MPI(Win_fence) UMA_MPI(Win_post) UMA_MPI(Win_start) UMA_MPI(Win_complete) UMA_MPI(Win_wait)
UMA_MPI(Win_test) UMA_MPI(Win_lock) UMA_MPI(Win_unlock) UMA_MPI(Win_lock_all)
UMA_MPI(Win_unlock_all) UMA_MPI(Win_flush) UMA_MPI(Win_flush_all) UMA_MPI(Win_flush_local)
UMA_MPI(Win_flush_local_all) UMA_MPI(Win_sync) UMA_MPI(Put) UMA_MPI(Get) UMA_MPI(Accumulate)
UMA_MPI(Get_accumulate) UMA_MPI(Fetch_and_op) UMA_MPI(Compare_and_swap)
    // clang-format on

    // Posted writes leave even if the process ends at once.
    UMA_API void order_exit(int status) __asm__("_exit");
void order_exit(int status) {
  uma_order_exit();
  for (;;) syscall(SYS_exit_group, status);
}
[[gnu::alias("_exit")]] UMA_API void order_quick_exit(int status) __asm__("_Exit");
