// Recording the work of streams as a graph, in place of running it.
#pragma once

#include "compat/cuda/core/graph.h"
#include "compat/cuda/core/stream.h"

namespace uma::cuda::api {

// Under order_mutex().
struct Capture {
  uint64_t id;
  CUstreamCaptureMode mode;
  pid_t thread;
  std::shared_ptr<Graph> graph;
  std::vector<Stream*> members;            // the first began it; empty once it has ended
  std::vector<CUgraphNode> left_behind{};  // by members that were destroyed
  std::string spoiled_by{};
};

// These take the lock.
void begin_capture(Stream& stream, CUstreamCaptureMode mode);
std::shared_ptr<Graph> end_capture(Stream& stream);
// For calls that are not ordered by a stream, and so would be missing from a replay.
void forbid_during_capture();
CUstreamCaptureMode& thread_capture_mode();

// These are called with it.
// Fails, and so will the rest of the capture.
[[noreturn]] void spoil(Capture& capture, cudaError_t error, const char* why);
void check_unspoiled(const Capture& capture);
void capture_work(Stream& stream, const WorkPointer& work);
// Makes the stream a member, whose next node comes after these.
void join_capture(Stream& stream, const std::shared_ptr<Capture>& capture,
                  std::span<const CUgraphNode> nodes);
// Gives the capture if it ends with this, because the stream began it.
std::shared_ptr<Capture> leave_capture(Stream& stream);

}  // namespace uma::cuda::api
