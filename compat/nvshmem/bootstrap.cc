#include "compat/nvshmem/bootstrap.h"

#include <dlfcn.h>
#include <uma/interop.h>

#include <cstring>

#include "base/failure.h"
#include "compat/nccl/rendezvous.h"
#include "compat/nvshmem/shared_state.h"
#include "compat/shmem/src/runtime.h"

namespace uma::nvshmem {
namespace {

constexpr int kIdVersion = 0x554d4131;
constexpr int kMpichByte = 0x4c00010d;

[[noreturn]] void reject(const std::string& sentence) {
  throw Failure(UMA_ERROR_INVALID_ARGUMENT, sentence);
}

template <class Function>
Function* mpi_function(const char* name) {
  void* found = dlsym(RTLD_DEFAULT, name);
  if (found == nullptr) reject(std::string("the program has no MPI library with ") + name);
  return reinterpret_cast<Function*>(found);
}

// The program's own MPI is called, so that this library needs none. Open MPI's handles are
// pointers, and those of MPICH and its relatives are ints.
template <class Handle>
struct Communicator {
  Handle handle;
  Handle byte;

  uma_team form_team() {
    int is_running = 0;
    mpi_function<int(int*)>("PMPI_Initialized")(&is_running);
    if (is_running == 0) reject("call MPI_Init first");
    int rank = 0;
    int size = 0;
    if (mpi_function<int(Handle, int*)>("PMPI_Comm_rank")(handle, &rank) != 0 ||
        mpi_function<int(Handle, int*)>("PMPI_Comm_size")(handle, &size) != 0) {
      reject("mpi_comm does not point to a communicator");
    }
    const auto exchange = [](void* all, const void* own, size_t bytes_each, void* argument) {
      const auto& self = *static_cast<Communicator*>(argument);
      const int count = static_cast<int>(bytes_each);
      return self.all_gather(own, count, self.byte, all, count, self.byte, self.handle);
    };
    uma_team team = UMA_NO_TEAM;
    shmem::require(uma_team_create(rank, size, exchange, this, &team));
    return team;
  }

  using AllGather = int(const void*, int, Handle, void*, int, Handle, Handle);
  AllGather* all_gather = mpi_function<AllGather>("PMPI_Allgather");
};

void or_throw_failure(const std::function<void()>& body) {
  if (const auto error = nccl::attempt(body)) reject(error->sentence);
}

}  // namespace

// UMA_WORLD itself is left to the program and to its other libraries.
uma_team team_of_job() {
  uma_team team = UMA_NO_TEAM;
  shmem::require(uma_team_split(UMA_WORLD, 0, 0, &team));
  return team;
}

uma_team team_of_mpi(const void* communicator) {
  if (communicator == nullptr) reject("mpi_comm is null");
  if (void* byte = dlsym(RTLD_DEFAULT, "ompi_mpi_byte")) {
    return Communicator<void*>{*static_cast<void* const*>(communicator), byte}.form_team();
  }
  return Communicator<int>{*static_cast<const int*>(communicator), kMpichByte}.form_team();
}

uma_team team_of_id(const nvshmemx_uniqueid_t* id, int rank, int ranks) {
  if (id == nullptr || id->version != kIdVersion)
    reject("the unique ID is not from nvshmemx_get_uniqueid");
  if (ranks > kMaxPes) reject("a job has at most " + std::to_string(kMaxPes) + " PEs");
  if (rank < 0 || rank >= ranks) {
    reject("there is no rank " + std::to_string(rank) + " among " + std::to_string(ranks));
  }
  uma_handle handle;
  std::memcpy(&handle, id->internal, sizeof handle);
  uma_team team = UMA_NO_TEAM;
  or_throw_failure([&] {
    team = nccl::Rendezvous(handle, rank, ranks, {[] {}, [] {}}).form_team();
    nccl::Rendezvous::sweep();
  });
  return team;
}

nvshmemx_uniqueid_t make_id() {
  nvshmemx_uniqueid_t id{kIdVersion, {}};
  or_throw_failure([&] {
    const uma_handle handle = nccl::Rendezvous::create();
    std::memcpy(id.internal, &handle, sizeof handle);
  });
  return id;
}

}  // namespace uma::nvshmem
