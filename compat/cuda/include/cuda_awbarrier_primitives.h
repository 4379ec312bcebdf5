// A barrier in shared memory, at which arriving and waiting are separate steps.
#pragma once

#include <stdint.h>

typedef uint64_t __mbarrier_t;
typedef uint64_t __mbarrier_token_t;

#if defined(__CUDA__) && defined(__clang__)
#pragma clang attribute push(__attribute__((nodebug)), apply_to = hasType(functionType))

static inline __host__ __device__ uint32_t __mbarrier_maximum_count() { return (1U << 20) - 1; }

UMA_CUDA_DEVICE void __mbarrier_init(__mbarrier_t* barrier, uint32_t count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(__nvvm_get_smem_pointer(barrier)),
               "r"(count)
               : "memory");
}

UMA_CUDA_DEVICE void __mbarrier_inval(__mbarrier_t* barrier) {
  asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(__nvvm_get_smem_pointer(barrier))
               : "memory");
}

UMA_CUDA_DEVICE uint32_t __mbarrier_token_pending_count(__mbarrier_token_t token) {
  uint32_t count;
  asm("mbarrier.pending_count.b64 %0, %1;" : "=r"(count) : "l"(token));
  return count;
}

#define UMA_CUDA_ARRIVE(name, operation)                           \
  UMA_CUDA_DEVICE __mbarrier_token_t name(__mbarrier_t* barrier) { \
    __mbarrier_token_t token;                                      \
    asm volatile("mbarrier." operation ".shared.b64 %0, [%1];"     \
                 : "=l"(token)                                     \
                 : "r"(__nvvm_get_smem_pointer(barrier))           \
                 : "memory");                                      \
    return token;                                                  \
  }
UMA_CUDA_ARRIVE(__mbarrier_arrive, "arrive")
UMA_CUDA_ARRIVE(__mbarrier_arrive_and_drop, "arrive_drop")
#undef UMA_CUDA_ARRIVE

#define UMA_CUDA_TEST(signature, operation, operands, ...)                              \
  UMA_CUDA_DEVICE bool signature {                                                      \
    unsigned is_over;                                                                   \
    asm volatile("{ .reg .pred p; mbarrier." operation ".shared.b64 p, [%1], " operands \
                 "; selp.u32 %0, 1, 0, p; }"                                            \
                 : "=r"(is_over)                                                        \
                 : "r"(__nvvm_get_smem_pointer(barrier)), __VA_ARGS__                   \
                 : "memory");                                                           \
    return is_over;                                                                     \
  }
UMA_CUDA_TEST(__mbarrier_test_wait(__mbarrier_t* barrier, __mbarrier_token_t token), "test_wait",
              "%2", "l"(token))
UMA_CUDA_TEST(__mbarrier_test_wait_parity(__mbarrier_t* barrier, bool parity), "test_wait.parity",
              "%2", "r"(int(parity)))
UMA_CUDA_TEST(__mbarrier_try_wait(__mbarrier_t* barrier, __mbarrier_token_t token,
                                  uint32_t nanoseconds),
              "try_wait", "%2, %3", "l"(token), "r"(nanoseconds))
UMA_CUDA_TEST(__mbarrier_try_wait_parity(__mbarrier_t* barrier, bool parity, uint32_t nanoseconds),
              "try_wait.parity", "%2, %3", "r"(int(parity)), "r"(nanoseconds))
#undef UMA_CUDA_TEST

#pragma clang attribute pop
#endif
