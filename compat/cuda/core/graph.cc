#include "compat/cuda/core/graph.h"

#include <set>

namespace uma::cuda::api {
namespace {

// Gives the steps that a node which comes after the child has to wait for.
std::vector<size_t> splice(FlatGraph& flat, const FlatGraph& child,
                           const std::vector<size_t>& after) {
  const size_t first = flat.steps.size();
  std::vector<size_t> all = after;
  for (FlatGraph::Step step : child.steps) {
    for (size_t& earlier : step.after) earlier += first;
    if (step.after.empty()) step.after = after;
    all.push_back(flat.steps.size());
    flat.steps.push_back(std::move(step));
  }
  flat.resources.insert(flat.resources.end(), child.resources.begin(), child.resources.end());
  return all;
}

}  // namespace

void give_nodes(const std::vector<CUgraphNode>& all, CUgraphNode* nodes, size_t* count) {
  const size_t room = given(count);
  *count = nodes != nullptr ? std::min(room, all.size()) : all.size();
  for (size_t place = 0; nodes != nullptr && place < room; ++place)
    nodes[place] = place < all.size() ? all[place] : nullptr;
}

Graph::~Graph() {
  for (const auto& node : nodes) retire(node->handle);
}

GraphNode& Graph::add(WorkPointer work, std::span<const CUgraphNode> dependencies) {
  const auto node = std::make_shared<GraphNode>();
  for (CUgraphNode earlier : dependencies) node->dependencies.push_back(node_at(earlier).place);
  node->graph = handle;
  node->place = nodes.size();
  node->work = std::move(work);
  nodes.push_back(node);
  publish(node);
  return *node;
}

GraphNode& Graph::node_at(CUgraphNode node) const {
  const auto found = look_up<GraphNode>(node);
  require(found->graph == handle, "the node belongs to another graph");
  return *found;
}

FlatGraph Graph::flatten() const {
  std::vector<std::vector<size_t>> followers(nodes.size());
  std::vector<size_t> missing(nodes.size());
  std::set<size_t> ready;  // the oldest goes first, so a capture keeps its order
  for (const auto& node : nodes) {
    for (const size_t earlier : node->dependencies) followers[earlier].push_back(node->place);
    missing[node->place] = node->dependencies.size();
    if (node->dependencies.empty()) ready.insert(node->place);
  }
  FlatGraph flat;
  std::vector<size_t> step_of(nodes.size());
  size_t placed = 0;
  for (; !ready.empty(); ++placed) {
    const GraphNode& node = *nodes[ready.extract(ready.begin()).value()];
    std::vector<size_t> after = node.dependencies;
    for (size_t& earlier : after) earlier = step_of[earlier];
    if (node.child) after = splice(flat, *node.child, after);
    step_of[node.place] = flat.steps.size();
    flat.steps.push_back({node.work, std::move(after), node.handle});
    for (const size_t follower : followers[node.place]) {
      if (--missing[follower] == 0) ready.insert(follower);
    }
  }
  require(placed == nodes.size(), "the graph has a cycle");
  for (const auto& [object, entry] : retained) flat.resources.push_back(entry.resource);
  return flat;
}

}  // namespace uma::cuda::api
