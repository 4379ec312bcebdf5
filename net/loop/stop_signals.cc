#include "net/loop/stop_signals.h"

#include <cerrno>

#include "base/fd.h"

namespace uma {
namespace {

// It is never closed, since a handler may be running on any thread. So a signal that comes as one
// loop ends stops the next.
int doorbell() {
  static const int fd = make_doorbell().release();
  return fd;
}

void on_signal(int /*signal*/) {
  const int saved = errno;
  ring_doorbell(doorbell());
  errno = saved;
}

}  // namespace

StopSignals::StopSignals(Loop& loop)
    : watch_(loop, doorbell(), [&loop] {
        clear_doorbell(doorbell());
        loop.stop();
      }) {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &action, &before_[i]);
}

StopSignals::~StopSignals() {
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &before_[i], nullptr);
}

}  // namespace uma
