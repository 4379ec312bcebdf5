#include "compat/cuda/core/stream.h"

#include <pthread.h>

#include <cinttypes>

#include "compat/cuda/core/capture.h"
#include "compat/cuda/core/contexts.h"

namespace uma::cuda::api {
namespace {

uint64_t new_stream_id() {
  static constinit std::atomic<uint64_t> next{1};
  return next++;
}

std::string stream_name(Stream::Kind kind, uint64_t id, const Device& device) {
  return kind == Stream::kLegacy ? text("the default stream of device %d", device.ordinal)
                                 : text("stream %" PRIu64 " of device %d", id, device.ordinal);
}

// One for each context that a thread has used its own default stream in.
using ThreadStreams = std::vector<StreamPointer>;

// A key's destructor does not run at exit, when the program's destructors may still need these.
ThreadStreams& thread_streams() {
  static const pthread_key_t key = [] {
    pthread_key_t made = 0;
    const auto destroy = [](void* list) {
      const std::unique_ptr<ThreadStreams> streams(static_cast<ThreadStreams*>(list));
      if (!has_started()) return;
      for (const StreamPointer& stream : *streams) destroy_stream(*stream);
    };
    if (pthread_key_create(&made, destroy) != 0) throw std::bad_alloc();
    return made;
  }();
  if (pthread_getspecific(key) == nullptr) pthread_setspecific(key, new ThreadStreams);
  return given(static_cast<ThreadStreams*>(pthread_getspecific(key)));
}

StreamPointer thread_stream(const ContextPointer& context) {
  ThreadStreams& streams = thread_streams();
  for (const StreamPointer& stream : streams) {
    if (stream->context == context) return stream;
  }
  std::erase_if(streams, [](const StreamPointer& stream) { return !find_object(stream->handle); });
  return streams.emplace_back(create_stream(context, Stream::kBlocking, 0));
}

// The legacy stream and the blocking streams of its context wait for each other.
void add_implicit_dependencies(const Stream& stream, std::vector<Marker>& after) {
  if (stream.is_destroyed) fail(cudaErrorInvalidResourceHandle, "the stream has been destroyed");
  if (stream.kind == Stream::kBlocking)
    after.push_back(stream.context->legacy_stream->queue->tail());
  if (stream.kind != Stream::kLegacy) return;
  for (const StreamPointer& other : stream.context->streams) {
    if (other->kind != Stream::kBlocking) continue;
    if (other->capture) {
      spoil(*other->capture, cudaErrorStreamCaptureImplicit,
            "the default stream would wait for a stream that is being captured");
    }
    after.push_back(other->queue->tail());
  }
}

void await_all(const std::vector<Marker>& markers, const Context& context) {
  forbid_waiting_in_host_function();
  for (const Marker& marker : markers) marker.wait();
  context.check_healthy();
}

}  // namespace

Stream::Stream(ContextPointer where, Kind stream_kind, int stream_priority)
    : Object(where->id),
      context(std::move(where)),
      kind(stream_kind),
      id(new_stream_id()),
      queue(std::make_shared<WorkQueue>(stream_name(kind, id, context->device))) {
  attributes[CU_LAUNCH_ATTRIBUTE_PRIORITY].priority = stream_priority;
}

StreamPointer create_stream(const ContextPointer& context, Stream::Kind kind, int priority) {
  auto stream = std::make_shared<Stream>(context, kind, priority);
  publish(stream);
  const std::lock_guard lock(order_mutex());
  // For the checker, the thread that drops a stream comes after its work. That can hide a race, so
  // some are kept.
  constexpr size_t kStreamsKeptForChecker = 64;
  if (checker() == nullptr || context->streams.size() > kStreamsKeptForChecker) {
    std::erase_if(context->streams, [](const StreamPointer& other) {
      return other->is_destroyed && other->queue->tail().poll();
    });
  }
  context->streams.push_back(stream);
  return stream;
}

void destroy_stream(Stream& stream) {
  std::shared_ptr<Capture> abandoned;
  {
    const std::lock_guard lock(order_mutex());
    abandoned = leave_capture(stream);
    stream.is_destroyed = true;
    stream.queue->close();
  }
  if (abandoned) retire(abandoned->graph->handle);
  retire(stream.handle);
}

void destroy_streams_of(Context& context) {
  std::unique_lock lock(order_mutex());
  const std::vector<StreamPointer> streams = std::exchange(context.streams, {});
  lock.unlock();
  for (const StreamPointer& stream : streams) destroy_stream(*stream);
  lock.lock();
  context.legacy_stream = nullptr;
}

StreamPointer stream_even_if_failed(CUstream handle) {
  if (handle == nullptr)
    handle = this_call().has_own_default_stream ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  if (handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
    this_node();
    return look_up<Stream>(handle);
  }
  const ContextPointer context = current_context_even_if_failed();
  if (handle == CU_STREAM_PER_THREAD) return thread_stream(context);
  const std::lock_guard lock(order_mutex());
  if (!context->legacy_stream) fail(cudaErrorContextIsDestroyed, "another thread reset the device");
  return context->legacy_stream;
}

StreamPointer stream_at(CUstream handle) {
  StreamPointer stream = stream_even_if_failed(handle);
  stream->context->check_healthy();
  return stream;
}

Marker submit(Stream& stream, const WorkPointer& work) {
  std::unique_lock lock(order_mutex());
  Marker pushed = submit_locked(stream, work);
  lock.unlock();
  WorkQueue::wait_for_room(pushed);
  return pushed;
}

Marker submit_locked(Stream& stream, const WorkPointer& work, std::vector<Marker> after) {
  if (stream.capture) {
    capture_work(stream, work);
    return {};
  }
  add_implicit_dependencies(stream, after);
  return stream.queue->push({work, std::move(after)});
}

void submit_among(Stream& stream, const WorkPointer& work,
                  std::initializer_list<Context*> contexts) {
  std::unique_lock lock(order_mutex());
  std::vector<StreamPointer> others;
  std::vector<Marker> after;
  for (const Context* context : contexts) {
    if (stream.capture || context == stream.context.get() || !context->legacy_stream) continue;
    const StreamPointer& other = others.emplace_back(context->legacy_stream);
    after.push_back(submit_locked(*other, make_empty_work(other->context)));
  }
  const Marker pushed = submit_locked(stream, work, std::move(after));
  for (const StreamPointer& other : others)
    submit_locked(*other, make_empty_work(other->context), {pushed});
  lock.unlock();
  WorkQueue::wait_for_room(pushed);
}

bool is_capturing(Stream& stream) {
  const std::lock_guard lock(order_mutex());
  return stream.capture != nullptr;
}

std::vector<Marker> pending_work(Stream& stream) {
  const std::lock_guard lock(order_mutex());
  if (stream.capture) {
    spoil(*stream.capture, cudaErrorStreamCaptureUnsupported,
          "it would wait for a stream that is being captured");
  }
  std::vector<Marker> markers{stream.queue->tail()};
  add_implicit_dependencies(stream, markers);
  return markers;
}

std::vector<Marker> pending_work(Context& context) {
  const std::lock_guard lock(order_mutex());
  std::vector<Marker> markers;
  markers.reserve(context.streams.size());
  for (const StreamPointer& stream : context.streams) markers.push_back(stream->queue->tail());
  for (const auto& [queue, end] : context.branches)
    markers.push_back({queue, end.first, end.second});
  return markers;
}

void synchronize(Stream& stream) { await_all(pending_work(stream), *stream.context); }

void synchronize(Context& context) {
  {
    const std::lock_guard lock(order_mutex());
    for (const StreamPointer& stream : context.streams) {
      if (!stream->capture) continue;
      spoil(*stream->capture, cudaErrorStreamCaptureUnsupported,
            "it would wait for a stream that is being captured");
    }
  }
  await_all(pending_work(context), context);
}

}  // namespace uma::cuda::api
