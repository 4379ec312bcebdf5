// longjmp and its kin, which may leave libuma's frames, and the calls that switch stack and mask.
#include "libuma/support/jumps.h"

#include <ucontext.h>

#include "libuma/support/next.h"
#include "libuma/support/scoped.h"
#include "libuma/trap/masks.h"

namespace uma::lib {
namespace {

// The context is changed in place: libc still reads it after it has left the stack that has a copy.
void hide_signals_of(const ucontext_t* context) {
  if (!hiding_signals()) return;
  sigset_t mask = context->uc_sigmask;
  hidden_signals() = HiddenSignals::take_from(mask);
  if (hidden_signals().any()) const_cast<ucontext_t*>(context)->uc_sigmask = mask;
}

[[gnu::noinline]] int swap_and_restore(int (*swap)(ucontext_t*, const ucontext_t*),
                                       ucontext_t* saved, const ucontext_t* context) {
  const Scoped<const OnJump*> chain(OnJump::innermost, nullptr);
  const HiddenSignals hidden = hidden_signals();
  hide_signals_of(context);
  const int result = swap(saved, context);
  hidden_signals() = hidden;
  return result;
}

}  // namespace

// In glibc they are one function, which restores the mask if that was saved.
UMA_WRAPPER(void, siglongjmp, __jmp_buf_tag* target, int value) {
  follow({UMA_NEXT(siglongjmp), target, value});
}
UMA_ALIAS(longjmp, siglongjmp);
UMA_ALIAS(_longjmp, siglongjmp);

UMA_WRAPPER(void, __longjmp_chk, __jmp_buf_tag* target, int value) {
  follow({UMA_NEXT(__longjmp_chk), target, value});
}

UMA_WRAPPER(int, setcontext, const ucontext_t* context) {
  hide_signals_of(context);
  OnJump::innermost = nullptr;
  return UMA_NEXT(setcontext)(context);
}

// Mostly a tail call, so that the saved context can be resumed twice.
UMA_WRAPPER(int, swapcontext, ucontext_t* saved, const ucontext_t* context) {
  if (OnJump::innermost != nullptr || hidden_signals().any())
    return swap_and_restore(UMA_NEXT(swapcontext), saved, context);
  hide_signals_of(context);
  return UMA_NEXT(swapcontext)(saved, context);
}

}  // namespace uma::lib
