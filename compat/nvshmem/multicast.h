// A multicast object over the whole heaps of a team's PEs, for nvshmemx_mc_ptr.
#pragma once

#include <uma/multicast.h>

#include "compat/nvshmem/shared_state.h"

namespace uma::nvshmem {

class Multicast {
 public:
  // Collective. As with NVSHMEM, there is no pointer for one PE, for PEs that share a GPU, or when
  // the switch has no group left.
  Multicast(const Call& call, uma_team team);
  ~Multicast();
  Multicast(const Multicast&) = delete;
  Multicast& operator=(const Multicast&) = delete;

  char* pointer() const { return static_cast<char*>(pointer_); }

 private:
  bool form(const Call& call, uma_team team);

  uma_multicast object_ = 0;
  void* pointer_ = nullptr;
};

}  // namespace uma::nvshmem
