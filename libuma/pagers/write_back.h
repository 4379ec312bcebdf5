// Turns the bytes of a block that have changed into stores, and packs them into packets.
#pragma once

#include <array>

#include "libuma/port/queue.h"

namespace uma::lib {

// For one thread at a time. Safe in a signal handler.
class WriteBack {
 public:
  // Any queue may have stored what the cache holds, so a failure goes to all that were at work.
  explicit WriteBack(Port& port) : queue_(port, {program::kEveryQueue, port.home().device()}) {}

  // Stores each byte of `now` that differs from `before`, and no other. `bytes` is whole pages.
  void add(FabricAddress home, GrantKey key, const std::byte* now, const std::byte* before,
           size_t bytes);
  // Posts what has been added, so a failure is the next quiet's to return.
  void flush();

  // For one allocation that may be gone. While this is on, packets are waited for instead, the
  // first that fails is the last, and it is no failure if the memory has been freed.
  void expect_freed(bool on) { way_ = on ? Way::kCall : Way::kPost; }

  // A failure that no quiet will return, with this thread's last sentence. The first stays until a
  // queue has been told.
  void note_failure(uma_status status);
  // Any thread may ask this one.
  bool has_news_for(const Queue& queue) const {
    return queue.write_back_failures_seen != failures_;
  }
  uma_status failure_for(Queue& queue);

 private:
  enum class Way { kPost, kCall, kDiscard };

  void append(const Operation& operation, Parts carried);
  void store(FabricAddress address, GrantKey key, const std::byte* data, size_t bytes);

  Queue queue_;
  Way way_ = Way::kPost;
  std::atomic<uint32_t> failures_{0};
  uma_status failure_ = UMA_OK;
  TimePoint failed_at_;
  bool is_untold_ = false;
  std::array<char, 256> sentence_{};
  PortId destination_{};
  size_t used_ = 0;
  std::array<std::byte, sizeof(Operation) + kMaxPayloadBytes> packet_;
};

}  // namespace uma::lib
