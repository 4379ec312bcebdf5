#include "compat/nvshmem/team_table.h"

#include <uma/uma.h>
#include <uma_nvshmem/host.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "compat/nvshmem/gpu.h"
#include "compat/nvshmem/multicast.h"
#include "compat/shmem/src/operations.h"
#include "compat/shmem/src/runtime.h"

namespace uma::nvshmem {
namespace {

struct Entry {
  std::atomic<bool> is_claimed;
  shmem_team_t team = SHMEM_TEAM_INVALID;
  std::optional<Multicast> multicast;
  nccl::Turns turns;
};

// Streams' threads may outlive the destructors of statics.
auto& entries = *new std::array<Entry, kMaxTeams>;

uma_team fabric_of(const Call& call, nvshmem_team_t handle) {
  return shmem::runtime(call).teams.at(call, shmem_team(call, handle)).fabric;
}

void map_multicast(const Call& call, nvshmem_team_t handle) {
  shared.teams[handle].multicast =
      entries[handle].multicast.emplace(call, fabric_of(call, handle)).pointer();
}

void enter(const Call& call, nvshmem_team_t handle, shmem_team_t team) {
  if (team == SHMEM_TEAM_INVALID) return;
  const shmem::Team found = shmem::runtime(call).teams.at(call, team);
  const auto [start, stride, size] = found.members;
  entries[handle].team = team;
  shared.teams[handle] = {start, stride, size, found.own, nullptr};
  if (shared.state.heap_bytes != 0) map_multicast(call, handle);
}

void forget(nvshmem_team_t handle) {
  shared.teams[handle] = {};
  entries[handle].multicast.reset();
  entries[handle].team = SHMEM_TEAM_INVALID;
  entries[handle].is_claimed = false;
}

// Handles for new teams. One that no team has entered is given back at the end.
class Claim {
 public:
  // Collective. A handle picks a team's barrier in the heap, so it must be free on every PE of the
  // parent. Splits of other parents may claim at the same time, and then this one tries again.
  Claim(const Call& call, nvshmem_team_t parent, size_t count) {
    for (int first = 0;; first += parent + 1) {
      const std::vector<nvshmem_team_t> wanted = free_everywhere(call, parent, first, count);
      if (wanted.size() < count) break;
      for (const nvshmem_team_t handle : wanted) {
        if (!entries[handle].is_claimed.exchange(true)) handles_.push_back(handle);
      }
      uint32_t has_all = handles_.size() == count ? 1 : 0;
      call.check(uma_allreduce(fabric_of(call, parent), &has_all, &has_all, 1, UMA_U32, UMA_AND));
      if (has_all != 0) return;
      give_back();
    }
    if (shared.teams[parent].own == 0) call.say("a PE has at most %d teams", kMaxTeams);
  }
  ~Claim() { give_back(); }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

  bool has_failed() const { return handles_.empty(); }
  nvshmem_team_t operator[](size_t index) const { return handles_[index]; }

 private:
  static std::vector<nvshmem_team_t> free_everywhere(const Call& call, nvshmem_team_t parent,
                                                     int first, size_t count) {
    uint64_t used[kMaxTeams / 64] = {};
    for (int handle = 0; handle < kMaxTeams; ++handle) {
      if (handle <= NVSHMEMX_TEAM_NODE || entries[handle].is_claimed)
        used[handle / 64] |= uint64_t{1} << handle % 64;
    }
    call.check(
        uma_allreduce(fabric_of(call, parent), used, used, std::size(used), UMA_U64, UMA_OR));
    std::vector<nvshmem_team_t> handles;
    for (int step = 0; step < kMaxTeams && handles.size() < count; ++step) {
      const int handle = (first + step) % kMaxTeams;
      if ((used[handle / 64] >> handle % 64 & 1) == 0) handles.push_back(handle);
    }
    return handles;
  }

  void give_back() {
    for (const nvshmem_team_t handle : handles_) {
      if (entries[handle].team == SHMEM_TEAM_INVALID) entries[handle].is_claimed = false;
    }
    handles_.clear();
  }

  std::vector<nvshmem_team_t> handles_;
};

// The PEs on the same node as `pe`, if they are evenly spaced.
std::optional<shmem::Members> neighbours(const std::vector<int>& nodes, int pe) {
  std::vector<int> pes;
  for (int other = 0; other < std::ssize(nodes); ++other) {
    if (nodes[other] == nodes[pe]) pes.push_back(other);
  }
  const shmem::Members members{pes[0], pes.size() > 1 ? pes[1] - pes[0] : 1,
                               static_cast<int>(pes.size())};
  for (int index = 0; index < members.size; ++index) {
    if (members.at(index) != pes[index]) return std::nullopt;
  }
  return members;
}

shmem_team_t split_by_node(const Call& call) {
  const shmem::Runtime& job = shmem::runtime(call);
  uma_probe_info probe{.size = sizeof probe};
  call.check(uma_probe(&probe));
  std::vector<int> nodes(job.size);
  call.check(uma_allgather(job.world, nodes.data(), &probe.node, sizeof probe.node));
  const std::optional<shmem::Members> members = neighbours(nodes, job.own);
  uint32_t is_even = members ? 1 : 0;
  call.check(uma_allreduce(job.world, &is_even, &is_even, 1, UMA_U32, UMA_AND));
  shmem_team_t team = SHMEM_TEAM_INVALID;
  if (is_even == 0) {
    if (job.own == 0)
      call.say("NVSHMEMX_TEAM_NODE is invalid, since a node's PEs are not evenly spaced");
  } else if (shmem::team_split_strided(call, SHMEM_TEAM_WORLD, members->start, members->stride,
                                       members->size, nullptr, 0, &team) != 0) {
    call.fail("%s", uma_last_error());
  }
  return team;
}

// Negative, which OpenSHMEM refuses, if it is wanted and missing.
shmem_team_config_t as_shmem(const nvshmem_team_config_t* config) {
  return {config != nullptr ? config->num_contexts : -1};
}

}  // namespace

Turn take_turn(nvshmem_team_t team) { return entries[team].turns.take(); }

Turn await_turn(const Call& call, nvshmem_team_t team) {
  shmem_team(call, team);
  require_sound_gpu(call);
  Turn turn = take_turn(team);
  turn->await();
  return turn;
}

shmem_team_t shmem_team(const Call& call, nvshmem_team_t team) {
  shmem::runtime(call);
  if (shared.state.find(team) == nullptr) call.fail("%d is no team, or has been destroyed", team);
  return entries[team].team;
}

void make_predefined_teams(const Call& call) {
  enter(call, NVSHMEM_TEAM_WORLD, SHMEM_TEAM_WORLD);
  enter(call, NVSHMEM_TEAM_SHARED, SHMEM_TEAM_SHARED);
  enter(call, NVSHMEMX_TEAM_NODE, split_by_node(call));
}

// All PEs go by rising handles, so no two wait for each other in different teams.
void map_all_multicast(const Call& call) {
  map_multicast(call, NVSHMEM_TEAM_WORLD);
  shared.teams[NVSHMEM_TEAM_SHARED].multicast = shared.teams[NVSHMEM_TEAM_WORLD].multicast;
  for (int handle = NVSHMEMX_TEAM_NODE; handle < kMaxTeams; ++handle) {
    if (entries[handle].team == SHMEM_TEAM_INVALID) continue;
    const Turn turn = await_turn(call, handle);
    map_multicast(call, handle);
  }
}

// Programs ask for the number of PEs after nvshmem_finalize too.
void forget_teams() {
  uma_nvshmem::Team world = shared.teams[NVSHMEM_TEAM_WORLD];
  for (int handle = 0; handle < kMaxTeams; ++handle) forget(handle);
  world.multicast = nullptr;
  shared.teams[NVSHMEM_TEAM_WORLD] = world;
}

}  // namespace uma::nvshmem

using namespace uma;
using namespace uma::nvshmem;

int nvshmem_team_split_strided(nvshmem_team_t parent, int start, int stride, int size,
                               const nvshmem_team_config_t* config, long mask,
                               nvshmem_team_t* team) {
  const Call call = named(__func__);
  call.out(team, "new_team") = NVSHMEM_TEAM_INVALID;
  if (parent == NVSHMEM_TEAM_INVALID) return NVSHMEMX_ERROR_INVALID_VALUE;
  const OnGpu on_gpu(call);
  const Turn turn = await_turn(call, parent);
  const Claim handles(call, parent, 1);
  if (handles.has_failed()) return NVSHMEMX_ERROR_OUT_OF_MEMORY;
  const shmem_team_config_t wanted = as_shmem(config);
  shmem_team_t made = SHMEM_TEAM_INVALID;
  if (shmem::team_split_strided(call, entries[parent].team, start, stride, size, &wanted, mask,
                                &made) != 0) {
    return NVSHMEMX_ERROR_INVALID_VALUE;
  }
  enter(call, handles[0], made);
  if (made != SHMEM_TEAM_INVALID) *team = handles[0];
  return 0;
}

int nvshmem_team_split_2d(nvshmem_team_t parent, int xrange,
                          const nvshmem_team_config_t* row_config, long row_mask,
                          nvshmem_team_t* row, const nvshmem_team_config_t* column_config,
                          long column_mask, nvshmem_team_t* column) {
  const Call call = named(__func__);
  call.out(row, "xaxis_team") = NVSHMEM_TEAM_INVALID;
  call.out(column, "yaxis_team") = NVSHMEM_TEAM_INVALID;
  if (parent == NVSHMEM_TEAM_INVALID) return NVSHMEMX_ERROR_INVALID_VALUE;
  const OnGpu on_gpu(call);
  const Turn turn = await_turn(call, parent);
  const Claim handles(call, parent, 2);
  if (handles.has_failed()) return NVSHMEMX_ERROR_OUT_OF_MEMORY;
  const shmem_team_config_t wanted[] = {as_shmem(row_config), as_shmem(column_config)};
  shmem_team_t made[2];
  if (shmem::team_split_2d(call, entries[parent].team, xrange, &wanted[0], row_mask, &made[0],
                           &wanted[1], column_mask, &made[1]) != 0) {
    return NVSHMEMX_ERROR_INVALID_VALUE;
  }
  enter(call, *row = handles[0], made[0]);
  enter(call, *column = handles[1], made[1]);
  return 0;
}

void nvshmem_team_get_config(nvshmem_team_t team, nvshmem_team_config_t* config) {
  const Call call = named(__func__);
  if (team == NVSHMEM_TEAM_INVALID) return;
  call.out(config, "config").num_contexts =
      shmem::runtime(call).teams.at(call, shmem_team(call, team)).config.num_contexts;
}

void nvshmem_team_destroy(nvshmem_team_t team) {
  const Call call = named(__func__);
  if (team == NVSHMEM_TEAM_INVALID || shmem::is_leaving()) return;
  const OnGpu on_gpu(call);
  const Turn turn = await_turn(call, team);
  if (team <= NVSHMEMX_TEAM_NODE) call.fail("a predefined team cannot be destroyed");
  const shmem_team_t doomed = entries[team].team;
  shmem::barrier(call, doomed);
  // The next team with this handle starts its barrier from zero.
  if (shared.state.heap_bytes != 0) {
    auto* barrier = reinterpret_cast<uma_nvshmem::Barrier*>(shared.state.heap) + team;
    call.check(uma_memset(barrier, 0, sizeof *barrier));
  }
  forget(team);
  shmem::team_destroy(call, doomed);
}

int uma_nvshmem_team_rank(uma_nvshmem_call /*call*/, nvshmem_team_t team) {
  const uma_nvshmem::Team* found = shared.state.find(team);
  return found != nullptr ? found->own : -1;
}

int uma_nvshmem_team_size(uma_nvshmem_call /*call*/, nvshmem_team_t team) {
  const uma_nvshmem::Team* found = shared.state.find(team);
  return found != nullptr ? found->size : -1;
}

int uma_nvshmem_translate(uma_nvshmem_call /*call*/, nvshmem_team_t from, int pe,
                          nvshmem_team_t to) {
  return shared.state.translate(from, pe, to);
}
