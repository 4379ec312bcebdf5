// A multicast object's whole life cycle as two collectives.
#include <uma/memory.h>
#include <uma/multicast.h>

#include "libuma/collective/multimem.h"
#include "libuma/collective/rounds.h"
#include "libuma/device/allocation.h"
#include "libuma/device/queued_work.h"

namespace uma::lib {
namespace {

struct Allocation {
  uma_multicast object = 0;
  void* local = nullptr;
  void* multicast = nullptr;
};

uma_status allocate_copies(Team& team, size_t bytes, Allocation& made) {
  const Signature signature{Collective::kMulticastAlloc, Pattern::kBroadcast, {}, 0, bytes};
  uma_multicast_handle handle{};
  const auto create = [&] {
    UMA_TRY(uma_multicast_create(static_cast<int>(team.size()), bytes, &made.object));
    return uma_multicast_export(made.object, &handle);
  };
  const auto add = [&] {
    if (team.rank != 0) UMA_TRY(uma_multicast_import(&handle, &made.object));
    const Device& device = team.process.device();
    UMA_TRY(allocate_for_program(team.process, device.port(), bytes, UMA_DIRECT, made.local));
    return uma_multicast_add_device(made.object, device.number());
  };
  const auto bind = [&] {
    UMA_TRY(uma_multicast_bind(made.object, 0, made.local, bytes));
    return uma_multicast_map(made.object, &made.multicast);
  };
  UMA_TRY(agree(team, signature, team.rank == 0 ? create() : UMA_OK));
  const Blocks block(&handle, sizeof handle);
  UMA_TRY(run_rounds(team, signature, block, block, sizeof handle));
  UMA_TRY(agree(team, signature, add()));
  return agree(team, signature, bind());
}

}  // namespace
}  // namespace uma::lib

using namespace uma::lib;

uma_status uma_multicast_alloc(uma_team team, size_t bytes, void** local, void** multicast) {
  if (local == nullptr || multicast == nullptr) {
    return fail(UMA_ERROR_INVALID_ARGUMENT, "uma_multicast_alloc: a place for a pointer is null");
  }
  return with_team(__func__, team, [&](Team& self) {
    Allocation made;
    const uma_status status = allocate_copies(self, bytes, made);
    if (status != UMA_OK) {
      if (made.object != 0) uma_multicast_release(made.object);
      free_memory(self.process, made.local);
      made = {};
    }
    *local = made.local;
    *multicast = made.multicast;
    return status;
  });
}

uma_status uma_multicast_free(uma_team team, void* local, void* multicast) {
  // Before the first barrier, after which the others take their copies away.
  with_process([&](Process& process) {
    if (const auto copy = process.feature<QueuedWork>().held(uma::VirtualAddress::of(local)))
      await_work_on(process, Span::of(multicast, copy->bytes));
    return UMA_OK;
  });
  return free_together(__func__, team, Collective::kMulticastFree, [&](Team& self) {
    UMA_TRY(release_multicast(multicast));
    return free_memory(self.process, local);
  });
}
