// Scratch for a wrapper of libc's, which the program's handlers may jump out of at any time.
#pragma once

#include <optional>

#include "libuma/support/interruptions.h"
#include "libuma/support/scratch.h"

namespace uma::lib {

// It must be a local variable.
class CallScratch {
 public:
  [[gnu::always_inline]] explicit CallScratch(size_t bytes)
      : on_jump_(release, this, __builtin_frame_address(0)) {
    const SignalsDeferred deferred;
    scratch_.emplace(bytes);
  }
  // NOLINTNEXTLINE(bugprone-exception-escape): a handler may end the thread here.
  ~CallScratch() noexcept(false) {
    const SignalsDeferred deferred;
    scratch_.reset();
  }

  // Null, with errno set, if there is no memory.
  char* data() const { return scratch_->data(); }

 private:
  static void release(void* self, const Jump& /*jump*/) {
    static_cast<CallScratch*>(self)->scratch_.reset();
  }

  std::optional<Scratch> scratch_;
  OnJump on_jump_;
};

}  // namespace uma::lib
