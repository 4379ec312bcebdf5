// Turns the bytes of a block that have changed into stores, and packs them into packets.
#pragma once

#include <array>

#include "libuma/src/port/port.h"

namespace uma::lib {

// For one thread at a time. Safe in a signal handler.
class WriteBack {
 public:
  explicit WriteBack(Port& port) : port_(port) {}

  // Stores each byte of `now` that differs from `before`, and no other. `bytes` is whole pages.
  void add(FabricAddress home, GrantKey key, const std::byte* now, const std::byte* before,
           size_t bytes);
  // Posts what has been added, so a failure is the next quiet's to return.
  void flush();

  // For one allocation that may be gone. While this is on, packets are waited for instead, the
  // first that fails is the last, and it is no failure if the memory has been freed.
  void expect_freed(bool on) { way_ = on ? Way::kCall : Way::kPost; }

  // A failure that no quiet will return. It is given once. The first stays, with this thread's
  // last sentence.
  void note_failure(uma_status status);
  bool has_failed() const { return failure_.load() != UMA_OK; }
  uma_status take_failure();

 private:
  enum class Way { kPost, kCall, kDiscard };

  void append(const Operation& operation, Parts carried);
  void store(FabricAddress address, GrantKey key, const std::byte* data, size_t bytes);

  Port& port_;
  Way way_ = Way::kPost;
  std::atomic<uma_status> failure_{UMA_OK};
  std::array<char, 256> sentence_{};
  PortId destination_{};
  size_t used_ = 0;
  std::array<std::byte, sizeof(Operation) + kMaxPayloadBytes> packet_;
};

}  // namespace uma::lib
