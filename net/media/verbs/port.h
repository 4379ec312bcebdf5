// Chooses the RDMA device, port and GID that links use.
#pragma once

#include <infiniband/verbs.h>

#include <optional>

#include "net/media/sockets.h"

namespace uma::media {

template <auto Destroy>
struct Destroyer {
  void operator()(auto* object) const { Destroy(object); }
};
template <class T, auto Destroy>
using Owned = std::unique_ptr<T, Destroyer<Destroy>>;

struct Port {
  Owned<ibv_context, ibv_close_device> context;
  std::string name;  // such as mlx5_0:1
  uint8_t number = 0;
  ibv_port_attr attributes{};
  uint8_t gid_index = 0;
  ibv_gid gid{};
  bool routed = false;  // packets carry GIDs, as RoCE's always do
};

// What `config` leaves open follows from the `local` IP address if an RDMA device has it, and is
// otherwise the first that is active. Throws a Failure that names the remedy.
Port open_port(const Config& config, std::optional<SocketAddress> local);

}  // namespace uma::media
