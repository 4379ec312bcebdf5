// All that a process has between uma_init and uma_finalize.
#pragma once

#include <memory>
#include <mutex>
#include <new>
#include <thread>
#include <vector>

#include "base/failure.h"
#include "libuma/src/error.h"
#include "libuma/src/memory/address_space.h"
#include "libuma/src/port/attach.h"
#include "libuma/src/port/port.h"

namespace uma::lib {

// A part of the library with state of its own, which ends at uma_finalize, before the port does.
class Feature {
 public:
  virtual ~Feature() = default;
};

class Session {
 public:
  explicit Session(Attachment attachment);
  ~Session();

  // Null outside uma_init and uma_finalize, and in a forked child.
  static Session* current() { return current_.load(std::memory_order_acquire); }
  static void set_current(Session* session) { current_.store(session, std::memory_order_release); }

  int rank() const { return placement_.rank; }
  int size() const { return placement_.size; }
  int device() const { return devices().index_of(placement_.port); }
  // This process's GPU.
  PortId port_id() const { return placement_.port; }
  const Devices& devices() const { return fabric_.devices; }
  const FabricFacts& fabric() const { return fabric_; }
  Port& port() { return port_; }
  AddressSpace& space() { return space_; }

  // The session's one T, made as T(*this) on first use. Features end in reverse order.
  template <std::derived_from<Feature> T>
  T& feature() {
    static const size_t index = next_feature_index();
    Feature* existing = features_[index].load(std::memory_order_acquire);
    return static_cast<T&>(existing != nullptr ? *existing : make_feature(index, [](Session& s) {
      return std::unique_ptr<Feature>(std::make_unique<T>(s));
    }));
  }

  // Ends the features, completes posted writes and leaves the node.
  uma_status finish();
  // In a forked child: lets go of the parent's node without a word to it.
  void abandon();

 private:
  static constexpr size_t kMaxFeatures = 16;
  static size_t next_feature_index();
  Feature& make_feature(size_t index, std::unique_ptr<Feature> (*make)(Session&));
  void serve_notices();

  static inline constinit std::atomic<Session*> current_{nullptr};

  Placement placement_;
  FabricFacts fabric_;
  Fd socket_;
  Port port_;
  AddressSpace space_;
  std::recursive_mutex features_mutex_;
  std::array<std::atomic<Feature*>, kMaxFeatures> features_{};
  std::vector<std::pair<size_t, std::unique_ptr<Feature>>> features_in_order_;
  std::thread service_thread_;
};

uma_status fail_without_session();

// Runs `body`, and turns an exception into a status.
template <class Body>
uma_status guarded(Body&& body) noexcept {
  try {
    return body();
  } catch (const Failure& failure) {
    return fail(failure.status(), "%s", failure.what());
  } catch (const std::bad_alloc&) {
    return fail(UMA_ERROR_OUT_OF_MEMORY, "this process is out of memory");
  } catch (const std::exception& error) {
    return fail(UMA_ERROR_SYSTEM, "%s", error.what());
  }
}

// The frame of every C call: `body` takes the Session and returns a status.
template <class Body>
uma_status with_session(Body&& body) noexcept {
  Session* session = Session::current();
  if (session == nullptr) return fail_without_session();
  return guarded([&] { return body(*session); });
}

}  // namespace uma::lib
