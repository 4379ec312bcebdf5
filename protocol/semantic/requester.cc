#include "protocol/semantic/requester.h"

#include <fmt/core.h>

#include <algorithm>

namespace uma {
namespace {

// Requests that move this much are striped over the nearest planes.
constexpr size_t kBulkBytes = 16 * kKiB;
// Past this in all, a node gives each peer one request at a time.
constexpr size_t kNodeWindowBytes = 16 * kMiB;
// A stall is answered by this many replays, on other planes if there are any, before it fails.
constexpr unsigned kReplaysPerTimeout = 3;

}  // namespace

Request::Request(PortId source, PortId destination, ChannelId channel, size_t operation_bytes)
    : packet_(Buffer::with_capacity(kRequestHeaderBytes + operation_bytes)),
      destination_(destination),
      channel_(channel) {
  packet_.append(bytes_of(PacketHeader{.destination = destination,
                                       .source = source,
                                       .traffic_class = TrafficClass::kRequest,
                                       .kind = PacketKind::kRequest}));
  packet_.extend(sizeof(RequestHeader));
}

void Request::grow(size_t bytes) {
  Buffer larger = Buffer::with_capacity(std::min(4 * (packet_.size() + bytes), kMaxPacketBytes));
  larger.append(packet_.bytes());
  packet_ = std::move(larger);
}

Requester::Requester(NodeId self, Epoch epoch, Planes& planes, size_t nodes, Duration peer_timeout)
    : self_(self), epoch_(epoch), planes_(planes), peer_timeout_(peer_timeout), peers_(nodes) {}

Requester::Peer& Requester::peer_of(NodeId node) {
  if (!peers_[node]) {
    const Duration gap = peer_timeout_ / (kReplaysPerTimeout + 1);
    peers_[node] = std::make_unique<Peer>(ReplayPolicy{.window = kPairWindowBytes,
                                                       .first_replay = gap,
                                                       .longest_gap = gap,
                                                       .give_up_after = peer_timeout_,
                                                       .longest_tick = 4 * kTick});
  }
  return *peers_[node];
}

void Requester::submit(Request request, OnAnswer on_answer) {
  const NodeId node = request.destination();
  UMA_ASSERT(node < peers_.size() && request.answer_bytes <= kMaxPayloadBytes);
  Peer& peer = peer_of(node);
  if (!std::exchange(peer.listed, true)) busy_.push_back(node);
  const size_t cost = request_cost(request.operation_bytes(), request.answer_bytes);
  peer.queue.push({std::move(request), std::move(on_answer)}, cost);
  queued_cost_ += cost;
  send_more(node, peer);
}

bool Requester::has_room(NodeId node) const {
  const Peer* peer = peers_[node].get();
  return peer == nullptr || peer->queue.empty() ||
         (peer->queue.cost() < kPairWindowBytes && queued_cost_ < kNodeWindowBytes);
}

void Requester::send_more(NodeId node, Peer& peer) {
  if (planes_.routes(node).planes.empty()) return;
  peer.queue.send_more([&](uint64_t sequence, const Pending& pending) {
    transmit(node, peer, sequence, pending.request);
  });
}

void Requester::transmit(NodeId node, Peer& peer, uint64_t sequence, const Request& request) {
  const RequestHeader header{.source_epoch = epoch_,
                             .destination_epoch = peer.epoch,
                             .sequence = sequence,
                             .settled = peer.queue.oldest(),
                             .channel = request.channel_,
                             .answer_bytes = request.answer_bytes};
  std::memcpy(request.packet_.data() + sizeof(PacketHeader), &header, sizeof header);
  peer.told_settled = peer.queue.oldest();
  const bool bulk = request_cost(request.operation_bytes(), request.answer_bytes) >= kBulkBytes;
  planes_.send(choose_plane(node, peer, bulk), request.packet_);
}

Plane Requester::choose_plane(NodeId node, const Peer& peer, bool bulk) {
  const Planes::Routes& routes = planes_.routes(node);
  if (routes.planes.size() == 1) return routes.planes[0];
  const size_t usual = (size_t{self_} + node) % routes.nearest;
  // After a stall some plane is silently losing packets, so all traffic keeps to one that works.
  if (peer.detour != 0) return routes.planes[(usual + peer.detour) % routes.planes.size()];
  return routes.planes[bulk ? stripe_++ % routes.nearest : usual];
}

void Requester::receive(const PacketHeader& header, Bytes body) {
  Reader reader(body);
  ReplyHeader reply{};
  const NodeId node = header.source.node();
  if (!reader.read(reply) || node >= peers_.size() || !peers_[node]) return;
  Peer& peer = *peers_[node];
  Pending* pending = peer.queue.awaiting(reply.sequence);
  if (reply.destination_epoch != epoch_ || reply.source_epoch != peer.epoch || pending == nullptr) {
    return;
  }

  Answer answer{.data = reader.rest()};
  if (reply.status != UMA_OK || answer.data.size() != pending->request.answer_bytes) {
    const bool known = reply.status != UMA_OK && reply.status <= UMA_ERROR_SYSTEM;
    const uma_status status = known ? static_cast<uma_status>(reply.status) : UMA_ERROR_PROTOCOL;
    answer = {status, explain_refusal(status, node, reply.ended_owner), reply.failed_address};
  }
  const OnAnswer on_answer = std::move(pending->on_answer);
  const size_t cost_before = peer.queue.cost();
  peer.queue.mark_answered(reply.sequence);
  peer.queue.settle_answered();
  queued_cost_ -= cost_before - peer.queue.cost();
  send_more(node, peer);
  on_answer(answer);
}

void Requester::replay(NodeId node) {
  if (!peers_[node] || planes_.routes(node).planes.empty()) return;
  Peer& peer = *peers_[node];
  if (peer.queue.replays() == 0) peer.detour = 0;
  peer.queue.replay(ReplayOf::kUnanswered, [&](uint64_t sequence, Pending& pending) {
    // A link may still hold the old bytes, and the header is about to change.
    pending.request.packet_ = Buffer::copy_of(pending.request.packet_.bytes());
    transmit(node, peer, sequence, pending.request);
  });
  send_more(node, peer);
}

void Requester::set_epoch(NodeId node, Epoch epoch) {
  Peer& peer = peer_of(node);
  const Epoch before = std::exchange(peer.epoch, epoch);
  if (before != Epoch::kNone && before != epoch) {
    fail_all(node, UMA_ERROR_NODE_LOST, fmt::format("node {} has restarted", node));
  }
  replay(node);
}

void Requester::fail_all(NodeId node, uma_status status, const std::string& sentence) {
  Peer& peer = peer_of(node);
  queued_cost_ -= peer.queue.cost();
  peer.queue.give_up([&](const Pending& pending) {
    Operation first{};
    const bool named =
        Reader(pending.request.packet_.bytes().subspan(kRequestHeaderBytes)).read(first);
    pending.on_answer({status, sentence, named ? first.address : FabricAddress{}});
  });
}

void Requester::tick(TimePoint now) {
  for (const NodeId node : std::exchange(busy_, {})) {
    Peer& peer = *peers_[node];
    const ReplayVerdict verdict = peer.queue.tick(now);
    if (verdict == ReplayVerdict::kIdle) {
      acknowledge(node, peer);
      peer.listed = false;
      peer.detour = 0;
      continue;
    }
    if (verdict == ReplayVerdict::kGiveUp) time_out(node);
    if (verdict == ReplayVerdict::kReplay) {
      ++peer.detour;
      replay(node);
    }
    busy_.push_back(node);
  }
}

void Requester::time_out(NodeId node) {
  const bool routed = !planes_.routes(node).planes.empty();
  fail_all(node, UMA_ERROR_TIMEOUT,
           fmt::format("node {} has not answered for {:g} s: {}; see `uma status`", node,
                       to_seconds(peer_timeout_),
                       routed ? "it or the switch is stopped or cut off" : "no switch reaches it"));
}

// Lets the home drop the answers that no later request will settle.
void Requester::acknowledge(NodeId node, Peer& peer) {
  if (peer.told_settled == peer.queue.oldest() || planes_.routes(node).planes.empty()) return;
  peer.told_settled = peer.queue.oldest();
  Buffer packet = Buffer::with_capacity(kRequestHeaderBytes);
  packet.append(bytes_of(PacketHeader{.destination = PortId::of(node),
                                      .source = PortId::of(self_),
                                      .traffic_class = TrafficClass::kReply,
                                      .kind = PacketKind::kAcknowledge}));
  packet.append(bytes_of(RequestHeader{
      .source_epoch = epoch_, .destination_epoch = peer.epoch, .settled = peer.queue.oldest()}));
  planes_.send(choose_plane(node, peer, false), std::move(packet));
}

std::string explain_refusal(uma_status status, NodeId home, EndedOwner owner) {
  switch (status) {
    case UMA_ERROR_NOT_MAPPED:
      if (owner) return "the memory was freed when " + owner.clause();
      return fmt::format("the memory has been freed, or node {} has restarted", home);
    case UMA_ERROR_OUT_OF_BOUNDS:
      return fmt::format("it is out of bounds of its allocation on node {}", home);
    case UMA_ERROR_ACCESS_DENIED:
      return fmt::format("node {} denies it: it is read-only, or on another channel", home);
    case UMA_ERROR_POISONED:
      return fmt::format("the memory on node {} is poisoned", home);
    case UMA_ERROR_OUT_OF_MEMORY:
      return fmt::format(
          "the host of node {} is out of memory, and cannot back a page that has "
          "not been touched before; free memory, or raise the host's limit",
          home);
    case UMA_ERROR_MISALIGNED:
      return "a 16-byte atomic must be aligned to 16";
    default:
      return fmt::format("node {} found the request malformed", home);
  }
}

}  // namespace uma
