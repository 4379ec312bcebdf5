#include "net/media/verbs/port.h"

#include <rdma/rdma_cma.h>

#include <algorithm>
#include <cerrno>

namespace uma::media {
namespace {

[[noreturn]] void unusable(const std::string& why) {
  throw Failure(UMA_ERROR_UNSUPPORTED, "the verbs medium cannot be used: " + why);
}

// Fills in the device and port that have the address, and returns the GID that goes with it.
std::optional<ibv_gid> follow_address(Config& config, SocketAddress local) {
  rdma_cm_id* created = nullptr;
  if (rdma_create_id(nullptr, &created, nullptr, RDMA_PS_TCP) != 0) return std::nullopt;
  const Owned<rdma_cm_id, rdma_destroy_id> id(created);
  if (rdma_bind_addr(created, local.get()) != 0 || id->verbs == nullptr) return std::nullopt;
  const std::string device = ibv_get_device_name(id->verbs->device);
  if (config.device.empty()) config.device = device;
  if (config.device != device) return std::nullopt;
  if (config.port == 0) config.port = id->port_num;
  return id->route.addr.addr.ibaddr.sgid;
}

// Returns false, and adds to `inactive` what it found instead, if no wanted port is active.
bool find_active(Port& port, ibv_device* device, int wanted, std::string& inactive) {
  const std::string name = ibv_get_device_name(device);
  port.context.reset(ibv_open_device(device));
  ibv_device_attr attributes{};
  if (!port.context || ibv_query_device(port.context.get(), &attributes) != 0) {
    inactive += name + " cannot be opened, so check the rights on /dev/infiniband; ";
    return false;
  }
  if (wanted > attributes.phys_port_cnt) {
    inactive += name + " has no port " + std::to_string(wanted) + "; ";
  }
  for (int number = 1; number <= attributes.phys_port_cnt; ++number) {
    port.number = static_cast<uint8_t>(number);
    port.name = name + ":" + std::to_string(number);
    if ((wanted != 0 && number != wanted) ||
        ibv_query_port(port.context.get(), port.number, &port.attributes) != 0) {
      continue;
    }
    if (port.attributes.state == IBV_PORT_ACTIVE) return true;
    inactive += port.name + (port.attributes.state == IBV_PORT_DOWN
                                 ? " is down, so check its cable and bring its interface up; "
                                 : " is not active, so check that a subnet manager runs; ");
  }
  return false;
}

Port find_port(const Config& config) {
  int count = 0;
  const Owned<ibv_device*, ibv_free_device_list> list(ibv_get_device_list(&count));
  if (!list || count == 0) {
    unusable(
        "this host has no RDMA device; install ibverbs-providers and load the NIC's driver, or "
        "pass /dev/infiniband into the container");
  }
  Port port;
  std::string inactive;
  for (ibv_device* device : std::span(list.get(), static_cast<size_t>(count))) {
    if (!config.device.empty() && config.device != ibv_get_device_name(device)) continue;
    if (find_active(port, device, config.port, inactive)) return port;
  }
  if (inactive.empty()) inactive = "there is no device " + config.device + "; ";
  unusable(inactive + "`ibv_devinfo` lists the devices and ports");
}

// The address's own GID is best; then RoCE v2, which is routable; then one made from IPv4.
int merit(const ibv_gid_entry& entry, const std::optional<ibv_gid>& own) {
  const bool is_own = own && std::ranges::equal(entry.gid.raw, own->raw);
  const bool is_ipv4 = entry.gid.global.subnet_prefix == 0;
  return (is_own ? 4 : 0) + (entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? 2 : 0) + (is_ipv4 ? 1 : 0);
}

void choose_gid(Port& port, int wanted, const std::optional<ibv_gid>& own) {
  int best = -1;
  for (int index = 0; index < std::min(port.attributes.gid_tbl_len, 256); ++index) {
    ibv_gid_entry entry{};
    if ((wanted >= 0 && index != wanted) ||
        ibv_query_gid_ex(port.context.get(), port.number, index, &entry, 0) != 0 ||
        merit(entry, own) <= best) {
      continue;
    }
    best = merit(entry, own);
    port.gid_index = static_cast<uint8_t>(index);
    port.gid = entry.gid;
  }
  if (best < 0) {
    unusable(port.name + " has no GID" + (wanted >= 0 ? " " + std::to_string(wanted) : "") +
             "; `ibv_devinfo -v` lists them");
  }
  port.routed = port.attributes.link_layer == IBV_LINK_LAYER_ETHERNET || wanted >= 0 ||
                (port.attributes.flags & IBV_QPF_GRH_REQUIRED) != 0;
}

}  // namespace

Port open_port(const Config& config, std::optional<SocketAddress> local) {
  Config chosen = config;
  const std::optional<ibv_gid> own = local ? follow_address(chosen, *local) : std::nullopt;
  Port port = find_port(chosen);
  choose_gid(port, chosen.gid_index, own);
  return port;
}

}  // namespace uma::media
