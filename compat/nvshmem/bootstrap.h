// The three ways in which PEs find each other. Each gives a team of them all, and needs uma_init.
#pragma once

#include <uma/collective.h>
#include <uma_nvshmem/constants.h>

namespace uma::nvshmem {

// All of these throw a Failure.
uma_team team_of_job();
uma_team team_of_mpi(const void* communicator);
uma_team team_of_id(const nvshmemx_uniqueid_t* id, int rank, int ranks);
nvshmemx_uniqueid_t make_id();

}  // namespace uma::nvshmem
