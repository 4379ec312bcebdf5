// The thread that asks the node for events, and calls the program back.
#include <uma/recovery.h>

#include "libuma/device/process.h"
#include "libuma/port/edges.h"

namespace uma::lib {
namespace {

constinit thread_local bool in_callback_thread = false;

class Listener : public Feature {
 public:
  explicit Listener(Process& process) : process_(process) {}
  ~Listener() override { stop(); }

  uma_status set(uma_fabric_callback callback, void* argument) {
    const std::lock_guard lock(mutex_);
    stop();
    if (callback == nullptr) return UMA_OK;
    UMA_TRY(listen(1));
    const KernelMask mask(kSignalsForTheProgram);  // which the thread inherits
    signal_edge(process_.observer(), this);
    thread_ = std::thread([this, callback, argument] { run(callback, argument); });
    return UMA_OK;
  }

 private:
  uma_status listen(uint64_t wanted) {
    return process_.queue().call(RecordKind::kListen, {bytes_of(wanted)});
  }

  // If the node is gone, the thread ends for that reason.
  void stop() {
    if (!thread_.joinable()) return;
    const Uninterrupted uninterrupted;
    listen(0);
    thread_.join();
    observe_edge(process_.observer(), this, check::kForgets);
  }

  void run(uma_fabric_callback callback, void* argument) {
    in_callback_thread = true;
    pthread_setname_np(pthread_self(), "uma-events");
    for (bool attached = true; attached;) {
      program::EventRecord record{};
      attached =
          process_.queue().call(RecordKind::kNextEvent, {}, writable_bytes_of(record)) == UMA_OK;
      if (!attached) {
        record = {.kind = UMA_FABRIC_DETACHED,
                  .node = process_.fabric().node,
                  .sentence = "this process's own node has died, stopped or started over"};
      }
      if (record.kind == 0) return;
      observe_edge(process_.observer(), this);
      const uma_fabric_event event{
          sizeof event,          static_cast<uma_fabric_event_kind>(record.kind),
          record.node,           record.plane,
          record.base.pointer(), record.bytes,
          record.sentence};
      callback(&event, argument);
      signal_edge(process_.observer(), this);
    }
  }

  Process& process_;
  std::mutex mutex_;
  std::thread thread_;
};

}  // namespace
}  // namespace uma::lib

uma_status uma_set_fabric_callback(uma_fabric_callback callback, void* argument) {
  using namespace uma::lib;
  return with_process([&](Process& process) {
    if (in_callback_thread) {
      return fail(UMA_ERROR_INVALID_ARGUMENT, "the fabric callback cannot replace itself");
    }
    return process.feature<Listener>().set(callback, argument);
  });
}
