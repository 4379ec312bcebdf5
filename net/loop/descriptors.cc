#include "net/loop/descriptors.h"

#include <cerrno>

#include "base/failure.h"

namespace uma {

struct Watch::State : std::enable_shared_from_this<State> {
  State(Descriptors& set, int descriptor, std::function<void()> callback, Trigger trigger)
      : owner(set),
        fd(descriptor),
        serial(++set.last_serial_),
        mode(trigger == kEdge ? uint32_t{EPOLLET} : 0),
        on_readable(std::move(callback)) {}

  // It stays in the set until it is removed, so that only adding it can fail. epoll reports a
  // hang-up whatever it is asked for, so one that wants nothing may be reported only once.
  bool tell_kernel(int change) {
    const uint32_t wanted =
        (paused ? 0 : uint32_t{EPOLLIN}) | (on_writable ? uint32_t{EPOLLOUT} : 0);
    if (std::exchange(events, wanted) == wanted) return true;
    epoll_event event{wanted == 0 ? uint32_t{EPOLLONESHOT} : wanted | mode,
                      {.u64 = uint64_t{serial} << 32 | static_cast<uint32_t>(fd)}};
    return epoll_ctl(owner.epoll_.get(), change, fd, &event) == 0;
  }
  void update() { UMA_ASSERT(tell_kernel(EPOLL_CTL_MOD)); }

  void handle(uint32_t happened) {
    const auto keep = shared_from_this();
    constexpr uint32_t kEnded = EPOLLERR | EPOLLHUP;
    if (on_writable && (happened & (EPOLLOUT | kEnded)) != 0) {
      // A callback that asks again leaves the set as it is.
      std::exchange(on_writable, nullptr)();
      update();
    }
    if (!paused && (happened & (EPOLLIN | kEnded)) != 0) on_readable();
  }

  void remove() {
    epoll_ctl(owner.epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
    events = 0;
    owner.watches_[static_cast<size_t>(fd)] = nullptr;
    paused = true;
    on_writable = nullptr;
  }

  Descriptors& owner;
  int fd;
  uint32_t serial;  // tells it from an earlier watch on the same number
  uint32_t mode;
  std::function<void()> on_readable;
  std::function<void()> on_writable;
  uint32_t events = 0;  // as the kernel has them
  bool paused = false;
};

Descriptors::Descriptors() : epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  if (!epoll_) throw_errno("cannot create an epoll set");
}

std::shared_ptr<Watch::State> Descriptors::add(int fd, std::function<void()> on_readable,
                                               Watch::Trigger trigger) {
  auto watch = std::make_shared<Watch::State>(*this, fd, std::move(on_readable), trigger);
  if (!watch->tell_kernel(EPOLL_CTL_ADD)) throw_errno("cannot watch a descriptor");
  const auto index = static_cast<size_t>(fd);
  if (index >= watches_.size()) watches_.resize(index + 1);
  UMA_ASSERT(watches_[index] == nullptr);
  watches_[index] = watch.get();
  return watch;
}

bool Descriptors::collect(bool block) {
  if (next_ready_ < ready_count_) return true;
  const int count = epoll_wait(epoll_.get(), ready_.data(), kMostReady, block ? -1 : 0);
  if (count < 0 && errno != EINTR) throw_errno("cannot wait for events");
  next_ready_ = 0;
  ready_count_ = count < 0 ? 0 : static_cast<size_t>(count);
  return ready_count_ != 0;
}

Watch::State* Descriptors::find(const epoll_event& event) const {
  Watch::State* watch = watches_[static_cast<uint32_t>(event.data.u64)];
  return watch != nullptr && watch->serial == event.data.u64 >> 32 ? watch : nullptr;
}

void Descriptors::dispatch() {
  while (next_ready_ < ready_count_) {
    const epoll_event& event = ready_[next_ready_++];
    if (Watch::State* watch = find(event)) watch->handle(event.events);
  }
}

Watch::~Watch() { state_->remove(); }

void Watch::set_paused(bool paused) {
  state_->paused = paused;
  state_->update();
}

void Watch::when_writable(std::function<void()> on_writable) {
  state_->on_writable = std::move(on_writable);
  state_->update();
}

}  // namespace uma
