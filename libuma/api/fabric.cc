// The calls of <uma/fabric.h> that describe the fabric and choose a device.
#include <uma/fabric.h>
#include <uma/pools.h>

#include <functional>

#include "libuma/device/device_numbers.h"
#include "libuma/device/mappings.h"
#include "libuma/support/arguments.h"
#include "libuma/window/backend.h"

using namespace uma;
using namespace uma::lib;

namespace {

template <class Read>
int read_or_minus_one(Read read) {
  Process* process = Process::current();
  return process != nullptr ? read(*process) : -1;
}

}  // namespace

int uma_rank() { return read_or_minus_one(std::mem_fn(&Process::rank)); }
int uma_size() { return read_or_minus_one(std::mem_fn(&Process::size)); }
int uma_device() {
  return read_or_minus_one([](Process& process) { return process.device().number(); });
}
int uma_device_count() {
  return read_or_minus_one([](const Process& process) { return process.gpus().count(); });
}

uma_status uma_set_device(int device) {
  return with_process([&](Process& process) {
    if (!process.queue().is_host_thread())
      return fail(UMA_ERROR_INVALID_ARGUMENT,
                  "a kernel runs on its stream's device, and cannot choose another");
    process.queue().move_to(open_device(process, device).port().device());
    return UMA_OK;
  });
}

uma_status uma_device_query(int device, uma_device_info* info) {
  return with_process([&](Process& process) {
    const PortId port = port_of_device(process.gpus(), device);
    const bool is_gpu = port.device() < kMaxGpusPerNode;
    uma_memory_info memory{sizeof memory};
    if (!is_gpu) UMA_TRY(uma_memory_query(device, &memory));
    const program::NodeEntry& node = process.gpus().nodes()[port.node()];
    return give(info, {.node = port.node(),
                       .index = is_gpu ? static_cast<int>(port.device()) : -1,
                       .port = port.value,
                       .clique = node.clique,
                       .fabric_base = FabricAddress::of(port).value,
                       .capacity = is_gpu ? node.hbm_bytes : memory.capacity,
                       .native = process.space().is_native(port)});
  });
}

uma_status uma_can_access_peer(int device, int peer, int* can) {
  return with_process([&](Process& process) {
    require_pointer(can, "can");
    const program::RouteRecord route{port_of_device(process.gpus(), device).node(),
                                     port_of_device(process.gpus(), peer).node()};
    const uma_status status = process.queue().call(RecordKind::kRoute, {bytes_of(route)});
    *can = status == UMA_OK;
    return status == UMA_ERROR_NO_ROUTE ? UMA_OK : status;
  });
}

uma_status uma_probe(uma_probe_info* info) {
  return in_call([&] {
    const Uninterrupted uninterrupted;
    const FabricFacts fabric = probe();
    uma_probe_info result{.state = fabric.probe_state, .node = fabric.node};
    if (fabric.devices.count() != 0) {
      const std::vector<program::NodeEntry>& nodes = fabric.devices.nodes();
      const program::NodeEntry& node = nodes.at(fabric.node);
      result.clique = node.clique;
      result.fabric_base = FabricAddress::of(PortId::of(fabric.node)).value;
      std::ranges::copy(fabric.cluster, result.cluster_uuid);
      result.nodes =
          static_cast<int>(nodes.size() - std::ranges::count(nodes, 0U, &program::NodeEntry::gpus));
      result.first_device = fabric.devices.index_of(PortId::of(fabric.node));
      result.gpus = static_cast<int>(node.gpus);
      result.model = fabric.gpu_model;
      result.capacity = node.hbm_bytes;
    }
    return give(info, result);
  });
}

const char* uma_trap_backend() {
  return Process::current() != nullptr ? current_backend().name : nullptr;
}
