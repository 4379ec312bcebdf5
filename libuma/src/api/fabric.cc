// The calls of <uma/fabric.h>.
#include <pthread.h>
#include <uma/fabric.h>
#include <uma/pools.h>
#include <uma/recovery.h>

#include <functional>

#include "libuma/src/api/api.h"
#include "libuma/src/api/counters.h"
#include "libuma/src/api/devices.h"
#include "libuma/src/inspect/inspect.h"
#include "libuma/src/stream/stream.h"
#include "libuma/src/trap/backend.h"

using namespace uma;
using namespace uma::lib;

namespace {

constinit Lock init_lock;
constinit unsigned init_depth = 0;
constinit uint32_t incarnations = 0;

// The session is leaked: its thread does not exist here, and its locks may be held.
void leave_in_child() {
  new (&init_lock) Lock;
  init_depth = 0;
  if (Session* session = Session::current()) session->abandon();
  Session::set_current(nullptr);
}

template <class Read>
int read_or_minus_one(Read read) {
  const Session* session = Session::current();
  return session != nullptr ? read(*session) : -1;
}

}  // namespace

uma_status uma_init() {
  return guarded([] {
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, leave_in_child);
    const std::lock_guard lock(init_lock);
    if (init_depth == 0) {
      set_error_identity(-1, -1);
      inspect::configure();
      auto* session = new Session(attach(incarnations));
      ++incarnations;
      set_error_identity(session->rank(), session->device());
      share_tally(*session);
      inspect::start(*session);
      Session::set_current(session);
    }
    ++init_depth;
    return UMA_OK;
  });
}

uma_status uma_finalize() {
  const std::lock_guard lock(init_lock);
  return with_session([](Session& session) {
    if (init_depth == 1) {
      // The program's own code must end before anything that it may call.
      uma_set_fabric_callback(nullptr, nullptr);
      finish_streams(session);
    }
    if (--init_depth != 0) return UMA_OK;
    const std::unique_ptr<Session> owned(&session);
    const uma_status status = session.finish();
    Session::set_current(nullptr);
    set_error_identity(-1, -1);
    return status;
  });
}

int uma_rank() { return read_or_minus_one(std::mem_fn(&Session::rank)); }
int uma_size() { return read_or_minus_one(std::mem_fn(&Session::size)); }
int uma_device() { return read_or_minus_one(std::mem_fn(&Session::device)); }
int uma_device_count() {
  return read_or_minus_one([](const Session& session) { return session.devices().count(); });
}

uma_status uma_device_query(int device, uma_device_info* info) {
  return with_session([&](Session& session) {
    const PortId port = port_of_device(session.devices(), device);
    const bool is_gpu = port.device() < kMaxGpusPerNode;
    uma_memory_info memory{sizeof memory};
    if (!is_gpu) UMA_TRY(uma_memory_query(device, &memory));
    const program::NodeEntry& node = session.devices().nodes()[port.node()];
    return give(info, {.node = port.node(),
                       .index = is_gpu ? static_cast<int>(port.device()) : -1,
                       .port = port.value,
                       .clique = node.clique,
                       .fabric_base = FabricAddress::of(port).value,
                       .capacity = is_gpu ? node.hbm_bytes : memory.capacity,
                       .native = session.space().is_native(port)});
  });
}

uma_status uma_can_access_peer(int device, int peer, int* can) {
  return with_session([&](Session& session) {
    require_pointer(can, "can");
    const program::RouteRecord route{port_of_device(session.devices(), device).node(),
                                     port_of_device(session.devices(), peer).node()};
    const uma_status status = session.port().call(RecordKind::kRoute, {bytes_of(route)});
    *can = status == UMA_OK;
    return status == UMA_ERROR_NO_ROUTE ? UMA_OK : status;
  });
}

uma_status uma_probe(uma_probe_info* info) {
  return guarded([&] {
    const FabricFacts fabric = probe();
    uma_probe_info result{.state = fabric.probe_state, .node = fabric.node};
    if (fabric.devices.count() != 0) {
      result.clique = fabric.devices.nodes().at(fabric.node).clique;
      result.fabric_base = FabricAddress::of(PortId::of(fabric.node)).value;
      std::ranges::copy(fabric.cluster, result.cluster_uuid);
    }
    return give(info, result);
  });
}

const char* uma_trap_backend() {
  return Session::current() != nullptr ? current_backend().name : nullptr;
}
