// Compiling a loop a second time, for the CPUs that arch::has_wide_vectors() accepts.
#pragma once

#include "base/arch/cpu.h"

// All that such a function calls is inlined, so that it is compiled in the same way.
#define UMA_WIDE_CODE [[gnu::target("avx2,bmi2,fma"), gnu::flatten]]

// Before a short loop in which no iteration reads what another writes.
#ifdef __clang__
#define UMA_INDEPENDENT_ITERATIONS
#else
#define UMA_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep") _Pragma("GCC unroll 8")
#endif

namespace uma::arch {

template <auto kFunction>
struct Widened;
template <class Result, class... Arguments, Result (*kFunction)(Arguments...)>
struct Widened<kFunction> {
  UMA_WIDE_CODE static Result call(Arguments... arguments) { return kFunction(arguments...); }
};

// The version of the function that suits this CPU.
template <auto kFunction>
auto widest() {
  return has_wide_vectors() ? &Widened<kFunction>::call : kFunction;
}

}  // namespace uma::arch
