#include "libuma/compat/mpi/layer/communicator.h"

#include <cstring>

#include "libuma/compat/mpi/layer/life_cycle.h"

namespace uma::mpi {
namespace {

// The attribute is the team, or minus the reason why there is none.
bool find_attribute(MPI_Comm comm, intptr_t& value) {
  int found = 0;
  PMPI_Comm_get_attr(comm, layer().team_key, &value, &found);
  return found != 0;
}

intptr_t form_team(Communicator& comm) {
  const uma_exchange exchange = [](void* all, const void* own, size_t bytes, void* handle) {
    const int count = static_cast<int>(bytes);
    return PMPI_Allgather(own, count, MPI_BYTE, all, count, MPI_BYTE,
                          *static_cast<MPI_Comm*>(handle));
  };
  uma_team team = UMA_NO_TEAM;
  const uma_status status = uma_team_create(comm.rank, comm.size, exchange, &comm.handle, &team);
  if (status == UMA_ERROR_LIMIT) return -static_cast<intptr_t>(Path::kLimit);
  if (status == UMA_ERROR_NO_ROUTE) return -static_cast<intptr_t>(Path::kNoRoute);
  check(status);
  return team;
}

struct Seat {
  int split_type;
  int device;
  uint8_t cluster[16];
};

Seat own_seat(int split_type) {
  uma_probe_info probe{.size = sizeof probe};
  check(uma_probe(&probe));
  Seat seat{split_type, uma_device(), {}};
  std::ranges::copy(probe.cluster_uuid, seat.cluster);
  return seat;
}

bool reaches(const Seat& own, const Seat& other) {
  int can = 0;
  if (std::memcmp(own.cluster, other.cluster, sizeof own.cluster) != 0) return false;
  check(uma_can_access_peer(own.device, other.device, &can));
  return can != 0;
}

struct SplitType {
  int operator()(Call& call, auto library, MPI_Comm handle, int type, int key, MPI_Info info,
                 MPI_Comm* part) const {
    call.comm = handle;
    const Communicator comm(handle);
    if (!layer().shared_spans_fabric || comm.size == 0 || comm.is_inter) {
      return library(handle, type, key, info, part);
    }
    // A rank that passes MPI_UNDEFINED learns only here which kind of split it is in.
    const std::vector<Seat> seats = comm.gather(own_seat(type));
    if (std::ranges::count(seats, MPI_COMM_TYPE_SHARED, &Seat::split_type) == 0) {
      return library(handle, type, key, info, part);
    }
    int color = 0;
    while (color < comm.rank && !reaches(seats[comm.rank], seats[color])) ++color;
    return PMPI_Comm_split(handle, type == MPI_COMM_TYPE_SHARED ? color : MPI_UNDEFINED, key, part);
  }
};

}  // namespace

Communicator::Communicator(MPI_Comm comm) : handle(comm) {
  int inter = 0;
  if (comm == MPI_COMM_NULL || PMPI_Comm_test_inter(comm, &inter) != MPI_SUCCESS) return;
  is_inter = inter != 0;
  PMPI_Comm_rank(comm, &rank);
  PMPI_Comm_size(comm, &size);
  peers = size;
  if (is_inter) PMPI_Comm_remote_size(comm, &peers);
}

Path Communicator::path() const {
  if (size == 0) return Path::kBadArgument;
  if (is_inter) return Path::kInterCommunicator;
  return size == 1 ? Path::kOneRank : Path::kFabric;
}

Path Communicator::join() {
  intptr_t value = 0;
  if (!find_attribute(handle, value)) {
    value = form_team(*this);
    check_mpi(PMPI_Comm_set_attr(handle, layer().team_key, reinterpret_cast<void*>(value)));
  }
  if (value < 0) return static_cast<Path>(-value);
  team = static_cast<uma_team>(value);
  return Path::kFabric;
}

Path Communicator::barrier() {
  const Path taken = path() == Path::kFabric ? join() : path();
  if (taken == Path::kFabric) {
    check(uma_barrier(team));
    return taken;
  }
  // A rank whose write has failed still arrives, or the others would wait for ever.
  const uma_status released = uma_fence_release();
  check_mpi(PMPI_Barrier(handle));
  check(released);
  check(uma_fence_acquire());
  return taken;
}

int forget_team(MPI_Comm /*comm*/, int /*key*/, void* value, void* /*extra*/) {
  const auto team = reinterpret_cast<intptr_t>(value);
  if (team >= 0 && layer_is_active) uma_team_destroy(static_cast<uma_team>(team));
  return MPI_SUCCESS;
}

void leave_team_of(MPI_Comm comm) {
  if (intptr_t value = 0; find_attribute(comm, value))
    PMPI_Comm_delete_attr(comm, layer().team_key);
}

std::span<const Entry> communicator_entries() {
  static const Entry entries[] = {UMA_MPI_ENTRY(Comm_split_type, SplitType)};
  return entries;
}

}  // namespace uma::mpi
