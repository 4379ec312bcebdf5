#include "compat/nvshmem/submit.h"

#include <uma_cuda.h>

#include "compat/nvshmem/team_table.h"
#include "compat/shmem/src/operations.h"
#include "compat/shmem/src/runtime.h"

namespace uma::nvshmem {
namespace {

// Each run's token is a Turn on the heap, which is null unless the work is a collective.
struct StreamWork {
  Call call;
  Operation operation;
  nvshmem_team_t team;

  static uint64_t queued(void* argument) {
    const nvshmem_team_t team = static_cast<StreamWork*>(argument)->team;
    return reinterpret_cast<uint64_t>(
        new Turn(team != NVSHMEM_TEAM_INVALID ? take_turn(team) : nullptr));
  }

  // Its writes land before it ends, as a kernel's do.
  static cudaError_t run(void* argument, uint64_t token) {
    const auto& work = *static_cast<StreamWork*>(argument);
    const std::unique_ptr<Turn> turn(reinterpret_cast<Turn*>(token));
    if (*turn) (*turn)->await();
    const OnGpu on_gpu(work.call);
    work.operation(work.call);
    shmem::quiet(work.call);
    return cudaSuccess;
  }

  static void skipped(void* argument, uint64_t /*token*/) {
    static_cast<StreamWork*>(argument)->call.fail(
        "it cannot run, since earlier work on the GPU has failed");
  }

  static void release(void* argument) { delete static_cast<StreamWork*>(argument); }
};

}  // namespace

void enqueue(const Call& call, cudaStream_t stream, Operation operation, nvshmem_team_t team) {
  shmem::runtime(call);
  const umaCudaWork work{call.name,           new StreamWork{call, std::move(operation), team},
                         StreamWork::run,     StreamWork::queued,
                         StreamWork::skipped, StreamWork::release};
  check(call, umaCudaEnqueue(stream, &work));
}

}  // namespace uma::nvshmem
