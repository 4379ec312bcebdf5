#include "compat/cuda/core/peers.h"

namespace uma::cuda::api {

void enable_peer_access(Context& context, const Device& peer) {
  if (&peer == &context.device) fail(cudaErrorInvalidDevice, "a device is not its own peer");
  int can = 0;
  check(uma_can_access_peer(context.device.number, peer.number, &can));
  if (can == 0) throw Error(cudaErrorPeerAccessUnsupported, uma_last_error());
  if (context.peers[peer.ordinal].exchange(true)) {
    fail(cudaErrorPeerAccessAlreadyEnabled, "device %d has access to device %d already",
         context.device.ordinal, peer.ordinal);
  }
}

void disable_peer_access(Context& context, const Device& peer) {
  if (!context.peers[peer.ordinal].exchange(false)) {
    fail(cudaErrorPeerAccessNotEnabled, "device %d has no access to device %d",
         context.device.ordinal, peer.ordinal);
  }
  address_map().touch();
}

}  // namespace uma::cuda::api
