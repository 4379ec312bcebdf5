#include "protocol/coherence/reliable_streams.h"

#include <algorithm>

namespace uma::coherence {
namespace {

// Links lose nothing while they last, so a replay on a timer is only for a plane that has gone
// silent, or a peer that did not know this node yet.
constexpr Duration kFirstReplay = 400ms;
constexpr Duration kLongestReplayGap = 1s;

constexpr size_t cost_of(size_t packet_bytes) { return packet_bytes + 256; }

}  // namespace

ReliableStreams::Peer::Peer()
    : queue({.window = kWindowBytes,
             .first_replay = kFirstReplay,
             .longest_gap = kLongestReplayGap,
             .longest_tick = 2 * kTick}) {}

void ReliableStreams::send(NodeId node, Buffer packet) {
  if (is_gone(node)) return;
  Peer& peer = peers_[node];
  const size_t cost = cost_of(packet.size());
  peer.queue.push(std::move(packet), cost);
  send_more(node, peer);
}

void ReliableStreams::send_more(NodeId node, Peer& peer) {
  peer.queue.send_more(
      [&](uint64_t sequence, const Buffer& packet) { transmit(node, peer, sequence, packet); });
}

void ReliableStreams::transmit(NodeId node, Peer& peer, uint64_t sequence, const Buffer& packet) {
  const PacketHeader outer{.destination = PortId::of(node),
                           .source = PortId::of(self_),
                           .traffic_class = TrafficClass::kForwarded,
                           .kind = PacketKind::kCoherence};
  const StreamHeader inner{epoch_, network_.epoch_of(node), sequence, peer.received};
  std::memcpy(packet.data(), &outer, sizeof outer);
  std::memcpy(packet.data() + sizeof outer, &inner, sizeof inner);
  peer.owed_cost = 0;
  network_.send(node, peer.detour, packet);
}

void ReliableStreams::acknowledge(NodeId node, Peer& peer) {
  Buffer packet = Buffer::with_capacity(kHeaderBytes);
  packet.extend(kHeaderBytes);
  transmit(node, peer, 0, packet);
}

void ReliableStreams::receive(const PacketHeader& header, Bytes body) {
  Reader reader(body);
  StreamHeader inner{};
  const NodeId node = header.source.node();
  if (!reader.read(inner) || inner.destination_epoch != epoch_ ||
      inner.source_epoch == Epoch::kNone || inner.source_epoch != network_.epoch_of(node) ||
      is_gone(node)) {
    return;
  }
  Peer& peer = peers_[node];
  peer.queue.settle_before(inner.received);
  send_more(node, peer);
  if (reader.empty()) return;

  if (inner.sequence != peer.received) {
    // One that is early comes again, behind the one that was lost. One that is repeated may mean
    // that the plane of the acknowledgements is silent.
    if (inner.sequence + 1 == peer.received) {
      if (peer.queue.empty()) ++peer.detour;
      acknowledge(node, peer);
    }
    return;
  }
  ++peer.received;
  peer.owed_cost += cost_of(sizeof header + body.size());
  on_packet_(node, reader.rest());
  if (peer.owed_cost >= kWindowBytes / 4) acknowledge(node, peer);
}

void ReliableStreams::replay(NodeId node) {
  const auto entry = peers_.find(node);
  if (entry == peers_.end() || is_gone(node)) return;
  Peer& peer = entry->second;
  peer.queue.replay(ReplayOf::kAll, [&](uint64_t sequence, Buffer& packet) {
    // A link may still hold the old bytes, and the header is about to change.
    packet = Buffer::copy_of(packet.bytes());
    transmit(node, peer, sequence, packet);
  });
}

void ReliableStreams::forget(NodeId node, Epoch epoch) { (peers_[node] = Peer()).gone = epoch; }

bool ReliableStreams::is_gone(NodeId node) const {
  const auto entry = peers_.find(node);
  return entry != peers_.end() && entry->second.gone != Epoch::kNone &&
         entry->second.gone == network_.epoch_of(node);
}

Duration ReliableStreams::silence(NodeId node) const {
  const auto entry = peers_.find(node);
  return entry != peers_.end() ? entry->second.queue.stalled() : Duration{};
}

bool ReliableStreams::busy() const {
  return std::ranges::any_of(peers_, [](const auto& entry) {
    return !entry.second.queue.empty() || entry.second.owed_cost != 0;
  });
}

void ReliableStreams::tick(TimePoint now) {
  for (auto& [node, peer] : peers_) {
    if (peer.queue.tick(now) == ReplayVerdict::kReplay) {
      ++peer.detour;
      replay(node);
    }
    if (peer.owed_cost != 0) acknowledge(node, peer);
  }
}

}  // namespace uma::coherence
