// The part of the C and C++ libraries that device code may call.
#pragma once

extern "C" {
// The PTX engine defines these. Clang turns printf into vprintf.
__device__ int printf(const char* format, ...);
__device__ int vprintf(const char* format, const char* arguments);
__device__ void* malloc(size_t bytes) __attribute__((nothrow, malloc));
__device__ void free(void* memory) __attribute__((nothrow));
__device__ void __assertfail(const char* message, const char* file, unsigned line,
                             const char* function, size_t character_bytes);

UMA_CUDA_DEVICE __attribute__((noreturn)) void __assert_fail(const char* message, const char* file,
                                                             unsigned line, const char* function) {
  __assertfail(message, file, line, function, sizeof(char));
  __builtin_trap();
}

#ifdef __CUDA_ARCH__
// The tables of abstract classes name it.
__device__ inline void __cxa_pure_virtual() { __builtin_trap(); }
#endif
}

// These take in the device's overloads, which were not declared when the library named the host's.
namespace std {
using ::clock;
using ::free;
using ::malloc;
using ::memcpy;
using ::memset;
using ::printf;
}  // namespace std

UMA_CUDA_DEVICE void __nanosleep(unsigned nanoseconds) {
  asm volatile("nanosleep.u32 %0;" ::"r"(nanoseconds));
}
