// Finding this process's node, and the exchange that attaches to it.
#pragma once

#include <uma/fabric.h>

#include <vector>

#include "base/clock.h"
#include "libuma/support/kept_fd.h"
#include "protocol/program/messages.h"

namespace uma::lib {

// The fabric's GPUs, numbered in node order.
class GpuList {
 public:
  GpuList() = default;
  explicit GpuList(std::vector<program::NodeEntry> nodes);

  int count() const { return static_cast<int>(ports_.size()); }
  // Throws UMA_ERROR_UNKNOWN_DEVICE.
  PortId port_of(int device) const;
  // -1 if it is no GPU.
  int index_of(PortId port) const;
  const std::vector<program::NodeEntry>& nodes() const { return nodes_; }

 private:
  std::vector<program::NodeEntry> nodes_;
  std::vector<PortId> ports_;
};

struct FabricFacts {
  uma_probe_state probe_state;
  NodeId node;
  GpuList devices;
  program::ClusterUuid cluster;
  VirtualAddress window_base;
  uint64_t window_bytes;
  Duration peer_timeout;
  uma_gpu_model gpu_model;
};

struct Placement {
  int rank;
  int size;
  PortId port;
};

struct Attachment {
  uint32_t incarnation;  // how many times this process has attached before
  Placement placement;
  FabricFacts fabric;
  KeptFd socket;
  Fd segment;
  KeptFd doorbell;
  std::vector<KeptFd> slabs;  // by GPU of the node; empty where it may not be mapped
};

// Both throw a Failure. attach() waits for the node up to the peer timeout; probe() does not wait.
Attachment attach(uint32_t incarnation);
FabricFacts probe();

}  // namespace uma::lib
