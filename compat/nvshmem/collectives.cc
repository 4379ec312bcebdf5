// The host's collectives, which are OpenSHMEM's and run in the switch.
#include "compat/nvshmem/submit.h"
#include "compat/nvshmem/team_table.h"
#include "compat/shmem/src/operations.h"

using namespace uma;
using namespace uma::nvshmem;

namespace {

static_assert(UMA_NVSHMEM_MIN == int(shmem::Reduction::kMin) &&
              UMA_NVSHMEM_AND == int(shmem::Reduction::kAnd) &&
              UMA_NVSHMEM_XOR == int(shmem::Reduction::kXor) &&
              UMA_NVSHMEM_PRODUCT == int(shmem::Reduction::kProduct));

using Collective = std::function<void(const Call&, shmem_team_t)>;

int collectively(const uma_nvshmem_call& routine, nvshmem_team_t handle, const Collective& body) {
  if (handle == NVSHMEM_TEAM_INVALID) return NVSHMEMX_ERROR_INVALID_VALUE;
  const Call call = call_of(routine);
  const shmem_team_t team = shmem_team(call, handle);
  if (handle == NVSHMEM_TEAM_WORLD) open_heap(call, Opening::kIfAllHaveChosen);
  if (routine.stream != nullptr) {
    enqueue(call, *routine.stream, [=](const Call& own) { body(own, team); }, handle);
    return 0;
  }
  const OnGpu on_gpu(call);
  const Turn turn = await_turn(call, handle);
  body(call, team);
  return 0;
}

}  // namespace

int uma_nvshmem_barrier(uma_nvshmem_call call, nvshmem_team_t team) {
  return collectively(call, team,
                      [](const Call& own, shmem_team_t pes) { shmem::barrier(own, pes); });
}

int uma_nvshmem_sync(uma_nvshmem_call call, nvshmem_team_t team) {
  return collectively(call, team,
                      [](const Call& own, shmem_team_t pes) { shmem::synchronize(own, pes); });
}

int uma_nvshmem_broadcast(uma_nvshmem_call call, nvshmem_team_t team, void* dest,
                          const void* source, size_t count, int root) {
  return collectively(call, team, [=](const Call& own, shmem_team_t pes) {
    shmem::broadcast(own, pes, dest, source, count, root);
  });
}

int uma_nvshmem_gather(uma_nvshmem_call call, nvshmem_team_t team, void* dest, const void* source,
                       size_t count) {
  return collectively(call, team, [=](const Call& own, shmem_team_t pes) {
    shmem::fcollect(own, pes, dest, source, count);
  });
}

int uma_nvshmem_alltoall(uma_nvshmem_call call, nvshmem_team_t team, void* dest, const void* source,
                         size_t count) {
  return collectively(call, team, [=](const Call& own, shmem_team_t pes) {
    shmem::alltoall(own, pes, dest, source, count);
  });
}

int uma_nvshmem_reduce(uma_nvshmem_call call, int op, nvshmem_team_t team, void* dest,
                       const void* source, size_t count) {
  return collectively(call, team, [=](const Call& own, shmem_team_t pes) {
    shmem::reduce(own, static_cast<shmem::Reduction>(op), pes, dest, source, count);
  });
}

int uma_nvshmem_reduce_scatter(uma_nvshmem_call call, int op, nvshmem_team_t team, void* dest,
                               const void* source, size_t count) {
  return collectively(call, team, [=](const Call& own, shmem_team_t pes) {
    shmem::reduce_scatter(own, static_cast<shmem::Reduction>(op), pes, dest, source, count);
  });
}
