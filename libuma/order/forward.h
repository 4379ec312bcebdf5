// How libuma_order passes a call on to the library that defines it.
//
// Every argument of these calls is an integer or a pointer, so one signature forwards them all.
#pragma once

#include <uma/status.h>

#define UMA_PARAMETERS                                                                            \
  long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l, \
      long m
#define UMA_ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m

// The assembler name keeps a wrapper clear of the library's declaration.
#define UMA_DEFINE(result, name, ...)                      \
  UMA_API result order_##name(__VA_ARGS__) __asm__(#name); \
  result order_##name(__VA_ARGS__)

namespace uma::order {

using Function = long (*)(UMA_PARAMETERS);

// The definition that the code at `caller` would have had. It aborts if there is none.
Function find_next(const char* name, const void* caller);

}  // namespace uma::order
