// Watch, over whichever platform the loop has.
#include <utility>

#include "net/loop/platform.h"

namespace uma {

void Watch::State::call_back(int happened) {
  constexpr int kEnded = POLLERR | POLLHUP | POLLNVAL;
  if (on_writable && (happened & (POLLOUT | kEnded)) != 0) std::exchange(on_writable, nullptr)();
  if (!paused && (happened & (POLLIN | kEnded)) != 0) on_readable();
}

Watch::Watch(Loop& loop, int fd, std::function<void()> on_readable)
    : state_(loop.platform().watch(fd)) {
  state_->on_readable = std::move(on_readable);
}

Watch::~Watch() {
  state_->paused = true;
  state_->on_writable = nullptr;
  state_->remove();
}

void Watch::set_paused(bool paused) {
  if (std::exchange(state_->paused, paused) && !paused) state_->update();
}

void Watch::when_writable(std::function<void()> on_writable) {
  state_->on_writable = std::move(on_writable);
  state_->update();
}

}  // namespace uma
