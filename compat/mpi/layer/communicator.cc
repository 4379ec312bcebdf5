#include "compat/mpi/layer/communicator.h"

#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <optional>
#include <string_view>

#include "compat/mpi/layer/life_cycle.h"
#include "protocol/check/recorder.h"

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
  const uma_status status =
      uma_team_create(comm.rank, comm.size, exchange, static_cast<void*>(&comm.handle), &team);
  if (status == UMA_ERROR_LIMIT) return -static_cast<intptr_t>(Path::kLimit);
  if (status == UMA_ERROR_NO_ROUTE) return -static_cast<intptr_t>(Path::kNoRoute);
  check(status);
  return team;
}

struct Seat {
  int split_type;
  int device = -1;  // stays so if the rank has lost the fabric
  uint64_t channel = 0;
  uint8_t cluster[16] = {};
};

void take_seat(Seat& seat) {
  uma_probe_info probe{.size = sizeof probe};
  check(uma_probe(&probe));
  std::ranges::copy(probe.cluster_uuid, seat.cluster);
  // Each user has a default channel.
  const char* name = std::getenv("UMA_CHANNEL");
  seat.channel = name != nullptr && *name != '\0' ? std::hash<std::string_view>{}(name) : geteuid();
  seat.device = uma_device();
}

bool reaches(const Seat& own, const Seat& other) {
  int can = 0;
  if (other.device < 0 || own.channel != other.channel ||
      std::memcmp(own.cluster, other.cluster, sizeof own.cluster) != 0) {
    return false;
  }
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
    // A rank that fails still takes part, or the others would wait for ever.
    std::optional<Error> failure;
    const auto attempt = [&](auto step) {
      try {
        if (!failure) step();
      } catch (const Error& error) {
        failure = error;
      }
    };
    Seat own{type};
    attempt([&] { take_seat(own); });
    // A rank that passes MPI_UNDEFINED learns only here which kind of split it is in.
    const std::vector<Seat> seats = comm.gather(own);
    if (std::ranges::count(seats, MPI_COMM_TYPE_SHARED, &Seat::split_type) == 0) {
      return library(handle, type, key, info, part);
    }
    if (type != MPI_COMM_TYPE_SHARED) return PMPI_Comm_split(handle, MPI_UNDEFINED, key, part);
    int color = 0;
    attempt([&] {
      while (color < comm.rank && !reaches(own, seats[color])) ++color;
    });
    const int code = PMPI_Comm_split(handle, failure ? MPI_UNDEFINED : color, key, part);
    if (failure) throw Error{*failure};
    return code;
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

// A real call can meet other limits, at one rank alone. A trial in ordinary memory can only be
// refused for the team's shape, and so at every rank.
Path Communicator::alltoall_path() const {
  intptr_t value = 0;
  int found = 0;
  PMPI_Comm_get_attr(handle, layer().alltoall_key, &value, &found);
  if (found != 0) return static_cast<Path>(value);
  std::vector<char> bytes(size);
  const uma_status status = uma_alltoall(team, bytes.data(), bytes.data(), 1);
  if (status != UMA_ERROR_LIMIT) check(status);
  const Path path = status == UMA_OK ? Path::kFabric : Path::kLimit;
  value = static_cast<intptr_t>(path);
  check_mpi(PMPI_Comm_set_attr(handle, layer().alltoall_key, reinterpret_cast<void*>(value)));
  return path;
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

Path Communicator::program_barrier() {
  check::Recorder* recorder = uma_recorder();
  if (recorder == nullptr || !recorder->has_unreleased_window_stores()) return barrier();
  const std::unique_ptr<bool, void (*)(bool*)> unlogged(&recorder->role().is_unlogged,
                                                        [](bool* flag) { *flag = false; });
  *unlogged = true;
  const Path taken = barrier();
  *unlogged = false;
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
