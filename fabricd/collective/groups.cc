// Creates groups, adds their devices, and frees each when no node holds it.
#include "fabricd/collective/groups.h"

#include <fmt/core.h>
#include <uma/multicast.h>

namespace uma::fabricd {

using messages::GroupState;

GroupState Groups::Group::state() const {
  GroupState told{id, channel, bytes, creator, devices, whole_partition};
  for (const auto& [port, token] : ports) told.ports.push_back(port);
  return told;
}

Groups::Groups(Registry& registry) : registry_(registry) {
  registry.serve<messages::CreateGroup>(std::bind_front(&Groups::create, this));
  registry.serve<messages::OpenGroup>(std::bind_front(&Groups::open, this));
  registry.serve<messages::AddToGroup>(std::bind_front(&Groups::add, this));
  registry.serve<messages::AwaitGroup>(std::bind_front(&Groups::await, this));
  registry.serve<messages::FindGroup>(
      [this](const Caller&, messages::FindGroup request) { return find(request.id).state(); });
  registry.listen<messages::HeldGroups>(std::bind_front(&Groups::held, this));
  registry.listen<messages::ReleaseGroup>(
      [this](const Caller& caller, messages::ReleaseGroup news) {
        release(caller.node(), news.id);
      });
  registry.listen<messages::AbandonGroup>(
      [this](const Caller& caller, messages::AbandonGroup news) {
        abandon(caller.node(), news.id,
                {UMA_ERROR_RANK_LOST, fmt::format("rank {}, on node {}, exited or died before all "
                                                  "devices of the multicast object were added",
                                                  news.rank, caller.node())});
      });
}

GroupState Groups::create(const Caller& caller, const messages::CreateGroup& request) {
  const uint64_t id = request.id;
  if (groups_.contains(id)) return open(caller, {id, request.channel});
  require_informed();
  const Topology& topology = registry_.topology();
  const int devices = request.devices;
  Group group{.id = id,
              .channel = request.channel,
              .bytes = request.bytes,
              .creator = caller.node(),
              .devices = static_cast<uint32_t>(devices),
              .whole_partition = devices == UMA_MULTICAST_PARTITION,
              .holders = {caller.node()}};
  if (group.whole_partition) {
    group.ports = partition_of(group.creator);
    group.devices = static_cast<uint32_t>(group.ports.size());
  }
  if (group.devices == 0 || group.devices > topology.gpu_count() || group.bytes == 0 ||
      group.bytes > kMaxHbmBytes) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  fmt::format("a multicast object has 1 to {} devices and 1 byte to {} GiB, not {} "
                              "devices and {} bytes",
                              topology.gpu_count(), kMaxHbmBytes / kGiB, devices, group.bytes));
  }
  if (groups_.size() >= topology.multicast_groups) {
    throw Failure(UMA_ERROR_LIMIT,
                  fmt::format("all {} multicast groups are in use; release one, or raise "
                              "\"multicast_groups\" in the topology",
                              topology.multicast_groups));
  }
  return groups_.emplace(id, std::move(group)).first->second.state();
}

GroupState Groups::open(const Caller& caller, const messages::OpenGroup& request) {
  Group& group = find(request.id);
  if (group.channel != request.channel) {
    throw Failure(UMA_ERROR_ACCESS_DENIED, "the multicast object belongs to another channel");
  }
  require_near(group, caller.node());
  group.holders.insert(caller.node());
  return group.state();
}

GroupState Groups::add(const Caller& /*caller*/, const messages::AddToGroup& request) {
  Group& group = find(request.id);
  const PortId port = request.port;
  const std::vector<NodeSpec>& nodes = registry_.topology().nodes;
  if (port.node() >= nodes.size() || port.device() >= nodes[port.node()].gpus) {
    throw Failure(UMA_ERROR_UNKNOWN_DEVICE, "the fabric has no such device");
  }
  require_near(group, port.node());
  if (const auto added = group.ports.find(port); added != group.ports.end()) {
    if (added->second == request.token) return group.state();
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  fmt::format("GPU {} of node {} is in the multicast object already", port.device(),
                              port.node()));
  }
  if (group.complete()) {
    throw Failure(UMA_ERROR_LIMIT,
                  fmt::format("the multicast object has all its {} devices", group.devices));
  }
  group.ports.emplace(port, request.token);
  answer_waiters(group);
  return group.state();
}

void Groups::await(const Caller& caller, messages::AwaitGroup request,
                   const Responder<GroupState>& responder) {
  Group& group = find(request.id);
  group.waiters.emplace_back(caller.node(), responder);
  answer_waiters(group);
}

void Groups::answer_waiters(Group& group) {
  if (!group.complete() && !group.failure) return;
  const GroupState state = group.state();
  for (const auto& [node, responder] : std::exchange(group.waiters, {})) {
    group.complete() ? responder.reply(state) : responder.fail(*group.failure);
  }
}

void Groups::held(const Caller& caller, const messages::HeldGroups& news) {
  std::set<uint64_t> dropped;
  for (const auto& [id, group] : groups_) dropped.insert(id);
  for (const GroupState& state : news.groups) {
    registry_.require_node(state.creator);
    for (const PortId port : state.ports) registry_.require_node(port.node());
    dropped.erase(state.id);
    const Group told{state.id,      state.channel, state.bytes,
                     state.creator, state.devices, state.whole_partition};
    Group& group = groups_.try_emplace(state.id, told).first->second;
    group.holders.insert(caller.node());
    for (const PortId port : state.ports) group.ports.emplace(port, 0);
    answer_waiters(group);
  }
  heard_from_.insert(caller.node());
  for (const uint64_t id : dropped) release(caller.node(), id);
}

void Groups::on_node_lost(NodeId node, Epoch /*epoch*/) {
  const Failure reason(UMA_ERROR_NODE_LOST,
                       fmt::format("node {} held the multicast object, and is lost", node));
  for (auto entry = groups_.begin(); entry != groups_.end();) {
    abandon(node, entry->first, reason);
    release(node, entry++->first);
  }
}

// The holder that is gone may have been the one to add a device.
void Groups::abandon(NodeId node, uint64_t id, const Failure& reason) {
  const auto entry = groups_.find(id);
  if (entry == groups_.end() || !entry->second.holders.contains(node)) return;
  if (!entry->second.failure) entry->second.failure = reason;
  answer_waiters(entry->second);
}

void Groups::release(NodeId node, uint64_t id) {
  const auto entry = groups_.find(id);
  if (entry == groups_.end() || entry->second.holders.erase(node) == 0) return;
  Group& group = entry->second;
  if (!group.holders.empty()) return;
  group.failure.emplace(UMA_ERROR_NOT_OWNED, "the multicast object has been released");
  answer_waiters(group);
  std::set<NodeId> homes;
  for (const auto& [port, token] : group.ports) homes.insert(port.node());
  for (const NodeId home : homes) {
    Registry::notify(registry_.nodes()[home], messages::GroupFreed{id});
  }
  groups_.erase(entry);
}

Groups::Group& Groups::find(uint64_t id) {
  const auto entry = groups_.find(id);
  if (entry != groups_.end()) return entry->second;
  require_informed();
  throw Failure(UMA_ERROR_STALE_HANDLE,
                "the multicast object has been released by all who held it");
}

void Groups::require_informed() const {
  if (heard_from_.size() < registry_.nodes().size() &&
      registry_.loop().now() - started_ < Registry::kStartGrace) {
    throw Failure(UMA_ERROR_NOT_READY, "the manager has only just started");
  }
}

void Groups::require_near(const Group& group, NodeId node) const {
  const Route route = registry_.topology().route(group.creator, node);
  if (route.path == Route::Path::kDirect) return;
  throw Failure(UMA_ERROR_NO_ROUTE,
                "a multicast object stays within one clique and partition, and " + route.reason);
}

// Of the nodes that are running.
std::map<PortId, uint64_t> Groups::partition_of(NodeId node) const {
  const Topology& topology = registry_.topology();
  std::map<PortId, uint64_t> ports;
  for (size_t index = 0; index < topology.nodes.size(); ++index) {
    const auto other = static_cast<NodeId>(index);
    if (registry_.nodes()[other].state != Member::State::kJoined ||
        topology.route(node, other).path != Route::Path::kDirect) {
      continue;
    }
    for (unsigned gpu = 0; gpu < topology.nodes[other].gpus; ++gpu) ports[PortId::of(other, gpu)];
  }
  return ports;
}

void Groups::add_waits(std::vector<waits::Wait>& waits) const {
  for (const auto& [id, group] : groups_) {
    if (group.waiters.empty()) continue;
    waits.push_back({id, waits::kAnyRank,
                     fmt::format("a process on node {} waits for the devices of a multicast "
                                 "object: {} of {} have been added",
                                 group.waiters.front().first, group.ports.size(), group.devices)});
  }
}

}  // namespace uma::fabricd
