// Tells the runtime where the host's copies of __managed__ variables are.
#pragma once

#ifndef __CUDA_ARCH__
extern "C" {
void __umaRegisterManaged(void* begin, void* end);

// The linker defines these in a program or library that has __managed__ variables.
extern char __start_uma_managed[] __attribute__((weak, visibility("hidden")));
extern char __stop_uma_managed[] __attribute__((weak, visibility("hidden")));
__attribute__((weak, visibility("hidden"))) bool __uma_managed_is_announced;

// It runs before the constructors in which Clang registers each variable.
__attribute__((constructor(101))) static void __uma_announce_managed() {
  if (!__start_uma_managed || __uma_managed_is_announced) return;
  __uma_managed_is_announced = true;
  __umaRegisterManaged(__start_uma_managed, __stop_uma_managed);
}
}
#endif
