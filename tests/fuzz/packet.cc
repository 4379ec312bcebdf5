// Packets from nodes 0 and 1, into a switch with its collective engine, and on to node 2's home and
// requester.
#include "protocol/semantic/transport.h"
#include "switchd/collective/engine.h"
#include "tests/fuzz/fuzz.h"

namespace uma {
namespace {

constexpr NodeId kNodes = 3;
constexpr NodeId kHome = 2;
constexpr Epoch kEpoch{1};

struct Cable {
  Link node{{}, {}};
  Link port{{}, {}};
};

class Rack {
 public:
  explicit Rack(const Topology& topology) : switch_(topology, 0, [] {}) {
    switch_.set_engine(engine_.get());
    for (NodeId id = 0; id < kNodes; ++id) {
      switch_.attach({PortHello::kNode, 0, id, kEpoch}, cables_[id].port);
      switch_.set_route(id, kEpoch);
      home_.set_member(id, kEpoch);
    }
    home_.planes().attach(0, cables_[kHome].node);
    switch_.announce();
    settle();
    // So that a reply can find its request.
    Request request(PortId::of(kHome), PortId::of(0), {}, 0);
    request.answer_bytes = 8;
    home_.requester().submit(std::move(request), [](const Answer& answer) {
      UMA_ASSERT(answer.status != UMA_OK || answer.data.size() == 8);
    });
  }
  ~Rack() { switch_.detach_all(); }

  // The first byte picks the sender, and a sound header unless its top bit is set.
  void send(Bytes piece) {
    const auto choice = static_cast<uint8_t>(piece[0]);
    const NodeId source = choice & 1;
    const auto kind = static_cast<PacketKind>((choice >> 1) % 6);
    const NodeId engine = (choice & 0x40) != 0 ? kMulticastNode : kSwitchNode;
    PacketHeader header{PortId::of(kind == PacketKind::kCollective ? engine : kHome),
                        PortId::of(source), TrafficClass::kRequest, kind};
    Buffer packet = Buffer::with_capacity(sizeof header + piece.size());
    if (choice < 0x80) packet.append(bytes_of(header));
    packet.append(piece.subspan(1));
    std::ignore = Reader(packet.bytes()).read(header);

    const Lane lane = lane_to(header.destination.node(), header.traffic_class);
    Link& link = cables_[source].node;
    if (link.can_send(lane, packet.size())) link.send(lane, packet);
    settle();
  }

 private:
  void settle() {
    for (Cable& cable : cables_) carry(cable.node, cable.port);
    for (Cable& cable : cables_) carry(cable.port, cable.node);
    UMA_ASSERT(!cables_[kHome].node.failure());  // others cannot cost a node its link
  }

  std::array<Cable, kNodes> cables_;
  switchd::Switch switch_;
  std::unique_ptr<switchd::Engine> engine_ = switchd::make_collective_engine(switch_, 1);
  SmallMemory memory_;
  Transport home_{{kHome, kEpoch, kNodes, 1, 5s}, memory_};
};

}  // namespace

void fuzz(Bytes input) {
  static const Topology topology{.nodes = std::vector<NodeSpec>(kNodes)};
  Rack rack(topology);
  for (Reader reader(input); !reader.empty();) {
    if (const auto piece = next_piece(reader); piece.size() > 1) rack.send(piece);
  }
}

}  // namespace uma
