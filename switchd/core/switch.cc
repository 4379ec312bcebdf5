#include "switchd/core/switch.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace uma::switchd {
namespace {

constexpr Lane kAnnouncementLane = lane_to(0, TrafficClass::kCollective);

// A node consumes every packet at once, so its link needs only one lane for each class.
Lane lane_for(const PortHello& port, const PacketHeader& header) {
  return lane_to(port.kind == PortHello::kTrunk ? header.destination.node() : 0,
                 header.traffic_class);
}

}  // namespace

Switch::Switch(const Topology& topology, unsigned rack, std::function<void()> wants_announce)
    : topology_(topology),
      rack_(rack),
      wants_announce_(std::move(wants_announce)),
      nodes_(topology.nodes.size()) {
  std::map<std::tuple<unsigned, uint32_t, uint32_t>, unsigned> numbers;
  domains_.reserve(nodes_.size());
  for (const NodeSpec& node : topology.nodes) {
    const auto entry =
        numbers.try_emplace({node.rack, node.clique, node.partition}, numbers.size());
    domains_.push_back(entry.first->second);
  }
  for (const TrunkSpec& trunk : topology.trunks) {
    if (trunk.rack_a == rack) trunks_[trunk.rack_b];
    if (trunk.rack_b == rack) trunks_[trunk.rack_a];
  }
}

void Switch::set_route(NodeId node, Epoch epoch) {
  if (node >= nodes_.size() || topology_.nodes[node].rack != rack_) return;
  const Epoch before = std::exchange(nodes_[node].route, epoch);
  if (before == epoch) return;
  if (engine_ != nullptr && before != Epoch::kNone) engine_->on_node_gone(node, before);
  changed(node);
}

std::shared_ptr<Switch::Port>& Switch::place_of(const PortHello& hello) {
  if (hello.kind == PortHello::kTrunk && trunks_.contains(hello.number))
    return trunks_[hello.number];
  if (hello.kind == PortHello::kNode && hello.number < nodes_.size() &&
      topology_.nodes[hello.number].rack == rack_) {
    return nodes_[hello.number].port;
  }
  throw Failure(UMA_ERROR_NO_ROUTE,
                fmt::format("the switches of rack {} have no port for {} {}", rack_,
                            hello.kind == PortHello::kTrunk ? "rack" : "node", hello.number));
}

void Switch::attach(const PortHello& hello, Link& link) {
  detach(hello);
  std::shared_ptr<Port>& port = place_of(hello);
  port = std::make_shared<Port>(Port{hello, Egress(link)});
  link.set_handlers({
      .on_packet = [this, &port](Lane lane, Bytes packet) { receive(port, lane, packet); },
      .on_credit = [&port](Lane lane) { port->egress.on_credit(lane); },
      .on_writable = [&port] { port->egress.on_writable(); },
  });
  if (hello.kind == PortHello::kNode) {
    changed(hello.number);
  } else {
    trunks_changed_ = true;
    wants_announce_();
  }
}

void Switch::detach(const PortHello& hello) {
  if (!std::exchange(place_of(hello), nullptr)) return;
  if (hello.kind == PortHello::kNode) {
    changed(hello.number);
    return;
  }
  for (size_t node = 0; node < nodes_.size(); ++node) {
    if (topology_.nodes[node].rack != hello.number) continue;
    nodes_[node].remote = {};
    changed(static_cast<NodeId>(node));
  }
}

void Switch::detach_all() {
  for (Node& node : nodes_) node.port.reset();
  for (auto& [rack, trunk] : trunks_) trunk.reset();
}

Epoch Switch::epoch_of(NodeId node) const {
  if (node >= nodes_.size()) return Epoch::kNone;
  const Node& entry = nodes_[node];
  return entry.port && entry.port->hello.epoch == entry.route ? entry.route : Epoch::kNone;
}

Switch::Port* Switch::port_toward(NodeId node) {
  if (epoch_of(node) != Epoch::kNone) return nodes_[node].port.get();
  if (nodes_[node].remote.epoch == Epoch::kNone) return nullptr;
  return trunks_.at(topology_.nodes[node].rack).get();
}

bool Switch::may_reach(NodeId source, NodeId destination) {
  if (same_clique(source, destination)) return true;
  const auto [entry, is_new] =
      domain_routes_.try_emplace({domains_[source], domains_[destination]});
  if (is_new) entry->second = topology_.route(source, destination).path != Route::Path::kNone;
  return entry->second;
}

bool Switch::admits(const Port& from, Lane lane, const PacketHeader& header) {
  const NodeId source = header.source.node();
  const NodeId destination = header.destination.node();
  if (static_cast<unsigned>(header.traffic_class) >= kTrafficClasses ||
      lane != lane_to(destination, header.traffic_class) || source >= nodes_.size()) {
    return false;
  }
  if (from.hello.kind == PortHello::kNode) {
    if (source != from.hello.number) return false;
    if (destination >= kSwitchNode) return true;
  } else if (topology_.nodes[source].rack != from.hello.number) {
    return false;
  }
  return destination < nodes_.size() && may_reach(source, destination);
}

Hold Switch::hold_credit(const std::shared_ptr<Port>& from, Lane lane, size_t bytes) {
  return {from.get(), [port = std::weak_ptr(from), lane, bytes](void*) {
            if (const auto alive = port.lock()) alive->egress.link().release(lane, bytes);
          }};
}

void Switch::receive(const std::shared_ptr<Port>& from, Lane lane, Bytes packet) {
  Reader reader(packet);
  PacketHeader header{};
  const bool whole = reader.read(header);
  const bool from_trunk = from->hello.kind == PortHello::kTrunk;
  const NodeId source = header.source.node();
  const NodeId destination = header.destination.node();

  if (whole && from_trunk && header.kind == PacketKind::kReachability) {
    learn(from->hello.number, reader.rest());
  } else if (!whole || !admits(*from, lane, header)) {
    ++counters_.refused;
  } else if ((!from_trunk && epoch_of(source) == Epoch::kNone) ||
             (destination < kSwitchNode && port_toward(destination) == nullptr)) {
    ++counters_.no_route;
  } else if (destination >= kSwitchNode) {
    nodes_[source].counters.in.add(packet.size());
    counters_.engine.add(packet.size());
    Hold hold = hold_credit(from, lane, packet.size());
    if (engine_ != nullptr) engine_->on_packet(header, reader.rest(), std::move(hold));
    return;
  } else {
    Port* to = port_toward(destination);
    nodes_[source].counters.in.add(packet.size());
    nodes_[destination].counters.out.add(packet.size());
    counters_.forwarded.add(packet.size());
    // The header that was checked is the one that goes on, whatever a shared ring now holds.
    Buffer copy = Buffer::with_capacity(packet.size());
    copy.append(bytes_of(header));
    copy.append(reader.rest());
    const Lane onward = lane_for(to->hello, header);
    if (!to->egress.clear(onward, packet.size())) {
      to->egress.send(onward, source, std::move(copy), hold_credit(from, lane, packet.size()));
      return;
    }
    to->egress.link().send(onward, copy);
  }
  from->egress.link().release(lane, packet.size());
}

void Switch::send(NodeId node, Buffer packet, Hold hold) {
  if (epoch_of(node) == Epoch::kNone) {
    ++counters_.no_route;
    return;
  }
  PacketHeader header{};
  const bool has_header = Reader(packet.bytes()).read(header);
  UMA_ASSERT(has_header && packet.size() <= kMaxPacketBytes);
  nodes_[node].counters.out.add(packet.size());
  counters_.forwarded.add(packet.size());
  nodes_[node].port->egress.send(lane_to(0, header.traffic_class), kSwitchNode, std::move(packet),
                                 std::move(hold));
}

void Switch::learn(unsigned rack, Bytes entries) {
  Reader reader(entries);
  for (Reachability entry{}; reader.read(entry);) {
    if (entry.node >= nodes_.size() || topology_.nodes[entry.node].rack != rack) continue;
    nodes_[entry.node].remote = entry;
    changed(entry.node);
  }
}

void Switch::changed(NodeId node) {
  changed_.insert(node);
  wants_announce_();
  if (engine_ != nullptr && topology_.nodes[node].rack == rack_) engine_->on_port_change(node);
}

Reachability Switch::reachability(NodeId node) const {
  if (epoch_of(node) == Epoch::kNone) return {node, 0, nodes_[node].remote.epoch};
  return {node, nodes_[node].port->hello.beside, nodes_[node].route};
}

template <class Nodes>
Buffer Switch::announcement(const Nodes& nodes) const {
  Buffer packet = Buffer::with_capacity(sizeof(PacketHeader) + nodes.size() * sizeof(Reachability));
  packet.append(bytes_of(PacketHeader{.source = PortId::of(kSwitchNode),
                                      .traffic_class = TrafficClass::kCollective,
                                      .kind = PacketKind::kReachability}));
  for (const NodeId node : nodes) packet.append(bytes_of(reachability(node)));
  return packet;
}

void Switch::announce() {
  const std::set<NodeId> changed = std::exchange(changed_, {});
  std::vector<NodeId> all(nodes_.size());
  std::iota(all.begin(), all.end(), NodeId{0});
  const Buffer everything = announcement(all);
  const Buffer changes = announcement(changed);

  for (const NodeId node : all) {
    // A node that has just become reachable knows nothing yet; one that has just lost its route
    // learns that from its own entry.
    const bool itself = changed.contains(node);
    if (nodes_[node].port && (itself || (!changed.empty() && epoch_of(node) != Epoch::kNone))) {
      const bool is_new = itself && epoch_of(node) != Epoch::kNone;
      nodes_[node].port->egress.send(kAnnouncementLane, kSwitchNode, is_new ? everything : changes);
    }
  }
  // What came over a trunk is not sent back, or two switches would tell each other for ever.
  const bool whole = std::exchange(trunks_changed_, false);
  const auto is_here = [this](NodeId node) { return topology_.nodes[node].rack == rack_; };
  if (!whole && std::ranges::none_of(changed, is_here)) return;
  for (const auto& [rack, trunk] : trunks_) {
    if (trunk) trunk->egress.send(kAnnouncementLane, kSwitchNode, whole ? everything : changes);
  }
}

size_t Switch::queued_bytes(NodeId node) const {
  return nodes_[node].port ? nodes_[node].port->egress.queued_bytes() : 0;
}

const LinkCounters* Switch::link_counters(NodeId node) const {
  return nodes_[node].port ? &nodes_[node].port->egress.link().counters() : nullptr;
}

}  // namespace uma::switchd
