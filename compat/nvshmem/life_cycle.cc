// Starting and finishing.
#include <uma/fabric.h>
#include <uma_nvshmem/host.h>

#include <cstdlib>

#include "base/failure.h"
#include "compat/nvshmem/bootstrap.h"
#include "compat/nvshmem/gpu.h"
#include "compat/nvshmem/team_table.h"
#include "compat/shmem/src/operations.h"
#include "compat/shmem/src/runtime.h"

using namespace uma;
using namespace uma::nvshmem;

namespace {

constinit unsigned depth = 0;

uma_team form_world(unsigned flags, const nvshmemx_init_attr_t* attributes) {
  if (flags == 0 || flags == NVSHMEMX_INIT_WITH_SHMEM) return team_of_job();
  if (flags != NVSHMEMX_INIT_WITH_MPI_COMM && flags != NVSHMEMX_INIT_WITH_UNIQUEID) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  "flags is " + std::to_string(flags) +
                      "; give 0 or one of NVSHMEMX_INIT_WITH_MPI_COMM, SHMEM and UNIQUEID");
  }
  if (attributes == nullptr) throw Failure(UMA_ERROR_INVALID_ARGUMENT, "attributes is null");
  return flags == NVSHMEMX_INIT_WITH_MPI_COMM
             ? team_of_mpi(attributes->mpi_comm)
             : team_of_id(attributes->id, attributes->rank, attributes->ranks);
}

int join(const Call& call, unsigned flags, const nvshmemx_init_attr_t* attributes, int level) {
  if (uma_init() != UMA_OK) {
    call.say("%s", uma_last_error());
    return NVSHMEMX_ERROR_INTERNAL;
  }
  uma_team world = UMA_NO_TEAM;
  try {
    world = form_world(flags, attributes);
  } catch (const std::exception& error) {
    call.say("%s", error.what());
    uma_finalize();
    return NVSHMEMX_ERROR_INVALID_VALUE;
  }
  if (shmem::init_thread(call, level, nullptr, world) != 0) {
    uma_team_destroy(world);
    uma_finalize();
    return NVSHMEMX_ERROR_INTERNAL;
  }
  shared.state.own = uma_team_rank(world);
  shared.state.size = uma_team_size(world);
  make_predefined_teams(call);
  return 0;
}

int start(const Call& call, unsigned flags, const nvshmemx_init_attr_t* attributes,
          int level = NVSHMEM_THREAD_SERIALIZED) {
  if (depth == 0) {
    if (const int error = join(call, flags, attributes, level); error != 0) return error;
  }
  ++depth;
  open_heap(call, Opening::kIfAllHaveChosen);
  return 0;
}

void finish(const Call& call) {
  if (depth == 0 || shmem::Runtime::current() == nullptr || shmem::is_leaving()) return;
  if (--depth != 0) return;
  // Kernels and queued work may still use this PE's heap, and the others'.
  drain_gpus(call);
  {
    const Turn turn = await_turn(call, NVSHMEM_TEAM_WORLD);
    shmem::barrier(call);
  }
  nvshmemx_buffer_unregister_all();
  const uma_team world = shmem::runtime(call).world;
  forget_teams();
  close_heap();
  shared.state.size = 0;
  shmem::finalize(call);
  uma_team_destroy(world);
  uma_finalize();
}

}  // namespace

void nvshmem_init() {
  if (start(named(__func__), 0, nullptr) != 0) std::exit(EXIT_FAILURE);
}

int nvshmem_init_thread(int requested, int* provided) {
  const int error = start(named(__func__), 0, nullptr, requested);
  if (error == 0 && provided != nullptr) nvshmem_query_thread(provided);
  return error;
}

int nvshmemx_init_attr(unsigned flags, nvshmemx_init_attr_t* attributes) {
  return start(named(__func__), flags, attributes);
}

int nvshmemx_hostlib_init_attr(unsigned flags, nvshmemx_init_attr_t* attributes) {
  return start(named(__func__), flags, attributes);
}

void nvshmem_finalize() { finish(named(__func__)); }
void nvshmemx_hostlib_finalize() { finish(named(__func__)); }

int nvshmemx_get_uniqueid(nvshmemx_uniqueid_t* id) {
  if (id == nullptr) return NVSHMEMX_ERROR_INVALID_VALUE;
  try {
    // An ID is fabric memory, so the process stays attached.
    [[maybe_unused]] static const bool is_attached = (shmem::require(uma_init()), true);
    *id = make_id();
    return 0;
  } catch (const std::exception& error) {
    named(__func__).say("%s", error.what());
    return NVSHMEMX_ERROR_INTERNAL;
  }
}

int nvshmemx_set_attr_uniqueid_args(int rank, int ranks, const nvshmemx_uniqueid_t* id,
                                    nvshmemx_init_attr_t* attributes) {
  if (id == nullptr || attributes == nullptr) return NVSHMEMX_ERROR_INVALID_VALUE;
  attributes->id = id;
  attributes->rank = rank;
  attributes->ranks = ranks;
  return 0;
}

int nvshmemx_set_attr_mpi_comm_args(void* mpi_comm, nvshmemx_init_attr_t* attributes) {
  if (mpi_comm == nullptr || attributes == nullptr) return NVSHMEMX_ERROR_INVALID_VALUE;
  attributes->mpi_comm = mpi_comm;
  return 0;
}

int nvshmemx_init_status() {
  if (depth == 0) return NVSHMEM_STATUS_NOT_INITIALIZED;
  return shared.state.heap_bytes != 0 ? NVSHMEM_STATUS_IS_INITIALIZED
                                      : NVSHMEM_STATUS_IS_BOOTSTRAPPED;
}

void nvshmem_query_thread(int* provided) { shmem::query_thread(named(__func__), provided); }

void uma_nvshmem_end_job(uma_nvshmem_call call, int status) {
  shmem::global_exit(named(call.name), status);
}

// Every module is given the PE's state as it loads.
int nvshmemx_cumodule_init(CUmod_st* module) {
  return module != nullptr && depth != 0 ? 0 : NVSHMEMX_ERROR_INVALID_VALUE;
}

int nvshmemx_cumodule_finalize(CUmod_st* module) {
  return module != nullptr ? 0 : NVSHMEMX_ERROR_INVALID_VALUE;
}
