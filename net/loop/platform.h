// All that a loop takes from outside: the time, randomness, and news of descriptors, signals and
// names. The daemons get these from their loop only, so a simulation can stand in for the host.
#pragma once

#include <poll.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "net/loop/loop.h"

namespace uma {

// What a Watch wants of its descriptor. Each platform adds how it finds out.
struct Watch::State : std::enable_shared_from_this<State> {
  explicit State(int descriptor) : fd(descriptor) {}
  virtual ~State() = default;

  // As poll(2) has them.
  short wanted() const {
    return static_cast<short>((paused ? 0 : POLLIN) | (on_writable ? POLLOUT : 0));
  }
  // The caller holds a reference, since a callback may destroy the Watch.
  void call_back(int happened);

  // wanted() may have grown.
  virtual void update() = 0;
  // The Watch is gone, and the descriptor may be closed next.
  virtual void remove() = 0;

  const int fd;
  std::function<void()> on_readable;
  std::function<void()> on_writable;
  bool paused = false;
};

struct HostAddresses {
  std::vector<std::string> numeric;
  std::string error;  // why there is none
};

class Platform {
 public:
  virtual ~Platform() = default;

  virtual TimePoint now() const = 0;
  virtual Random& random() = 0;

  // Throws a Failure if there is no room for it.
  virtual std::shared_ptr<Watch::State> watch(int fd) = 0;
  // Calls back for what is ready, and says whether anything was. While `rings_busy`, descriptors
  // that have long been quiet may be left for a later call.
  virtual bool dispatch(TimePoint now, bool rings_busy) = 0;
  // Returns at `deadline`, or when the next dispatch() has something to do; rarely, sooner.
  virtual void sleep(TimePoint deadline) = 0;

  // Both call back from dispatch(). Dropping a look-up's result cancels it.
  virtual void on_stop_signal(std::function<void()> stop) = 0;
  [[nodiscard]] virtual std::shared_ptr<void> look_up(
      const std::string& host, std::function<void(const HostAddresses&)> on_done) = 0;
};

// Throws a Failure if the process has no descriptors left for it.
std::unique_ptr<Platform> make_asio_platform();

}  // namespace uma
