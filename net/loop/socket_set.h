// The descriptors that a loop watches, as one descriptor that is readable when any of them is
// ready.
//
// A busy loop asks it directly, in one system call however many there are. A loop that sleeps
// hands Asio that one descriptor.
#pragma once

#include <deque>
#include <memory>

#include "base/fd.h"
#include "net/loop/platform.h"

namespace uma {

class SocketSet {
 public:
  SocketSet();

  int fd() const { return epoll_.get(); }
  // Throws a Failure if there is no room for it.
  std::shared_ptr<Watch::State> add(int fd);

  // Notes what is ready now, without waiting.
  void collect();
  bool has_ready() const { return !ready_.empty(); }
  // What an exception leaves is done by the next call.
  void call_back();

 private:
  struct Member;

  Fd epoll_;
  std::deque<std::pair<std::shared_ptr<Watch::State>, int>> ready_;  // with what has happened
};

}  // namespace uma
