// Active sets as teams of the fabric, so that their collectives run in the switch too.
#pragma once

#include "compat/shmem/src/teams.h"

namespace uma::shmem {

struct ActiveSet {
  int start;
  int log_stride;
  int size;
  long* sync;
};

class ActiveSets {
 public:
  // The set's team, for the length of one collective.
  class Lease {
   public:
    Lease(const Group& group, bool owns_team) : group_(group), owns_team_(owns_team) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() {
      if (owns_team_) uma_team_destroy(group_.fabric);
    }
    const Group& group() const { return group_; }

   private:
    Group group_;
    bool owns_team_;
  };

  // Collective. With SHMEM_THREAD_MULTIPLE on any PE, one set may have several collectives at once.
  ActiveSets(uma_team world, bool has_threads);
  ~ActiveSets();

  // A set's first collective forms its team.
  Lease lease(const Call& call, const ActiveSet& active);

 private:
  using Key = std::pair<Members, const long*>;

  bool by_sync_array_;
  std::mutex mutex_;
  std::map<Key, uma_team> kept_;
};

}  // namespace uma::shmem
