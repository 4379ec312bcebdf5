// Answers questions about a topology: who may reach whom, and whom a channel admits.
#include "topology/topology.h"

#include <fmt/core.h>
#include <pwd.h>

#include <algorithm>

namespace uma {
namespace {

bool names_user(const std::string& name, uint32_t uid) {
  if (name == "*" || name == std::to_string(uid)) return true;
  std::vector<char> storage(16 * kKiB);
  passwd entry{};
  passwd* found = nullptr;
  getpwnam_r(name.c_str(), &entry, storage.data(), storage.size(), &found);
  return found != nullptr && found->pw_uid == uid;
}

}  // namespace

bool ChannelSpec::admits(uint32_t uid) const {
  return std::ranges::any_of(users, [&](const std::string& user) { return names_user(user, uid); });
}

unsigned Topology::gpu_count() const {
  unsigned count = 0;
  for (const NodeSpec& node : nodes) count += node.gpus;
  return count;
}

size_t Topology::declared_nodes() const {
  return std::ranges::find_if(nodes, &NodeSpec::is_bay) - nodes.begin();
}

unsigned Topology::rack_count() const {
  return std::ranges::max(nodes, {}, &NodeSpec::rack).rack + 1;
}

const ChannelSpec* Topology::find_channel(std::string_view channel) const {
  const auto found = std::ranges::find(channels, channel, &ChannelSpec::name);
  return found == channels.end() ? nullptr : &*found;
}

bool Topology::has_trunk(unsigned rack_a, unsigned rack_b) const {
  return std::ranges::any_of(trunks, [&](const TrunkSpec& trunk) {
    return trunk == TrunkSpec{rack_a, rack_b} || trunk == TrunkSpec{rack_b, rack_a};
  });
}

Route Topology::route(NodeId from, NodeId to) const {
  if (std::max(from, to) >= nodes.size()) {
    return {Route::Path::kNone, fmt::format("the fabric has no node {}", std::max(from, to))};
  }
  const NodeSpec& a = nodes[from];
  const NodeSpec& b = nodes[to];
  const auto apart = [&](const char* unit, uint32_t of_a, uint32_t of_b, const char* remark) {
    return fmt::format("node {} is in {} {} and node {} in {} {}{}", from, unit, of_a, to, unit,
                       of_b, remark);
  };
  if (a.partition != b.partition) {
    return {Route::Path::kNone, apart("partition", a.partition, b.partition, "")};
  }
  if (a.rack != b.rack && has_trunk(a.rack, b.rack)) {
    return {Route::Path::kTrunk,
            apart("rack", a.rack, b.rack, ", and the trunk between them carries only unicast")};
  }
  if (a.rack != b.rack) {
    return {Route::Path::kNone, apart("rack", a.rack, b.rack, ", and no trunk joins them")};
  }
  if (a.clique != b.clique) return {Route::Path::kNone, apart("clique", a.clique, b.clique, "")};
  return {};
}

Topology with_bays(Topology topology) {
  std::vector<NodeSpec> bays;
  for (const NodeSpec& node : topology.nodes) {
    const NodeSpec bay{0, 0, node.rack, node.clique, node.partition, 0};
    if (bays.size() < topology.pool_bays && std::ranges::count(bays, bay) == 0) bays.push_back(bay);
  }
  for (size_t bay = 0; bay < topology.pool_bays && topology.nodes.size() < kMaxNodes; ++bay) {
    topology.nodes.push_back(bays[bay % bays.size()]);
  }
  return topology;
}

}  // namespace uma
