// Turns the node's routes into the plane events that the state machines take.
#include "node/collective/links.h"

#include <algorithm>

#include "node/core/pacer.h"

namespace uma::node {

using collective::plane_bit;
using collective::PlaneSet;

collective::SendToPlane sender_of(const Context& context) {
  return [&planes = context.planes, &pacer = context.pacer](Plane plane, const Buffer& packet) {
    if (!pacer.enabled()) return planes.send(plane, packet);
    pacer.at(pacer.book(pacer.collective_wire(), Pacer::kOutbound, packet.size()), packet.size(),
             [&planes, plane, packet] { planes.send(plane, packet); });
  };
}

PlaneSet planes_reaching(const Context& context, std::span<const NodeId> nodes) {
  PlaneSet planes = 0;
  for (Plane plane = 0; plane < context.planes.count(); ++plane) {
    const auto reaches = [&](NodeId node) { return context.planes.reaches(plane, node); };
    if (context.planes.up(plane) && std::ranges::all_of(nodes, reaches)) planes |= plane_bit(plane);
  }
  return planes;
}

RequestStream::RequestStream(const Context& context, PlaneSet allowed, std::vector<NodeId> nodes)
    : collective::RequestSender(context.id, context.loop.random().nonzero<uint64_t>(), allowed,
                                planes_reaching(context, nodes), sender_of(context)),
      context_(context),
      allowed_(allowed),
      nodes_(std::move(nodes)) {}

void RequestStream::on_route_change(Plane plane, NodeId node) {
  if (node != context_.id && !std::ranges::binary_search(nodes_, node)) return;
  if ((planes_reaching(context_, nodes_) & plane_bit(plane)) != 0) {
    plane_up(plane);
  } else {
    plane_down(plane);
  }
}

void RequestStream::on_tick() {
  const TimePoint now = context_.loop.now();
  const bool stuck = !idle() && (planes_reaching(context_, nodes_) & allowed_) == 0;
  if (cut_off_.runs_out(stuck, now, context_.topology.peer_timeout))
    fail(UMA_ERROR_SWITCH_LOST, {});
  tick(now);
}

}  // namespace uma::node
