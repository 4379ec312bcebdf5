// The least that can carry a message between two processes: a shared slot, or a loopback socket.
#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <array>

#include "base/failure.h"
#include "base/fd.h"
#include "base/futex.h"

namespace uma::bench {

// About as long as a fabric's smallest frame.
struct Message {
  uint64_t value = 0;
  std::byte padding[48]{};
};

inline std::array<Fd, 2> make_tcp_pair() {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* name = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const Fd listener(socket(AF_INET, SOCK_STREAM, 0));
  std::array<Fd, 2> ends = {Fd(socket(AF_INET, SOCK_STREAM, 0))};
  if (bind(listener.get(), name, size) != 0 || listen(listener.get(), 1) != 0 ||
      getsockname(listener.get(), name, &size) != 0 || connect(ends[0].get(), name, size) != 0) {
    throw_errno("cannot connect on loopback");
  }
  ends[1] = Fd(accept(listener.get(), nullptr, nullptr));
  const int on = 1;
  for (const Fd& end : ends) setsockopt(end.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return ends;
}

inline void send_all(const Fd& socket, Bytes bytes) {
  if (send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) != std::ssize(bytes)) {
    throw_errno("cannot send");
  }
}

// At least one byte.
inline size_t receive_some(const Fd& socket, MutableBytes bytes, bool poll = false) {
  for (;; sched_yield()) {
    const ssize_t count = recv(socket.get(), bytes.data(), bytes.size(), poll ? MSG_DONTWAIT : 0);
    if (count > 0) return count;
    if (count == 0 || errno != EAGAIN) throw Failure(UMA_ERROR_SYSTEM, "a connection was lost");
  }
}

inline void receive_all(const Fd& socket, MutableBytes bytes, bool poll = false) {
  while (!bytes.empty()) bytes = bytes.subspan(receive_some(socket, bytes, poll));
}

// Made before the fork, and holds one message at a time in each direction. It lasts until exit.
class Carrier {
 public:
  // The program's side of a carrier is kNear.
  enum End { kNear, kFar };

  Carrier(bool tcp, bool poll) : poll_(poll) {
    if (tcp) {
      sockets_ = make_tcp_pair();
      return;
    }
    void* memory =
        mmap(nullptr, 2 * sizeof(Slot), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw_errno("cannot map shared memory");
    slots_ = static_cast<Slot*>(memory);
  }

  void send(End from, const Message& message) {
    if (slots_ == nullptr) return send_all(sockets_[from], bytes_of(message));
    Slot& slot = slots_[1 - from];
    slot.message = message;
    if (slot.state.exchange(kFull) == kAwaited) futex_wake(slot.state);
  }

  Message receive(End at) {
    Message message;
    if (slots_ == nullptr) {
      receive_all(sockets_[at], writable_bytes_of(message), poll_);
      return message;
    }
    Slot& slot = slots_[at];
    for (uint32_t state = slot.state; state != kFull; state = slot.state) {
      if (poll_) {
        sched_yield();
      } else if (slot.state.compare_exchange_strong(state, kAwaited)) {
        futex_wait(slot.state, kAwaited, 1h);
      }
    }
    slot.state.store(kEmpty, std::memory_order_relaxed);
    return slot.message;
  }

 private:
  enum State : uint32_t { kEmpty, kAwaited, kFull };
  struct alignas(kCacheLineBytes) Slot {
    std::atomic<uint32_t> state;
    Message message;
  };

  bool poll_;
  Slot* slots_ = nullptr;
  std::array<Fd, 2> sockets_;
};

}  // namespace uma::bench
