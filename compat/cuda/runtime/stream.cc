// The runtime's calls on streams, events and capture.
#include "compat/cuda/core/host_work.h"
#include "compat/cuda/runtime/twins.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return RuntimeCall().end(cuStreamCreate(stream, 0));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned int flags) {
  return RuntimeCall().end(cuStreamCreate(stream, flags));
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned int flags, int priority) {
  return RuntimeCall().end(cuStreamCreateWithPriority(stream, flags, priority));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return RuntimeCall().end(cuStreamDestroy(stream));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return RuntimeCall().end(cuStreamSynchronize(stream));
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return RuntimeCall().end(cuStreamQuery(stream));
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned int* flags) {
  return RuntimeCall().end(cuStreamGetFlags(stream, flags));
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return RuntimeCall().end(cuStreamGetPriority(stream, priority));
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return RuntimeCall().end(cuStreamGetId(stream, id));
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  return RuntimeCall().end(cuStreamGetDevice(stream, device));
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaLaunchAttributeID attribute,
                                   const cudaLaunchAttributeValue* value) {
  return RuntimeCall().end(cuStreamSetAttribute(stream, static_cast<CUlaunchAttributeID>(attribute),
                                                twin<const CUlaunchAttributeValue>(value)));
}

cudaError_t cudaStreamGetAttribute(cudaStream_t stream, cudaLaunchAttributeID attribute,
                                   cudaLaunchAttributeValue* value) {
  return RuntimeCall().end(cuStreamGetAttribute(stream, static_cast<CUlaunchAttributeID>(attribute),
                                                twin<CUlaunchAttributeValue>(value)));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int flags) {
  return RuntimeCall().end(cuStreamWaitEvent(stream, event, flags));
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data,
                                  unsigned int flags) {
  return runtime_call([&] {
    require_flags(flags, 0);
    require(callback != nullptr, "the callback is null");
    add_callback(*stream_at(stream), [=](cudaError_t error) { callback(stream, error, data); });
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return RuntimeCall().end(cuLaunchHostFunc(stream, function, data));
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return RuntimeCall().end(cuEventCreate(event, 0));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned int flags) {
  return RuntimeCall().end(cuEventCreate(event, flags));
}

cudaError_t cudaEventDestroy(cudaEvent_t event) { return RuntimeCall().end(cuEventDestroy(event)); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return RuntimeCall().end(cuEventRecord(event, stream));
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned int flags) {
  return RuntimeCall().end(cuEventRecordWithFlags(event, stream, flags));
}

cudaError_t cudaEventQuery(cudaEvent_t event) { return RuntimeCall().end(cuEventQuery(event)); }

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return RuntimeCall().end(cuEventSynchronize(event));
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return RuntimeCall().end(cuEventElapsedTime(milliseconds, start, end));
}

cudaError_t cudaIpcGetEventHandle(cudaIpcEventHandle_t* handle, cudaEvent_t event) {
  return RuntimeCall().end(cuIpcGetEventHandle(twin<CUipcEventHandle>(handle), event));
}

cudaError_t cudaIpcOpenEventHandle(cudaEvent_t* event, cudaIpcEventHandle_t handle) {
  return RuntimeCall().end(cuIpcOpenEventHandle(event, *twin<CUipcEventHandle>(&handle)));
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return RuntimeCall().end(cuStreamBeginCapture(stream, static_cast<CUstreamCaptureMode>(mode)));
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return RuntimeCall().end(cuStreamEndCapture(stream, graph));
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return RuntimeCall().end(cuStreamIsCapturing(stream, twin<CUstreamCaptureStatus>(status)));
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph,
                                     const cudaGraphNode_t** dependencies, size_t* count) {
  return RuntimeCall().end(cuStreamGetCaptureInfo(stream, twin<CUstreamCaptureStatus>(status),
                                                  twin<cuuint64_t>(id), graph, dependencies,
                                                  count));
}

cudaError_t cudaStreamGetCaptureInfo_v2(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                        unsigned long long* id, cudaGraph_t* graph,
                                        const cudaGraphNode_t** dependencies, size_t* count) {
  return cudaStreamGetCaptureInfo(stream, status, id, graph, dependencies, count);
}

// Every edge is a full dependency, whatever its data would allow.
cudaError_t cudaStreamGetCaptureInfo_v3(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                        unsigned long long* id, cudaGraph_t* graph,
                                        const cudaGraphNode_t** dependencies,
                                        const cudaGraphEdgeData** edges, size_t* count) {
  return runtime_call([&] {
    static thread_local std::vector<cudaGraphEdgeData> plain_edges;
    size_t found = 0;
    check(cuStreamGetCaptureInfo(stream, twin<CUstreamCaptureStatus>(status), twin<cuuint64_t>(id),
                                 graph, dependencies, &found));
    if (count != nullptr) *count = found;
    if (edges == nullptr) return;
    plain_edges.resize(std::max(plain_edges.size(), found));
    *edges = plain_edges.data();
  });
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* dependencies,
                                                size_t count, unsigned int flags) {
  return RuntimeCall().end(cuStreamUpdateCaptureDependencies(stream, dependencies, count, flags));
}

cudaError_t cudaStreamUpdateCaptureDependencies_v2(cudaStream_t stream,
                                                   cudaGraphNode_t* dependencies,
                                                   const cudaGraphEdgeData* /*edges*/, size_t count,
                                                   unsigned int flags) {
  return cudaStreamUpdateCaptureDependencies(stream, dependencies, count, flags);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return RuntimeCall().end(cuThreadExchangeStreamCaptureMode(twin<CUstreamCaptureMode>(mode)));
}
