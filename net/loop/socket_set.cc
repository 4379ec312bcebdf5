#include "net/loop/socket_set.h"

#include <sys/epoll.h>

#include <array>
#include <utility>

#include "base/failure.h"

namespace uma {

static_assert(EPOLLIN == POLLIN && EPOLLOUT == POLLOUT && EPOLLERR == POLLERR &&
              EPOLLHUP == POLLHUP);

struct SocketSet::Member final : Watch::State {
  Member(int its_set, int descriptor) : State(descriptor), set(its_set) {
    if (!tell_kernel(EPOLL_CTL_ADD)) throw_errno("cannot watch a descriptor");
  }

  // It stays in the set until it is removed, so that only adding it can fail. A hang-up is reported
  // whatever is asked for, so one that wants nothing is reported only once.
  bool tell_kernel(int change) {
    if (std::exchange(events, wanted()) == wanted()) return true;
    epoll_event event{events == 0 ? uint32_t{EPOLLONESHOT} : static_cast<uint32_t>(events), {this}};
    return epoll_ctl(set, change, fd, &event) == 0;
  }
  void update() override { UMA_ASSERT(tell_kernel(EPOLL_CTL_MOD)); }
  void remove() override {
    epoll_ctl(set, EPOLL_CTL_DEL, fd, nullptr);
    events = 0;
  }

  const int set;
  short events = 0;  // as the kernel has them
};

SocketSet::SocketSet() : epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  if (!epoll_) throw_errno("cannot make an event loop");
}

std::shared_ptr<Watch::State> SocketSet::add(int fd) {
  return std::make_shared<Member>(epoll_.get(), fd);
}

void SocketSet::collect() {
  std::array<epoll_event, 256> events;
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  if (count < 0 && errno != EINTR) throw_errno("cannot ask for events");
  for (int i = 0; i < count; ++i) {
    ready_.emplace_back(static_cast<Member*>(events[i].data.ptr)->shared_from_this(),
                        int(events[i].events));
  }
}

void SocketSet::call_back() {
  while (!ready_.empty()) {
    const auto [member, happened] = std::move(ready_.front());
    ready_.pop_front();
    member->call_back(happened);
    // A callback that has asked to write again leaves the set as it is.
    member->update();
  }
}

}  // namespace uma
