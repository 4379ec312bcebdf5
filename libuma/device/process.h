// All that a process has between uma_init and uma_finalize.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "libuma/device/device.h"
#include "libuma/port/attach.h"
#include "libuma/port/queue.h"
#include "libuma/support/file_holder.h"
#include "libuma/support/interruptions.h"
#include "libuma/vm/address_space.h"

namespace uma::lib {

// A part of the library with state of its own, which ends at uma_finalize, before the port does.
class Feature {
 public:
  virtual ~Feature() = default;
};

class Process {
 public:
  // If it `hides` native memory, every access through a pointer traps.
  Process(Attachment attachment, bool hides);
  ~Process();

  // Null outside uma_init and uma_finalize, and in a forked child.
  static Process* current() { return current_.load(std::memory_order_acquire); }
  static void set_current(Process* process) { current_.store(process, std::memory_order_release); }
  // A number for a handle. None is used twice, so one from before uma_finalize is caught.
  static int new_handle() { return ++last_handle_; }

  int rank() const { return placement_.rank; }
  int size() const { return placement_.size; }
  NodeId node() const { return fabric_.node; }
  const GpuList& gpus() const { return fabric_.devices; }
  const FabricFacts& fabric() const { return fabric_; }
  Port& port() { return port_; }
  Observer& observer() { return port_.observer(); }
  AddressSpace& space() { return space_; }

  // The queue whose work this thread is doing, and its device.
  Queue& queue() { return Queue::current(port_); }
  Device& device() { return devices_[queue().gpu()]; }
  // The node's GPUs.
  std::deque<Device>& devices() { return devices_; }
  // Threads that poll a word. They share the node's time between them.
  std::atomic<unsigned>& pollers() { return pollers_; }

  // The process's one T, made as T(*this) on first use. Features end in reverse order.
  template <std::derived_from<Feature> T>
  T& feature() {
    static const size_t index = next_feature_index();
    Feature* existing = features_[index].load(std::memory_order_acquire);
    return static_cast<T&>(existing != nullptr ? *existing : make_feature(index, [](Process& p) {
      return std::unique_ptr<Feature>(std::make_unique<T>(p));
    }));
  }

  // Starts to obey the node's notices, once the pagers and the observer are there.
  void start_service();
  // Ends the features, completes posted writes and leaves the node.
  uma_status finish();
  // In a forked child: lets go of the parent's node without a word to it.
  void abandon();

 private:
  static constexpr size_t kMaxFeatures = 24;
  static size_t next_feature_index();
  Feature& make_feature(size_t index, std::unique_ptr<Feature> (*make)(Process&));
  void serve_notices();
  bool await_notice();

  static inline constinit std::atomic<Process*> current_{nullptr};
  static inline constinit std::atomic<int> last_handle_{0};

  Placement placement_;
  FabricFacts fabric_;
  KeptFd socket_;
  Port port_;
  std::optional<FileHolder> holder_;
  AddressSpace space_;
  std::deque<Device> devices_;
  std::atomic<unsigned> pollers_{0};
  std::recursive_mutex features_mutex_;
  std::array<std::atomic<Feature*>, kMaxFeatures> features_{};
  std::vector<std::pair<size_t, std::unique_ptr<Feature>>> features_in_order_;
  std::thread service_thread_;
};

uma_status fail_without_process();

// The frame of every C call: `body` takes the Process and returns a status.
template <class Body>
uma_status with_process(Body&& body, const char* name = __builtin_FUNCTION()) {
  return in_call(
      [&] {
        Process* process = Process::current();
        return process != nullptr ? body(*process) : fail_without_process();
      },
      name);
}

}  // namespace uma::lib
