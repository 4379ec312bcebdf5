// Carries packets between nodes exactly once and in order, for as long as both ends live.
//
// Unlike the Requester it never gives a packet up, since one may hold the only copy of a block.
#pragma once

#include <functional>
#include <map>

#include "base/buffer.h"
#include "base/clock.h"
#include "protocol/fabric/packet.h"
#include "protocol/fabric/replay_queue.h"

namespace uma::coherence {

// It may lose, repeat and delay packets.
class LossyNetwork {
 public:
  virtual ~LossyNetwork() = default;
  // Of the node's latest incarnation; kNone if there has been none.
  virtual Epoch epoch_of(NodeId node) const = 0;
  // `detour` counts steps away from the usual plane.
  virtual void send(NodeId node, unsigned detour, Buffer packet) = 0;
};

// Follows the PacketHeader. An acknowledgement is this header alone.
struct StreamHeader {
  Epoch source_epoch;
  Epoch destination_epoch;
  uint64_t sequence;
  uint64_t received;  // every packet below this has come the other way
};
static_assert(sizeof(StreamHeader) == 24);

class ReliableStreams {
 public:
  static constexpr size_t kHeaderBytes = sizeof(PacketHeader) + sizeof(StreamHeader);
  // Between two nodes, the most that is sent and not acknowledged.
  static constexpr size_t kWindowBytes = 1 * kMiB;
  // How often tick() should come while busy().
  static constexpr Duration kTick = 50ms;
  using OnPacket = std::function<void(NodeId, Bytes)>;

  ReliableStreams(NodeId self, Epoch epoch, LossyNetwork& network, OnPacket on_packet)
      : self_(self), epoch_(epoch), network_(network), on_packet_(std::move(on_packet)) {}

  // `packet` starts with kHeaderBytes of room. Callers bound what they have unanswered, since this
  // queues whatever does not fit the window.
  void send(NodeId node, Buffer packet);
  // A kCoherence packet.
  void receive(const PacketHeader& header, Bytes body);
  // Packets to or from the node may have been lost.
  void replay(NodeId node);
  // That incarnation is gone for good.
  void forget(NodeId node, Epoch epoch);
  bool is_gone(NodeId node) const;
  // For how long the node has acknowledged nothing of what waits for it.
  Duration silence(NodeId node) const;

  bool busy() const;
  void tick(TimePoint now);

 private:
  struct Peer {
    Peer();

    ReplayQueue<Buffer> queue;
    Epoch gone = Epoch::kNone;
    uint64_t received = 0;
    size_t owed_cost = 0;  // received, and not acknowledged yet
    unsigned detour = 0;
  };

  void send_more(NodeId node, Peer& peer);
  void transmit(NodeId node, Peer& peer, uint64_t sequence, const Buffer& packet);
  void acknowledge(NodeId node, Peer& peer);

  NodeId self_;
  Epoch epoch_;
  LossyNetwork& network_;
  OnPacket on_packet_;
  std::map<NodeId, Peer> peers_;
};

}  // namespace uma::coherence
