#include "node/core/service.h"

#include <fmt/core.h>

namespace uma::node {

void complete_with(const Completion& done, const control::Outcome& outcome, Bytes answer) {
  outcome.ok() ? done.succeed(answer) : done.fail(outcome.status, outcome.sentence);
}

void Context::call_node_raw(const messages::Relay& call, control::OnRawReply on_reply) const {
  if (call.node == id) {
    manager.dispatch_call(call.method, call.params, control::RawResponder::to(std::move(on_reply)));
  } else {
    manager.call_raw(call.kMethod, control::Document::of(call), std::move(on_reply));
  }
}

PortId Context::gpu_of(const RecordHeader& header) const {
  if (header.gpu >= topology.nodes[id].gpus)
    throw Failure(UMA_ERROR_PROTOCOL, "a record names no GPU of this node");
  return PortId::of(id, header.gpu);
}

void Context::require_route(NodeId node) const {
  if (node >= topology.nodes.size()) {
    throw Failure(UMA_ERROR_UNKNOWN_DEVICE, fmt::format("the fabric has no node {}", node));
  }
  if (const Route route = topology.route(id, node); route.path == Route::Path::kNone) {
    throw Failure(UMA_ERROR_NO_ROUTE, route.reason);
  }
}

}  // namespace uma::node
