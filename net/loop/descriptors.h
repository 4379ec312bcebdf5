// The descriptors that a loop waits on, in one epoll set.
//
// A descriptor stays in the set between events, so an event costs no system call but the wait,
// which all that are ready share.
#pragma once

#include <sys/epoll.h>

#include <array>
#include <vector>

#include "base/fd.h"
#include "net/loop/loop.h"

namespace uma {

class Descriptors {
 public:
  Descriptors();

  std::shared_ptr<Watch::State> add(int fd, std::function<void()> on_readable,
                                    Watch::Trigger trigger);

  // Says whether any is ready. A signal may end a blocking call with none.
  bool collect(bool block);
  // Calls back for those. What an exception leaves undone is the next collect()'s answer.
  void dispatch();

 private:
  friend class Watch;
  friend struct Watch::State;

  static constexpr int kMostReady = 128;

  // The watch that an event is for, unless that has gone since.
  Watch::State* find(const epoll_event& event) const;

  Fd epoll_;
  std::vector<Watch::State*> watches_;  // by descriptor
  uint32_t last_serial_ = 0;
  std::array<epoll_event, kMostReady> ready_{};
  size_t ready_count_ = 0;
  size_t next_ready_ = 0;
};

}  // namespace uma
