// Lets libuma's frames hear of a longjmp that leaves them. Safe in a signal handler.
#pragma once

#include <atomic>
#include <csetjmp>
#include <cstdint>

namespace uma::lib {

// One call of longjmp or its kin.
struct Jump {
  void (*function)(__jmp_buf_tag*, int) = nullptr;  // libc's
  __jmp_buf_tag* target = nullptr;
  int value = 0;
};

// Tells the OnJumps that it passes, innermost first, and then jumps.
[[noreturn]] void follow(Jump jump);

// A local variable that calls `react` if a jump leaves its function, whose frame is `frame`.
class OnJump {
 public:
  using React = void (*)(void* argument, const Jump& jump);

  OnJump(React react, void* argument, const void* frame)
      : react_(react), argument_(argument), frame_(frame), outer_(innermost) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    innermost = this;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  OnJump(const OnJump&) = delete;
  OnJump& operator=(const OnJump&) = delete;
  ~OnJump() {
    innermost = outer_;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  // Those of one stack make a chain, which whoever switches stacks must put aside.
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local const OnJump* innermost =
      nullptr;

 private:
  friend void follow(Jump jump);

  React react_;
  void* argument_;
  const void* frame_;
  const OnJump* outer_;
};

}  // namespace uma::lib
