#include "compat/cuda/core/capture.h"

#include <unistd.h>

#include <algorithm>

namespace uma::cuda::api {
namespace {

std::vector<Capture*>& open_captures() {
  static auto& captures = *new std::vector<Capture*>;
  return captures;
}

void close_capture(Capture& capture) {
  std::erase(open_captures(), &capture);
  for (Stream* member : std::exchange(capture.members, {})) {
    member->frontier.clear();
    member->capture = nullptr;
  }
}

// Whether the first stream comes after all that the others have done.
bool is_joined(const Capture& capture) {
  const Graph& graph = *capture.graph;
  std::vector<bool> is_before(graph.nodes.size());
  std::vector<size_t> todo;
  for (CUgraphNode node : capture.members.front()->frontier)
    todo.push_back(graph.node_at(node).place);
  while (!todo.empty()) {
    const GraphNode& node = *graph.nodes[todo.back()];
    todo.pop_back();
    if (is_before[node.place]) continue;
    is_before[node.place] = true;
    todo.insert(todo.end(), node.dependencies.begin(), node.dependencies.end());
  }
  std::vector<CUgraphNode> ends = capture.left_behind;
  for (const Stream* member : capture.members)
    ends.insert(ends.end(), member->frontier.begin(), member->frontier.end());
  return std::ranges::all_of(
      ends, [&](CUgraphNode node) -> bool { return is_before[graph.node_at(node).place]; });
}

}  // namespace

void begin_capture(Stream& stream, CUstreamCaptureMode mode) {
  require(mode <= CU_STREAM_CAPTURE_MODE_RELAXED, "there is no such mode of capture");
  const std::lock_guard lock(order_mutex());
  if (stream.kind == Stream::kLegacy)
    fail(cudaErrorStreamCaptureUnsupported, "the legacy default stream cannot be captured");
  if (stream.capture) fail(cudaErrorIllegalState, "the stream is being captured already");
  static constinit uint64_t captures = 0;
  stream.capture = std::make_shared<Capture>(
      Capture{++captures, mode, gettid(), std::make_shared<Graph>(), {&stream}});
  publish(stream.capture->graph);
  open_captures().push_back(stream.capture.get());
}

std::shared_ptr<Graph> end_capture(Stream& stream) {
  std::unique_lock lock(order_mutex());
  const std::shared_ptr<Capture> capture = stream.capture;
  if (!capture) fail(cudaErrorIllegalState, "the stream is not being captured");
  if (capture->members.front() != &stream)
    spoil(*capture, cudaErrorStreamCaptureUnmatched, "another stream began the capture");
  if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != gettid())
    spoil(*capture, cudaErrorStreamCaptureWrongThread, "another thread began the capture");
  const bool is_whole = capture->spoiled_by.empty() && is_joined(*capture);
  close_capture(*capture);
  std::shared_ptr<Graph> graph = std::move(capture->graph);
  lock.unlock();
  if (is_whole) return graph;
  retire(graph->handle);
  check_unspoiled(*capture);
  fail(cudaErrorStreamCaptureUnjoined,
       "the stream that began the capture has not waited for the work of the others");
}

void forbid_during_capture() {
  const CUstreamCaptureMode own = thread_capture_mode();
  if (own == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  const std::lock_guard lock(order_mutex());
  for (Capture* capture : open_captures()) {
    const bool forbids =
        capture->thread == gettid()
            ? capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED
            : capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL && own == capture->mode;
    if (!forbids) continue;
    spoil(*capture, cudaErrorStreamCaptureUnsupported,
          "a capture is open, and its graph would not repeat this call; "
          "cudaThreadExchangeStreamCaptureMode can allow it");
  }
}

CUstreamCaptureMode& thread_capture_mode() {
  static constinit thread_local CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  return mode;
}

void spoil(Capture& capture, cudaError_t error, const char* why) {
  if (capture.spoiled_by.empty()) capture.spoiled_by = text("%s: %s", this_call().name, why);
  throw Error(error, why);
}

void check_unspoiled(const Capture& capture) {
  if (!capture.spoiled_by.empty())
    fail(cudaErrorStreamCaptureInvalidated, "the capture failed in %s", capture.spoiled_by.c_str());
}

void capture_work(Stream& stream, const WorkPointer& work) {
  check_unspoiled(*stream.capture);
  stream.frontier = {stream.capture->graph->add(work, stream.frontier).as<CUgraphNode>()};
}

void join_capture(Stream& stream, const std::shared_ptr<Capture>& capture,
                  std::span<const CUgraphNode> nodes) {
  check_unspoiled(*capture);
  if (stream.kind == Stream::kLegacy)
    spoil(*capture, cudaErrorStreamCaptureImplicit, "the legacy default stream cannot be captured");
  if (stream.capture && stream.capture != capture)
    spoil(*stream.capture, cudaErrorStreamCaptureMerge, "the event belongs to another capture");
  if (!stream.capture) capture->members.push_back(&stream);
  stream.capture = capture;
  for (CUgraphNode node : nodes) {
    if (std::ranges::count(stream.frontier, node) == 0) stream.frontier.push_back(node);
  }
}

std::shared_ptr<Capture> leave_capture(Stream& stream) {
  std::shared_ptr<Capture> capture = stream.capture;
  if (!capture) return nullptr;
  if (capture->members.front() == &stream) {
    close_capture(*capture);
    return capture;
  }
  capture->left_behind.insert(capture->left_behind.end(), stream.frontier.begin(),
                              stream.frontier.end());
  std::erase(capture->members, &stream);
  stream.capture = nullptr;
  return nullptr;
}

}  // namespace uma::cuda::api
