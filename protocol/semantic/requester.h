// The sending half of exactly-once delivery: it numbers requests, keeps each until it is answered,
// and replays it when a route changes.
#pragma once

#include <string>

#include "protocol/fabric/planes.h"
#include "protocol/fabric/replay_queue.h"
#include "protocol/semantic/messages.h"

namespace uma {

// One packet of operations, under construction.
class Request {
 public:
  Request() = default;
  Request(PortId source, PortId destination, ChannelId channel, size_t operation_bytes);

  explicit operator bool() const { return static_cast<bool>(packet_); }
  NodeId destination() const { return destination_.node(); }
  size_t operation_bytes() const { return packet_.size() - kRequestHeaderBytes; }
  // Adds room for operations. Returns null if that would pass kMaxOperationBytes.
  std::byte* extend(size_t bytes) {
    if (operation_bytes() + bytes > kMaxOperationBytes) return nullptr;
    if (bytes > packet_.room()) grow(bytes);
    return packet_.extend(bytes).data();
  }

  uint32_t answer_bytes = 0;

 private:
  friend class Requester;
  void grow(size_t bytes);

  Buffer packet_;
  PortId destination_;
  ChannelId channel_{};
};

struct Answer {
  uma_status status = UMA_OK;
  std::string sentence;  // why, unless UMA_OK
  FabricAddress failed_address;
  Bytes data;  // as many bytes as were asked for; they last until the callback returns
};

class Requester {
 public:
  using OnAnswer = std::function<void(const Answer&)>;
  // How often tick() should come while busy().
  static constexpr Duration kTick = 50ms;

  Requester(NodeId self, Epoch epoch, Planes& planes, size_t nodes, Duration peer_timeout);

  // Requests to one node are applied in the order of submission. `on_answer` is called once, never
  // from here. After UMA_ERROR_TIMEOUT or UMA_ERROR_NODE_LOST, a request may or may not have run.
  void submit(Request request, OnAnswer on_answer);
  // Whether a source that can wait should submit more. It changes only when an answer is given.
  bool has_room(NodeId node) const;

  // A kReply packet.
  void receive(const PacketHeader& header, Bytes body);
  void replay(NodeId node);
  // Fails what waits for an earlier incarnation of the node.
  void set_epoch(NodeId node, Epoch epoch);
  void fail_all(NodeId node, uma_status status, const std::string& sentence);

  bool busy() const { return !busy_.empty(); }
  void tick(TimePoint now);

 private:
  struct Pending {
    Request request;
    OnAnswer on_answer;
  };
  struct Peer {
    explicit Peer(const ReplayPolicy& policy) : queue(policy) {}

    ReplayQueue<Pending> queue;
    Epoch epoch = Epoch::kNone;
    uint64_t told_settled = 0;
    bool listed = false;  // in busy_
    unsigned detour = 0;  // steps away from the usual plane
  };

  Peer& peer_of(NodeId node);
  void send_more(NodeId node, Peer& peer);
  void transmit(NodeId node, Peer& peer, uint64_t sequence, const Request& request);
  Plane choose_plane(NodeId node, const Peer& peer, bool bulk);
  void acknowledge(NodeId node, Peer& peer);
  void time_out(NodeId node);

  NodeId self_;
  Epoch epoch_;
  Planes& planes_;
  Duration peer_timeout_;
  std::vector<std::unique_ptr<Peer>> peers_;  // made on first use
  std::vector<NodeId> busy_;
  size_t queued_cost_ = 0;
  size_t stripe_ = 0;
};

// Why a home refused an access, as a clause for an error's sentence.
std::string explain_refusal(uma_status status, NodeId home, EndedOwner owner = {});

}  // namespace uma
