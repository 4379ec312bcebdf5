// Streams, and the order that the legacy default stream imposes on the others.
#pragma once

#include "compat/cuda/core/work_queue.h"

namespace uma::cuda::api {

struct Capture;

class Stream : public Object {
 public:
  static constexpr char kWhat[] = "a stream";
  static constexpr cudaError_t kBadHandle = cudaErrorInvalidResourceHandle;
  enum Kind { kLegacy, kBlocking, kNonBlocking };

  Stream(ContextPointer where, Kind stream_kind, int stream_priority);

  const ContextPointer context;
  const Kind kind;
  const uint64_t id;
  const std::shared_ptr<WorkQueue> queue;

  // The rest is under order_mutex().
  bool is_destroyed = false;
  // They are hints to a GPU's caches and schedulers, and only kept to be read back.
  std::map<int, CUlaunchAttributeValue> attributes;
  std::shared_ptr<Capture> capture;
  std::vector<CUgraphNode> frontier;  // what the next captured node depends on
};
using StreamPointer = std::shared_ptr<Stream>;

StreamPointer create_stream(const ContextPointer& context, Stream::Kind kind, int priority);
// Its work goes on.
void destroy_stream(Stream& stream);
void destroy_streams_of(Context& context);

// Also for the default streams of the current context. Only the second fails with the sticky error.
StreamPointer stream_even_if_failed(CUstream handle);
StreamPointer stream_at(CUstream handle);

// Queues the work, or adds it to the stream's capture.
Marker submit(Stream& stream, const WorkPointer& work);
// The same under order_mutex(). The caller still has to wait for room.
Marker submit_locked(Stream& stream, const WorkPointer& work, std::vector<Marker> after = {});

// As submit, and it is also as if the work were in the legacy streams of these contexts.
void submit_among(Stream& stream, const WorkPointer& work,
                  std::initializer_list<Context*> contexts);

bool is_capturing(Stream& stream);
// What the stream's next work would wait for. It fails during a capture.
std::vector<Marker> pending_work(Stream& stream);
std::vector<Marker> pending_work(Context& context);
// They fail with the sticky error.
void synchronize(Stream& stream);
void synchronize(Context& context);

}  // namespace uma::cuda::api
