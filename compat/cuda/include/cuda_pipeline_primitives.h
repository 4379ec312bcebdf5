// Copies from global to shared memory that a thread starts, and later waits for in batches.
#pragma once

#include "cuda_awbarrier_primitives.h"

#if defined(__CUDA__) && defined(__clang__)
#pragma clang attribute push(__attribute__((nodebug)), apply_to = hasType(functionType))

// `bytes` is 4, 8 or 16, and so is the alignment. The last `zeros` bytes are not read.
UMA_CUDA_DEVICE void __pipeline_memcpy_async(void* shared, const void* global, size_t bytes,
                                             size_t zeros = 0) {
#define UMA_CUDA_COPY(size)                                      \
  case size:                                                     \
    asm volatile("cp.async.ca.shared.global [%0], [%1], " #size  \
                 ", %2;" ::"r"(__nvvm_get_smem_pointer(shared)), \
                 "l"(global), "r"(unsigned(bytes - zeros))       \
                 : "memory");                                    \
    break;
  switch (bytes) {
    // NOLINTNEXTLINE(bugprone-branch-clone): it does not compare assembly
    UMA_CUDA_COPY(4)
    UMA_CUDA_COPY(8)
    UMA_CUDA_COPY(16)
    default:
      __assert_fail("the size is 4, 8 or 16", __FILE__, __LINE__, __func__);
  }
#undef UMA_CUDA_COPY
}

UMA_CUDA_DEVICE void __pipeline_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// The instruction takes a constant. Waiting for more batches than were asked for is allowed.
UMA_CUDA_DEVICE void __pipeline_wait_prior(size_t batches) {
#define UMA_CUDA_WAIT(count)                                      \
  case count:                                                     \
    asm volatile("cp.async.wait_group " #count ";" ::: "memory"); \
    break;
  switch (batches) {
    // NOLINTNEXTLINE(bugprone-branch-clone): it does not compare assembly
    UMA_CUDA_WAIT(0)
    UMA_CUDA_WAIT(1)
    UMA_CUDA_WAIT(2)
    UMA_CUDA_WAIT(3)
    UMA_CUDA_WAIT(4)
    UMA_CUDA_WAIT(5)
    UMA_CUDA_WAIT(6)
    UMA_CUDA_WAIT(7)
    default:
      asm volatile("cp.async.wait_group 8;" ::: "memory");
  }
#undef UMA_CUDA_WAIT
}

UMA_CUDA_DEVICE void __pipeline_arrive_on(__mbarrier_t* barrier) {
  asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(__nvvm_get_smem_pointer(barrier))
               : "memory");
}

#pragma clang attribute pop
#endif
