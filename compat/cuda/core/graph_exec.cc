#include "compat/cuda/core/graph_exec.h"

#include <algorithm>

#include "compat/cuda/core/capture.h"

namespace uma::cuda::api {

GraphExec::GraphExec(FlatGraph flat) : flat_(std::move(flat)) { assign_branches(); }

GraphExec::~GraphExec() {
  for (const auto& queue : queues_) queue->close();
}

// A step goes behind one that it has to wait for anyway, so no order is added until the branches
// run out.
void GraphExec::assign_branches() {
  // For each step and branch, how many of the branch's steps are known to come before or be it.
  std::vector<std::vector<uint32_t>> known(flat_.steps.size());
  std::vector<uint32_t> lengths{0};
  for (size_t step = 0; step < flat_.steps.size(); ++step) {
    std::vector<uint32_t>& own = known[step];
    own.resize(lengths.size());
    for (const size_t earlier : flat_.steps[step].after) {
      for (size_t branch = 0; branch < known[earlier].size(); ++branch)
        own[branch] = std::max(own[branch], known[earlier][branch]);
    }
    size_t branch = 0;
    while (branch < lengths.size() && own[branch] != lengths[branch]) ++branch;
    if (branch == kMaxBranches) branch = step % kMaxBranches;
    if (branch == lengths.size()) {
      lengths.push_back(0);
      own.push_back(0);
      queues_.push_back(std::make_shared<WorkQueue>(text("branch %zu of a graph", branch)));
    }
    own[branch] = ++lengths[branch];
    branch_of_.push_back(branch);
  }
}

// After a fault, a stream no longer waits for the branches. What frees memory still has to.
void GraphExec::note_branches(const std::vector<Marker>& done) const {
  for (size_t step = 0; step < done.size(); ++step) {
    auto& branches = flat_.steps[step].work->context->branches;
    if (!branches.contains(done[step].queue))
      std::erase_if(branches, [](const auto& entry) {
        return Marker{entry.first, entry.second.first}.is_reached();
      });
    branches[done[step].queue] = {done[step].count, done[step].keys};
  }
}

void GraphExec::launch(Stream& stream) {
  WorkPointer end;
  std::unique_lock lock(order_mutex());
  if (stream.capture) {
    spoil(*stream.capture, cudaErrorStreamCaptureUnsupported,
          "a graph cannot be launched into a capture");
  }
  for (const FlatGraph::Step& step : flat_.steps) {
    if (!step.work->context->stopping) continue;
    step.work->context->check_healthy();
    fail(cudaErrorContextIsDestroyed, "the graph has work of a context that has been destroyed");
  }
  const Marker start = submit_locked(stream, make_empty_work(stream.context), {last_launch_});
  std::vector<Marker> done;
  done.reserve(flat_.steps.size());
  for (const FlatGraph::Step& step : flat_.steps) {
    Task task{step.work, {start}};
    for (const size_t earlier : step.after) task.after.push_back(done[earlier]);
    const size_t branch = branch_of_[done.size()];
    done.push_back((branch == 0 ? stream.queue : queues_[branch - 1])->push(std::move(task)));
  }
  note_branches(done);
  end =
      make_empty_work(stream.context, std::make_shared<decltype(flat_.resources)>(flat_.resources));
  Task join{end};
  for (const auto& queue : queues_) join.after.push_back(queue->tail());
  last_launch_ = stream.queue->push(std::move(join));
  const Marker pushed = last_launch_;
  lock.unlock();
  end = nullptr;
  WorkQueue::wait_for_room(pushed);
}

cudaGraphExecUpdateResultInfo GraphExec::update(const Graph& graph) {
  FlatGraph flat;  // what it replaces goes after the lock
  const std::lock_guard lock(order_mutex());
  flat = graph.flatten();
  if (flat.steps.size() != flat_.steps.size()) return {cudaGraphExecUpdateErrorTopologyChanged};
  for (size_t step = 0; step < flat.steps.size(); ++step) {
    const FlatGraph::Step& fresh = flat.steps[step];
    auto* node = static_cast<CUgraphNode>(pointer_to(fresh.node));
    if (fresh.after != flat_.steps[step].after)
      return {cudaGraphExecUpdateErrorTopologyChanged, node};
    if (fresh.work->type != flat_.steps[step].work->type)
      return {cudaGraphExecUpdateErrorNodeTypeChanged, node};
  }
  // Its nodes keep the handles of the graph that it was made from.
  for (size_t step = 0; step < flat.steps.size(); ++step)
    flat.steps[step].node = flat_.steps[step].node;
  std::swap(flat, flat_);
  return {cudaGraphExecUpdateSuccess};
}

void GraphExec::replace(CUgraphNode node, WorkPointer work) {
  const std::lock_guard lock(order_mutex());
  for (FlatGraph::Step& step : flat_.steps) {
    if (step.node != address_of(node) || step.work->type != work->type) continue;
    step.work.swap(work);
    return;
  }
  fail(cudaErrorInvalidValue, "the executable graph has no such node of that type");
}

}  // namespace uma::cuda::api
