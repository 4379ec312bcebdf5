// A communicator's shape, and the team that stands for it on the fabric.
#pragma once

#include <vector>

#include "compat/mpi/layer/call.h"
#include "compat/mpi/layer/summary.h"

namespace uma::mpi {

struct Communicator {
  // MPI_COMM_NULL has no ranks.
  explicit Communicator(MPI_Comm comm);

  // Whether its shape lets collectives run on the fabric.
  Path path() const;
  // Sets `team`. The first call on a communicator is a collective, whose answer is the same at
  // every rank and holds until the communicator is freed.
  Path join();
  // After join(), and a collective like it: whether the team is within the limit of all-to-alls.
  Path alltoall_path() const;
  // A release, a barrier by whichever path it has, and an acquire.
  Path barrier();
  // The same, but --check does not take it to publish stores to windows.
  Path program_barrier();

  template <class T>
  std::vector<T> gather(const T& own) const {
    std::vector<T> all(size);
    check_mpi(PMPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, handle));
    return all;
  }

  // In a rooted collective. A root is a member too, except in an inter-communicator.
  bool is_root(int root) const { return size != 0 && root == (is_inter ? MPI_ROOT : rank); }
  bool is_member(int root) const { return root >= 0 && root < peers; }

  MPI_Comm handle;
  int rank = 0;
  int size = 0;
  int peers = 0;  // the size of the group that it exchanges data with
  bool is_inter = false;
  uma_team team = UMA_NO_TEAM;
};

// The delete function of the attribute that holds a communicator's team.
int forget_team(MPI_Comm comm, int key, void* value, void* extra);
void leave_team_of(MPI_Comm comm);

}  // namespace uma::mpi
