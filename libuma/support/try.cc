// uma_try. The fault handler holds nothing when it reports, so it can simply be jumped out of.
#include "libuma/support/try.h"

#include <uma/recovery.h>

#include <cfenv>
#include <csetjmp>

#include "libuma/support/interruptions.h"

namespace uma::lib {
namespace {

struct Attempt;
[[gnu::tls_model("initial-exec")]] constinit thread_local Attempt* innermost = nullptr;

// Its destructor also runs when the body throws.
struct Attempt {
  Attempt() : outer(innermost) { fegetenv(&rounding); }
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt() { innermost = outer; }

  // For a jump of the program's out of the body.
  static void forget(void* attempt, const Jump& /*jump*/) {
    innermost = static_cast<Attempt*>(attempt)->outer;
  }

  Attempt* const outer;
  const unsigned depth = calls.depth;
  fenv_t rounding;  // a signal handler starts with the defaults, and a jump would keep them
  sigjmp_buf start;
  volatile uma_status status = UMA_OK;
};

}  // namespace

bool is_in_try() { return innermost != nullptr; }

void leave_try(uma_status status) {
  if (innermost == nullptr) return;
  innermost->status = status;
  siglongjmp(innermost->start, 1);
}

[[gnu::noinline]] uma_status try_access(void (*body)(void*), void* argument) {
  Attempt attempt;
  const OnJump on_jump(Attempt::forget, &attempt, __builtin_frame_address(0));
  if (sigsetjmp(attempt.start, 1) == 0) {
    innermost = &attempt;
    body(argument);
  } else {
    calls.depth = attempt.depth;
    fesetenv(&attempt.rounding);
  }
  innermost = attempt.outer;
  return attempt.status;
}

}  // namespace uma::lib

uma_status uma_try(void (*body)(void*), void* argument) {
  if (body == nullptr) return uma::lib::fail(UMA_ERROR_INVALID_ARGUMENT, "uma_try: body is null");
  return uma::lib::try_access(body, argument);
}
