// The numbers that programs give to GPUs, host memory and pools.
#pragma once

#include "libuma/port/attach.h"

namespace uma::lib {

// Throws UMA_ERROR_UNKNOWN_DEVICE. Whether a pool is in its bay is known only by asking it.
PortId port_of_device(const GpuList& devices, int device);
// -1 if it is none of the three.
int device_of_port(const GpuList& devices, PortId port);
// "device 3", "the host memory of node 1" or "pool 4".
std::string name_of_device(const GpuList& devices, PortId port);

}  // namespace uma::lib
