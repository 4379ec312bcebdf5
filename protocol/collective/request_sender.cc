// Sends requests in order, and again when they or their answers may have been lost.
#include "protocol/collective/request_sender.h"

namespace uma::collective {

RequestSender::RequestSender(NodeId node, uint64_t stream, PlaneSet allowed, PlaneSet up,
                             SendToPlane send)
    : node_(node),
      stream_(stream),
      allowed_(allowed),
      up_(up & allowed),
      send_(std::move(send)),
      turn_(stream),
      pending_({.window = kRequestWindow,
                .first_replay = kRequestPatience,
                .longest_gap = 64 * kRequestPatience}) {}

void RequestSender::submit(Request request, Bytes node_set, Bytes data, Done done) {
  request.node_set_bytes = static_cast<uint16_t>(node_set.size());
  request.stream = stream_;
  request.sequence = pending_.next();
  request.oldest = pending_.oldest();
  Buffer packet = start_packet(node_, request.is_for_group() ? kMulticastNode : kSwitchNode,
                               bytes_of(request), node_set.size() + data.size());
  packet.append(node_set);
  packet.append(data);
  pending_.push({std::move(packet), std::move(done)}, 1);
  send_more();
}

void RequestSender::receive(const Answer& answer, Bytes data) {
  Pending* pending = pending_.awaiting(answer.sequence);
  if (pending == nullptr) return;
  const Done done = std::move(pending->done);
  pending_.mark_answered(answer.sequence);
  pending_.settle_answered();
  send_more();
  done(answer, data);
}

void RequestSender::fail(uma_status status, PortId culprit) {
  pending_.give_up([&](const Pending& pending) {
    pending.done({.status = static_cast<uint8_t>(status), .culprit = culprit}, {});
  });
}

void RequestSender::plane_up(unsigned plane) {
  if ((allowed_ & plane_bit(plane)) == 0) return;
  up_ |= plane_bit(plane);
  replay_on_next_plane();
}

void RequestSender::plane_down(unsigned plane) {
  if ((up_ & plane_bit(plane)) == 0) return;
  up_ &= ~plane_bit(plane);
  replay_on_next_plane();
}

void RequestSender::tick(TimePoint now) {
  if (pending_.tick(now) == ReplayVerdict::kReplay) replay_on_next_plane();
}

// Those that have their answer go too: a switch that has restarted takes requests only in order.
void RequestSender::replay_on_next_plane() {
  ++turn_;
  if (up_ == 0) return;
  pending_.replay(ReplayOf::kAll, [this](uint64_t, Pending& pending) { transmit(pending); });
  send_more();
}

void RequestSender::send_more() {
  if (up_ != 0) pending_.send_more([this](uint64_t, Pending& pending) { transmit(pending); });
}

void RequestSender::transmit(Pending& pending) {
  Buffer& packet = pending.packet;
  const uint64_t oldest = pending_.oldest();
  if (reinterpret_cast<const Request*>(packet.data() + sizeof(PacketHeader))->oldest != oldest) {
    packet = amended<Request>(packet, [&](Request& request) { request.oldest = oldest; });
  }
  send_(nth_plane(up_, turn_), packet);
}

}  // namespace uma::collective
