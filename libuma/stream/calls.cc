// The calls of <uma/stream.h>, and the tables behind their handles.
#include <map>

#include "libuma/device/transfer.h"
#include "libuma/stream/launch.h"
#include "libuma/support/arguments.h"

using namespace uma;
using namespace uma::lib;

namespace {

// A handle is a number that is never used again, so a stale one is an error and not a crash.
class Streams : public Feature {
 public:
  // The streams end before the record of their work does.
  explicit Streams(Process& process) : process_(process) { process.feature<QueuedWork>(); }

  Process& process() const { return process_; }

  uma_stream create_stream() {
    const std::lock_guard lock(mutex_);
    auto* handle = reinterpret_cast<uma_stream>(uintptr_t{1} * Process::new_handle());
    streams_[handle] = std::make_shared<Stream>(process_, process_.device());
    return handle;
  }
  std::shared_ptr<Stream> stream(uma_stream handle) {
    const std::lock_guard lock(mutex_);
    if (handle == nullptr && !streams_.contains(key_of(handle)))
      streams_[key_of(handle)] = std::make_shared<Stream>(process_, process_.device());
    return find(streams_, key_of(handle), "stream");
  }
  void destroy(uma_stream handle) {
    const std::lock_guard lock(mutex_);
    streams_.erase(key_of(handle));
  }
  // A kernel may queue more work while its stream runs dry.
  void finish() {
    for (bool busy = true; busy;) {
      busy = false;
      std::unique_lock lock(mutex_);
      const auto streams = streams_;
      lock.unlock();
      for (const auto& [handle, stream] : streams) {
        const bool has_work = !stream->idle();
        // The checker must see even finished work come before the frees that follow.
        if (has_work || process_.observer().sees_accesses()) stream->synchronize();
        busy = busy || has_work;
      }
    }
  }

  uma_event create_event() {
    const std::lock_guard lock(mutex_);
    auto* handle = reinterpret_cast<uma_event>(uintptr_t{1} * Process::new_handle());
    events_[handle];
    return handle;
  }
  // Not valid() if the event was never recorded.
  Mark mark(uma_event handle) {
    const std::lock_guard lock(mutex_);
    return find(events_, handle, "event");
  }
  void record(uma_event handle, Mark mark) {
    const std::lock_guard lock(mutex_);
    find(events_, handle, "event") = std::move(mark);
  }
  void destroy(uma_event handle) {
    const std::lock_guard lock(mutex_);
    find(events_, handle, "event");
    events_.erase(handle);
  }

 private:
  template <class Table>
  static typename Table::mapped_type& find(Table& table, typename Table::key_type handle,
                                           const std::string& what) {
    const auto entry = table.find(handle);
    if (entry == table.end())
      throw Failure(UMA_ERROR_INVALID_HANDLE, "the " + what + " was destroyed, or never made");
    return entry->second;
  }

  // Null stands for the default stream of the calling thread's device. Its key is no handle.
  uma_stream key_of(uma_stream handle) const {
    return handle != nullptr ? handle
                             : reinterpret_cast<uma_stream>(~uintptr_t{process_.queue().gpu()});
  }

  Process& process_;
  std::mutex mutex_;
  std::map<uma_stream, std::shared_ptr<Stream>> streams_;
  std::map<uma_event, Mark> events_;
};

// `body` takes the tables, and returns a status or nothing.
template <class Body>
uma_status with_streams(Body body) {
  return with_process([&](Process& process) {
    if constexpr (std::is_void_v<std::invoke_result_t<Body, Streams&>>) {
      body(process.feature<Streams>());
      return UMA_OK;
    } else {
      return body(process.feature<Streams>());
    }
  });
}

bool reached(const Mark& mark) {
  return !mark.valid() || mark.wait_for(0s) == std::future_status::ready;
}

uma_status await(const Mark& mark) {
  if (!mark.valid()) return UMA_OK;
  await_interruptibly(mark);
  observe_edge(Process::current()->observer(), mark.get().key.get());
  return mark.get().result.report();
}

uma_status launch(uma_stream handle, uma_kernel kernel, uma_dim3 grid, Bytes argument,
                  bool cooperative) {
  return with_streams([&](Streams& streams) {
    const auto stream = streams.stream(handle);
    add_launch(*stream, kernel, grid, argument, cooperative);
  });
}

}  // namespace

uma_status lib::add_to_stream(uma_stream stream, Use use, std::function<uma_status()> work) {
  return with_streams(
      [&](Streams& streams) { streams.stream(stream)->add(std::move(use), std::move(work)); });
}

void lib::finish_streams(Process& process) { process.feature<Streams>().finish(); }

uma_status uma_stream_create(uma_stream* stream) {
  return with_streams([&](Streams& streams) {
    require_pointer(stream, "stream");
    *stream = streams.create_stream();
  });
}

uma_status uma_stream_destroy(uma_stream stream) {
  return with_streams([&](Streams& streams) {
    const auto doomed = streams.stream(stream);
    const uma_status status = doomed->synchronize();
    streams.destroy(stream);
    return status;
  });
}

uma_status uma_stream_synchronize(uma_stream stream) {
  return with_streams([&](Streams& streams) { return streams.stream(stream)->synchronize(); });
}

uma_status uma_stream_query(uma_stream stream) {
  return with_streams([&](Streams& streams) {
    const auto asked = streams.stream(stream);
    return asked->idle() ? asked->synchronize()
                         : fail(UMA_ERROR_NOT_READY, "the stream has work left");
  });
}

uma_status uma_copy_async(void* dst, const void* src, size_t bytes, uma_stream stream) {
  return with_streams([&](Streams& streams) {
    streams.stream(stream)->add(
        {{Span::of(dst, bytes), Span::of(src, bytes)}},
        [=, &process = streams.process()] { return copy(process, dst, src, bytes); });
  });
}

uma_status uma_memset_async(void* dst, int value, size_t bytes, uma_stream stream) {
  return with_streams([&](Streams& streams) {
    streams.stream(stream)->add({{Span::of(dst, bytes)}}, [=, &process = streams.process()] {
      return fill(process, dst, static_cast<unsigned char>(value), bytes, Delivery::kWait);
    });
  });
}

uma_status uma_event_create(uma_event* event) {
  return with_streams([&](Streams& streams) {
    require_pointer(event, "event");
    *event = streams.create_event();
  });
}

uma_status uma_event_destroy(uma_event event) {
  return with_streams([&](Streams& streams) { streams.destroy(event); });
}

uma_status uma_event_record(uma_event event, uma_stream stream) {
  return with_streams(
      [&](Streams& streams) { streams.record(event, streams.stream(stream)->mark()); });
}

uma_status uma_event_synchronize(uma_event event) {
  return with_streams([&](Streams& streams) { return await(streams.mark(event)); });
}

uma_status uma_event_query(uma_event event) {
  return with_streams([&](Streams& streams) {
    const Mark mark = streams.mark(event);
    return reached(mark) ? await(mark)
                         : fail(UMA_ERROR_NOT_READY, "the event's work has not finished");
  });
}

uma_status uma_event_elapsed(uma_event start, uma_event end, double* seconds) {
  return with_streams([&](Streams& streams) {
    require_pointer(seconds, "seconds");
    const Mark first = streams.mark(start);
    const Mark last = streams.mark(end);
    if (!first.valid() || !last.valid())
      return fail(UMA_ERROR_INVALID_ARGUMENT, "an event was never recorded");
    if (!reached(first) || !reached(last))
      return fail(UMA_ERROR_NOT_READY, "an event's work has not finished");
    for (const Mark& mark : {first, last})
      observe_edge(streams.process().observer(), mark.get().key.get());
    *seconds = to_seconds(last.get().time - first.get().time);
    return UMA_OK;
  });
}

uma_status uma_stream_wait_event(uma_stream stream, uma_event event) {
  return with_streams([&](Streams& streams) {
    streams.stream(stream)->add({}, [mark = streams.mark(event)] { return await(mark); });
  });
}

uma_status uma_launch(uma_stream stream, uma_kernel kernel, uma_dim3 grid, const void* argument,
                      size_t argument_bytes) {
  return launch(stream, kernel, grid, bytes_at(argument, argument_bytes), false);
}

uma_status uma_launch_cooperative(uma_stream stream, uma_kernel kernel, uma_dim3 grid,
                                  const void* argument, size_t argument_bytes) {
  return launch(stream, kernel, grid, bytes_at(argument, argument_bytes), true);
}
