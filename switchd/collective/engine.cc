// Hands each collective packet to the table that it belongs to.
#include "switchd/collective/engine.h"

#include "base/log/log.h"
#include "protocol/collective/counter_table.h"
#include "protocol/collective/replicator.h"
#include "protocol/collective/team_table.h"

namespace uma::switchd {
namespace {

using namespace collective;

// Nodes enforce the topology's limit on teams. Jobs, and teams that are closing, come on top of it.
constexpr size_t kSpareTeamsPerNode = 16384;

class CollectiveEngine : public Engine {
 public:
  CollectiveEngine(const Topology& topology, uint32_t incarnation, const SendToNode& send,
                   const MayMeet& may_meet)
      : teams_(topology.teams + kSpareTeamsPerNode, send, may_meet),
        replicator_(send, may_meet),
        counters_(incarnation, send, may_meet) {}

  // The credit goes back at once: windows bound what the tables keep, and a round that held its
  // nodes' credit could keep another team's from ever finishing.
  void on_packet(const PacketHeader& header, Bytes body, Hold /*hold*/) override {
    Buffer copy = Buffer::with_capacity(sizeof header + body.size());
    copy.append(bytes_of(header));
    copy.append(body);
    if (header.kind != PacketKind::kCollective || !dispatch(Incoming(std::move(copy)))) {
      log::debug("dropped a collective packet from node {}", header.source.node());
    }
  }

  void on_port_change(NodeId node) override {
    teams_.link_down(node);
    replicator_.link_down(node);
  }
  void on_node_gone(NodeId node, Epoch /*epoch*/) override { counters_.forget(node); }

 private:
  bool dispatch(const Incoming& packet) {
    Request request;
    Bytes payload;
    switch (packet.message) {
      case Message::kStanding:
      case Message::kLeave:
        return teams_.receive_standing(packet);
      case Message::kContribution:
        return teams_.receive_contribution(packet);
      case Message::kShare:
        return replicator_.receive_share(packet);
      case Message::kRequest:
        if (!packet.read(request, payload)) return false;
        return request.is_for_group() ? replicator_.receive_request(packet, request, payload)
                                      : counters_.receive_request(packet.source, request);
      default:
        return false;
    }
  }

  TeamTable teams_;
  Replicator replicator_;
  CounterTable counters_;
};

}  // namespace

std::unique_ptr<Engine> make_collective_engine(Switch& plane, uint32_t incarnation) {
  const size_t nodes = plane.topology().nodes.size();
  return std::make_unique<CollectiveEngine>(
      plane.topology(), incarnation,
      [&plane](NodeId node, const Buffer& packet) { plane.send(node, packet); },
      [&plane, nodes](NodeId a, NodeId b) {
        return a < nodes && b < nodes && plane.same_clique(a, b);
      });
}

}  // namespace uma::switchd
