// The driver's calls that capture graphs and launch them.
#include "compat/cuda/core/capture.h"
#include "compat/cuda/core/contexts.h"
#include "compat/cuda/core/graph_exec.h"
#include "compat/cuda/core/launch.h"
#include "compat/cuda/core/library.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return driver_call([&] { begin_capture(*stream_at(stream), mode); });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return driver_call([&] {
    given(graph) = nullptr;
    *graph = end_capture(*stream_even_if_failed(stream))->as<CUgraph>();
  });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return driver_call(
      [&] { return cuStreamGetCaptureInfo(stream, status, nullptr, nullptr, nullptr, nullptr); });
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                CUgraph* graph, const CUgraphNode** dependencies, size_t* count) {
  return driver_call([&] {
    given(status) = CU_STREAM_CAPTURE_STATUS_NONE;
    const StreamPointer found = stream_even_if_failed(stream);
    const std::lock_guard lock(order_mutex());
    for (const StreamPointer& other : found->context->streams) {
      if (found->kind == Stream::kLegacy && other->kind == Stream::kBlocking && other->capture)
        fail(cudaErrorStreamCaptureImplicit,
             "the default stream would wait for a stream that is being captured");
    }
    const Capture* capture = found->capture.get();
    if (capture != nullptr)
      *status = capture->spoiled_by.empty() ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                            : CU_STREAM_CAPTURE_STATUS_INVALIDATED;
    if (id != nullptr) *id = capture != nullptr ? capture->id : 0;
    if (graph != nullptr) *graph = capture != nullptr ? capture->graph->as<CUgraph>() : nullptr;
    if (dependencies != nullptr) *dependencies = found->frontier.data();
    if (count != nullptr) *count = found->frontier.size();
  });
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode* dependencies, size_t count,
                                           unsigned int flags) {
  return driver_call([&] {
    require_flags(flags, cudaStreamSetCaptureDependencies);
    const StreamPointer found = stream_at(stream);
    const std::lock_guard lock(order_mutex());
    if (!found->capture) fail(cudaErrorIllegalState, "the stream is not being captured");
    // They may be the stream's own array.
    const std::span<CUgraphNode> named = array_of(dependencies, count);
    const std::vector<CUgraphNode> nodes(named.begin(), named.end());
    for (CUgraphNode node : nodes) found->capture->graph->node_at(node);
    if (flags == cudaStreamSetCaptureDependencies) found->frontier.clear();
    join_capture(*found, found->capture, nodes);
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return driver_call([&] {
    require(given(mode) <= CU_STREAM_CAPTURE_MODE_RELAXED, "there is no such mode of capture");
    std::swap(*mode, thread_capture_mode());
  });
}

CUresult cuGraphCreate(CUgraph* graph, unsigned int flags) {
  return driver_call([&] {
    this_node();
    require_flags(flags, 0);
    hand_out(graph, std::make_shared<Graph>());
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return driver_call([&] { retire(look_up<Graph>(graph)->handle); });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS* parameters) {
  return driver_call([&] {
    CUgraphNode& place = given(node);
    const CUDA_KERNEL_NODE_PARAMS& kernel = given(parameters);
    const ContextPointer context = kernel.func == nullptr && kernel.ctx != nullptr
                                       ? context_at(kernel.ctx)
                                       : current_context();
    const FunctionPointer function = kernel.func != nullptr ? find_function(*context, kernel.func)
                                                            : find_function(*context, kernel.kern);
    require(function != nullptr, "the node has no kernel");
    const WorkPointer work = make_launch(context, function,
                                         {{kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ},
                                          {kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ},
                                          kernel.sharedMemBytes,
                                          kernel.kernelParams,
                                          kernel.extra});
    const auto found = look_up<Graph>(graph);
    const std::lock_guard lock(order_mutex());
    place = found->add(work, array_of(dependencies, count)).as<CUgraphNode>();
  });
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return driver_call([&] {
    const auto found = look_up<Graph>(graph);
    const std::lock_guard lock(order_mutex());
    std::vector<CUgraphNode> all;
    all.reserve(found->nodes.size());
    for (const auto& node : found->nodes) all.push_back(node->as<CUgraphNode>());
    give_nodes(all, nodes, count);
  });
}

CUresult cuGraphInstantiate(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  return driver_call([&] {
    if ((flags & cudaGraphInstantiateFlagDeviceLaunch) != 0)
      unsupported("launching a graph from a kernel");
    require_flags(flags, cudaGraphInstantiateFlagAutoFreeOnLaunch | cudaGraphInstantiateFlagUpload |
                             cudaGraphInstantiateFlagUseNodePriority);
    const auto found = look_up<Graph>(graph);
    std::unique_lock lock(order_mutex());
    FlatGraph flat = found->flatten();
    lock.unlock();
    hand_out(executable, std::make_shared<GraphExec>(std::move(flat)));
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long flags) {
  return driver_call([&] { return cuGraphInstantiate(executable, graph, flags); });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return driver_call([&] { retire(look_up<GraphExec>(executable)->handle); });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return driver_call([&] { look_up<GraphExec>(executable)->launch(*stream_at(stream)); });
}
