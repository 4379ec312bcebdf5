#include "libuma/device/device_numbers.h"

#include <uma/pools.h>

#include "base/failure.h"
#include "protocol/program/devices.h"

namespace uma::lib {

using std::to_string;

PortId port_of_device(const GpuList& devices, int device) {
  if (device < UMA_HOST_DEVICE(0)) return devices.port_of(device);
  const bool pool = device >= UMA_POOL_DEVICE(0);
  const size_t node = device - (pool ? UMA_POOL_DEVICE(0) : UMA_HOST_DEVICE(0));
  if (node >= kMaxNodes) return devices.port_of(device);
  if (node >= devices.nodes().size() || pool != (devices.nodes()[node].gpus == 0)) {
    throw Failure(UMA_ERROR_UNKNOWN_DEVICE,
                  pool ? "there is no pool " + to_string(node) + "; uma_pool_list gives the pools"
                       : "there is no node " + to_string(node) + " with host memory");
  }
  return PortId::of(static_cast<NodeId>(node), pool ? kPoolDevice : kHostDevice);
}

int device_of_port(const GpuList& devices, PortId port) {
  if (port.device() == kHostDevice) return UMA_HOST_DEVICE(port.node());
  if (port.device() == kPoolDevice) return UMA_POOL_DEVICE(port.node());
  return devices.index_of(port);
}

std::string name_of_device(const GpuList& devices, PortId port) {
  if (port.device() == kHostDevice) return "the host memory of node " + to_string(port.node());
  if (port.device() == kPoolDevice) return "pool " + to_string(port.node());
  return "device " + to_string(devices.index_of(port));
}

}  // namespace uma::lib
