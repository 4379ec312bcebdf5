// The runtime's calls that build, inspect and launch graphs.
#include <algorithm>

#include "compat/cuda/core/contexts.h"
#include "compat/cuda/core/event.h"
#include "compat/cuda/core/graph_exec.h"
#include "compat/cuda/core/host_work.h"
#include "compat/cuda/core/images.h"
#include "compat/cuda/runtime/descriptions.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

namespace {

void add_node(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
              size_t count, const WorkPointer& work,
              const std::shared_ptr<const FlatGraph>& child = nullptr) {
  cudaGraphNode_t& place = given(node);
  const auto found = look_up<Graph>(graph);
  const std::lock_guard lock(order_mutex());
  GraphNode& added = found->add(work, array_of(dependencies, count));
  added.child = child;
  place = added.as<cudaGraphNode_t>();
}

WorkPointer kernel_work(const cudaKernelNodeParams* parameters) {
  const cudaKernelNodeParams& kernel = given(parameters);
  const ContextPointer context = current_context();
  return make_launch(context, function_for(*context, kernel.func),
                     {extent_of(kernel.gridDim), extent_of(kernel.blockDim), kernel.sharedMemBytes,
                      kernel.kernelParams, kernel.extra});
}

WorkPointer fill_work(const cudaMemsetParams* parameters) {
  const cudaMemsetParams& fill = given(parameters);
  return make_fill(current_context(), fill_of(address_of(fill.dst), fill.pitch, fill.value,
                                              fill.elementSize, fill.width, fill.height));
}

WorkPointer host_work(const cudaHostNodeParams* parameters) {
  const cudaHostNodeParams& call = given(parameters);
  return make_host_function(current_context(), call.fn, call.userData);
}

void replace_work(cudaGraphNode_t node, WorkPointer work) {
  const auto found = look_up<GraphNode>(node);
  const std::lock_guard lock(order_mutex());
  require(found->work->type == work->type, "the node is of another type");
  found->work.swap(work);
}

}  // namespace

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned int flags) {
  return RuntimeCall().end(cuGraphCreate(graph, flags));
}

cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
  return runtime_call([&] {
    const auto original = look_up<Graph>(graph);
    const auto made = std::make_shared<Graph>();
    const std::lock_guard lock(order_mutex());
    for (const auto& node : original->nodes) {
      GraphNode& added = made->add(node->work, {});
      added.child = node->child;
      added.dependencies = node->dependencies;
    }
    made->retained = original->retained;
    hand_out(clone, made);
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return RuntimeCall().end(cuGraphDestroy(graph)); }

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                  const cudaGraphNode_t* dependencies, size_t count) {
  return runtime_call(
      [&] { add_node(node, graph, dependencies, count, make_empty_work(current_context())); });
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* dependencies, size_t count,
                                   const cudaKernelNodeParams* kernel) {
  return runtime_call([&] { add_node(node, graph, dependencies, count, kernel_work(kernel)); });
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* dependencies, size_t count,
                                   const cudaMemcpy3DParms* copy) {
  return runtime_call([&] {
    add_node(node, graph, dependencies, count,
             make_copy(current_context(), describe_copy(given(copy))));
  });
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t* dependencies, size_t count, void* to,
                                     const void* from, size_t bytes, cudaMemcpyKind kind) {
  return runtime_call([&] {
    add_node(node, graph, dependencies, count,
             make_copy(current_context(), describe_copy(to, from, bytes, kind)));
  });
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* dependencies, size_t count,
                                   const cudaMemsetParams* fill) {
  return runtime_call([&] { add_node(node, graph, dependencies, count, fill_work(fill)); });
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                 const cudaGraphNode_t* dependencies, size_t count,
                                 const cudaHostNodeParams* call) {
  return runtime_call([&] { add_node(node, graph, dependencies, count, host_work(call)); });
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                       const cudaGraphNode_t* dependencies, size_t count,
                                       cudaGraph_t child) {
  return runtime_call([&] {
    const auto inner = look_up<Graph>(child);
    std::unique_lock lock(order_mutex());
    const auto flat = std::make_shared<FlatGraph>(inner->flatten());
    lock.unlock();
    add_node(node, graph, dependencies, count,
             make_empty_work(current_context(), nullptr, cudaGraphNodeTypeGraph), flat);
  });
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                        const cudaGraphNode_t* dependencies, size_t count,
                                        cudaEvent_t event) {
  return runtime_call([&] {
    add_node(node, graph, dependencies, count,
             look_up<Event>(event)->make_record(current_context()));
  });
}

cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                      const cudaGraphNode_t* dependencies, size_t count,
                                      cudaEvent_t event) {
  return runtime_call([&] {
    add_node(node, graph, dependencies, count, look_up<Event>(event)->make_wait(current_context()));
  });
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                     const cudaGraphNode_t* to, size_t count) {
  return runtime_call([&] {
    const auto found = look_up<Graph>(graph);
    require(count == 0 || (from != nullptr && to != nullptr), "an array of nodes is null");
    const std::lock_guard lock(order_mutex());
    for (size_t edge = 0; edge < count; ++edge) {
      const size_t earlier = found->node_at(from[edge]).place;
      GraphNode& later = found->node_at(to[edge]);
      require(earlier != later.place && std::ranges::count(later.dependencies, earlier) == 0,
              "the edge is a loop, or is there already");
      later.dependencies.push_back(earlier);
    }
  });
}

// Every edge is a full dependency, whatever its data would allow.
cudaError_t cudaGraphAddDependencies_v2(cudaGraph_t graph, const cudaGraphNode_t* from,
                                        const cudaGraphNode_t* to,
                                        const cudaGraphEdgeData* /*edges*/, size_t count) {
  return cudaGraphAddDependencies(graph, from, to, count);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return RuntimeCall().end(cuGraphGetNodes(graph, nodes, count));
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return runtime_call([&] {
    const auto found = look_up<Graph>(graph);
    const std::lock_guard lock(order_mutex());
    std::vector<cudaGraphNode_t> roots;
    for (const auto& node : found->nodes) {
      if (node->dependencies.empty()) roots.push_back(node->as<cudaGraphNode_t>());
    }
    give_nodes(roots, nodes, count);
  });
}

cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                              size_t* count) {
  return runtime_call([&] {
    const auto found = look_up<Graph>(graph);
    require((from == nullptr) == (to == nullptr), "only one of the arrays is null");
    const std::lock_guard lock(order_mutex());
    std::vector<cudaGraphNode_t> starts;
    std::vector<cudaGraphNode_t> ends;
    for (const auto& node : found->nodes) {
      for (const size_t earlier : node->dependencies)
        starts.push_back(found->nodes[earlier]->as<cudaGraphNode_t>());
      ends.resize(starts.size(), node->as<cudaGraphNode_t>());
    }
    size_t room = given(count);
    give_nodes(starts, from, &room);
    give_nodes(ends, to, count);
  });
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  return runtime_call([&] {
    const auto found = look_up<GraphNode>(node);
    const std::lock_guard lock(order_mutex());
    given(type) = found->work->type;
  });
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t* dependencies,
                                         size_t* count) {
  return runtime_call([&] {
    const auto found = look_up<GraphNode>(node);
    const auto graph = look_up<Graph>(pointer_to(found->graph));
    const std::lock_guard lock(order_mutex());
    std::vector<cudaGraphNode_t> all;
    all.reserve(found->dependencies.size());
    for (const size_t earlier : found->dependencies)
      all.push_back(graph->nodes[earlier]->as<cudaGraphNode_t>());
    give_nodes(all, dependencies, count);
  });
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* kernel) {
  return runtime_call([&] { replace_work(node, kernel_work(kernel)); });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long flags) {
  return RuntimeCall().end(cuGraphInstantiate(executable, graph, flags));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return RuntimeCall().end(cuGraphInstantiate(executable, graph, flags));
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* kernel) {
  return runtime_call([&] { look_up<GraphExec>(executable)->replace(node, kernel_work(kernel)); });
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo* result) {
  return runtime_call([&] {
    cudaGraphExecUpdateResultInfo& place = given(result);
    place = look_up<GraphExec>(executable)->update(*look_up<Graph>(graph));
    if (place.result != cudaGraphExecUpdateSuccess)
      fail(cudaErrorGraphExecUpdateFailure,
           "the graphs differ in their shape, or in the type of a node");
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return RuntimeCall().end(cuGraphExecDestroy(executable));
}

// A graph is ready when it has been instantiated.
cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream) {
  return runtime_call([&] {
    look_up<GraphExec>(executable);
    stream_at(stream);
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return RuntimeCall().end(cuGraphLaunch(executable, stream));
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const cudaMemcpy3DParms* copy) {
  return runtime_call(
      [&] { replace_work(node, make_copy(current_context(), describe_copy(given(copy)))); });
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaMemcpy3DParms* copy) {
  return runtime_call([&] {
    look_up<GraphExec>(executable)
        ->replace(node, make_copy(current_context(), describe_copy(given(copy))));
  });
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* to, const void* from,
                                           size_t bytes, cudaMemcpyKind kind) {
  return runtime_call([&] {
    replace_work(node, make_copy(current_context(), describe_copy(to, from, bytes, kind)));
  });
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t executable, cudaGraphNode_t node,
                                               void* to, const void* from, size_t bytes,
                                               cudaMemcpyKind kind) {
  return runtime_call([&] {
    look_up<GraphExec>(executable)
        ->replace(node, make_copy(current_context(), describe_copy(to, from, bytes, kind)));
  });
}

cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node, const cudaMemsetParams* fill) {
  return runtime_call([&] { replace_work(node, fill_work(fill)); });
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaMemsetParams* fill) {
  return runtime_call([&] { look_up<GraphExec>(executable)->replace(node, fill_work(fill)); });
}

cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node, const cudaHostNodeParams* call) {
  return runtime_call([&] { replace_work(node, host_work(call)); });
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                           const cudaHostNodeParams* call) {
  return runtime_call([&] { look_up<GraphExec>(executable)->replace(node, host_work(call)); });
}
