// NVSHMEM's teams: OpenSHMEM's, each with a handle that all its PEs share, and a multicast object.
#pragma once

#include <memory>

#include "compat/nccl/turns.h"
#include "compat/nvshmem/shared_state.h"

namespace uma::nvshmem {

// A team's collectives run in the order in which the host calls or queues them.
using Turn = std::shared_ptr<nccl::Turns::Turn>;
Turn take_turn(nvshmem_team_t team);
Turn await_turn(const Call& call, nvshmem_team_t team);

// Fails the call if there is no such team.
shmem_team_t shmem_team(const Call& call, nvshmem_team_t team);

// Each is collective, on the world.
void make_predefined_teams(const Call& call);
void map_all_multicast(const Call& call);
void forget_teams();

}  // namespace uma::nvshmem
