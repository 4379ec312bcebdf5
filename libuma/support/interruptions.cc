#include "libuma/support/interruptions.h"

#include <cerrno>
#include <utility>

#include "libuma/support/function_ref.h"
#include "libuma/support/next.h"
#include "libuma/support/on_unwind.h"
#include "libuma/support/scoped.h"

namespace uma::lib {
namespace {

// At depth 0.
void attend() {
  const int saved_errno = errno;
  calls.needs_attention = false;
  calls.is_abandoning = false;
  const Jump jump = std::exchange(calls.jump, {});
  if (const auto deliver = deliver_held_signals.load(std::memory_order_relaxed)) deliver();
  errno = saved_errno;
  if (jump.target != nullptr) follow(jump);
}

struct Landing {
  sigjmp_buf start;
  unsigned depth;
};

// The signal mask stays the handler's until its jump goes on.
[[noreturn]] void land(void* argument, const Jump& jump) {
  auto& landing = *static_cast<Landing*>(argument);
  calls.depth = landing.depth;
  calls.jump = jump;
  calls.needs_attention = true;
  UMA_NEXT_AS(void (*)(__jmp_buf_tag*, int), siglongjmp)(landing.start, 1);
  __builtin_unreachable();
}

// Runs `body` as if outside libuma. A jump out of it is put aside, and this returns.
[[gnu::noinline]] void run_outside(FunctionRef<void> body) {
  Landing landing{.depth = calls.depth};
  const OnJump on_jump(land, &landing, __builtin_frame_address(0));
  const Scoped<unsigned> restore(calls.depth, calls.depth);
  const Scoped<const char*> restore_name(calls.name, calls.name);
  if (sigsetjmp(landing.start, 0) != 0) return;
  calls.depth = 0;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  body();
}

bool is_open() { return calls.depth != 0 && calls.depth < Calls::kClosed && !calls.is_abandoning; }

void abandon_call() { calls.is_abandoning = calls.needs_attention = true; }

}  // namespace

void SignalsDeferred::attend_on_entry() {
  while (calls.depth == 1 && calls.needs_attention) {
    calls.depth = 0;
    attend();
    calls.depth = 1;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
}

void SignalsDeferred::attend_on_exit() {
  if (calls.depth == 0) attend();
}

void run_due_handlers() {
  if (!calls.needs_attention || !is_open() || calls.jump.target != nullptr) return;
  OnUnwind abandon(abandon_call);  // a handler may call pthread_exit
  run_outside([] { attend(); });
  abandon.dismiss();
}

void safe_point() {
  if (!is_open()) return;
  OnUnwind abandon(abandon_call);
  run_due_handlers();
  if (calls.jump.target != nullptr) throw Jumping{};
  pthread_testcancel();
  abandon.dismiss();
}

// The handler may also mend the page, and return. If none can run here, the copy itself faults.
void fault_at_safe_point(const void* byte, bool writing) {
  if (!is_open()) return;
  OnUnwind abandon(abandon_call);
  if (calls.jump.target == nullptr) {
    run_outside([&] {
      attend();
      auto* place = static_cast<volatile char*>(const_cast<void*>(byte));
      const char value = *place;
      if (writing) *place = value;
    });
  }
  if (calls.jump.target != nullptr) throw Jumping{};
  abandon.dismiss();
}

}  // namespace uma::lib
