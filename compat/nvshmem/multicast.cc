#include "compat/nvshmem/multicast.h"

#include <uma/fabric.h>
#include <uma_cuda.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "compat/shmem/src/settings.h"

namespace uma::nvshmem {
namespace {

bool is_multicast_disabled() {
  const char* value = std::getenv("NVSHMEM_DISABLE_NVLS");
  return value != nullptr && std::string_view("0nNfF").find(*value) == std::string_view::npos &&
         *value != '\0';
}

}  // namespace

Multicast::Multicast(const Call& call, uma_team team) {
  if (!form(call, team)) return;
  const cudaError_t error =
      umaCudaExpose(pointer_, shared.state.heap_bytes, "the symmetric heap's multicast mapping");
  if (error != cudaSuccess) call.fail("%s", cudaGetErrorString(error));
}

Multicast::~Multicast() {
  if (pointer_ != nullptr) umaCudaWithdraw(pointer_);
  if (object_ != 0) uma_multicast_release(object_);
}

bool Multicast::form(const Call& call, uma_team team) {
  const int size = uma_team_size(team);
  const int own = is_multicast_disabled() ? -1 : uma_device();
  std::vector<int> devices(size);
  call.check(uma_allgather(team, devices.data(), &own, sizeof own));
  std::ranges::sort(devices);
  if (size == 1 || devices[0] < 0 || std::ranges::adjacent_find(devices) != devices.end())
    return false;

  const size_t bytes = shared.state.heap_bytes;
  struct {
    uma_status status;
    uma_multicast_handle handle;
  } offer{};
  const bool is_first = uma_team_rank(team) == 0;
  if (is_first) {
    offer.status = uma_multicast_create(size, bytes, &object_);
    if (offer.status == UMA_OK) offer.status = uma_multicast_export(object_, &offer.handle);
    if (offer.status != UMA_ERROR_LIMIT) call.check(offer.status);
    if (offer.status != UMA_OK && shmem::is_debugging()) call.say("%s", uma_last_error());
  }
  call.check(uma_broadcast(team, &offer, &offer, sizeof offer, 0));
  if (offer.status != UMA_OK) return false;
  if (!is_first) call.check(uma_multicast_import(&offer.handle, &object_));
  call.check(uma_multicast_add_device(object_, own));
  call.check(uma_multicast_bind(object_, 0, shared.state.heap, bytes));
  call.check(uma_multicast_map(object_, &pointer_));
  call.check(uma_barrier(team));
  return true;
}

}  // namespace uma::nvshmem
