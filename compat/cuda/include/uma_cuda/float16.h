// A 16-bit floating-point type, its pair and their functions. cuda_fp16.h and cuda_bf16.h each
// include this, with these macros:
//
//   UMA_ONE, UMA_TWO, UMA_ONE_RAW, UMA_TWO_RAW   the types
//   UMA_NAME(before, after)                      a function's name, around `half` or `bfloat16`
//   UMA_FORMAT, UMA_PTX                          the SmallFloat, and the type's name in PTX
//   UMA_HAS_CONVERSIONS, UMA_HAS_OPERATORS, UMA_HAS_PAIR_OPERATORS

// clang-format off
#include "float16_types.h"
#include "float16_conversions.h"
#include "float16_arithmetic.h"
#if defined(__CUDA__) && defined(__clang__)
#include "float16_device.h"
#endif
// clang-format on

#undef UMA_ONE
#undef UMA_TWO
#undef UMA_ONE_RAW
#undef UMA_TWO_RAW
#undef UMA_NAME
#undef UMA_FORMAT
#undef UMA_PTX
#undef UMA_HAS_CONVERSIONS
#undef UMA_HAS_OPERATORS
#undef UMA_HAS_PAIR_OPERATORS
#undef UMA_BITS
#undef UMA_FROM_BITS
#undef UMA_TO_FLOAT
#undef UMA_FROM_FLOAT
