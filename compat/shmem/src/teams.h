// Teams and contexts, and the tables that their handles stand for.
#pragma once

#include <uma/collective.h>

#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "compat/shmem/src/call.h"

namespace uma::shmem {

// Every way to make a team keeps its PEs evenly spaced among its parent's, and so in the world.
struct Members {
  int start;
  int stride;  // not 0
  int size;

  bool has_index(int index) const { return index >= 0 && index < size; }
  int at(int index) const { return start + index * stride; }
  // -1 if it is no member.
  int index_of(int pe) const {
    const int index = (pe - start) / stride;
    return has_index(index) && at(index) == pe ? index : -1;
  }
  auto operator<=>(const Members&) const = default;
};

// What a collective runs on: a team or an active set.
struct Group {
  Members members;
  int own;  // this PE's index
  uma_team fabric;
};

struct Team : Group {
  shmem_team_config_t config;
};

}  // namespace uma::shmem

// Posted writes are ordered and completed for the whole process, so a context only numbers PEs.
struct uma_shmem_context {
  uma::shmem::Members members;
  shmem_team_t team;  // SHMEM_TEAM_INVALID once it is destroyed
};

namespace uma::shmem {

class Teams {
 public:
  // Collective. Throws a Failure.
  explicit Teams(uma_team world);
  ~Teams();

  // The handle is not SHMEM_TEAM_INVALID.
  Team at(const Call& call, shmem_team_t handle);
  shmem_team_t add(const Team& team);
  // With its contexts.
  void destroy(const Call& call, shmem_team_t handle);

  shmem_ctx_t add_context(const uma_shmem_context& context);
  void destroy_context(shmem_ctx_t context);

 private:
  std::mutex mutex_;
  std::map<shmem_team_t, Team> teams_;
  uintptr_t last_handle_;  // handles are never used again, so a stale one is caught
  std::deque<uma_shmem_context> contexts_;
  std::deque<shmem_ctx_t> destroyed_contexts_;  // oldest first
};

// Fails unless the context is one that the program has created and not destroyed.
const uma_shmem_context& created_context(const Call& call, shmem_ctx_t context);

}  // namespace uma::shmem
