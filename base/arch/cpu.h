// Small things that each kind of CPU does in its own way.
#pragma once

#include <elf.h>

#include <atomic>
#include <cstdint>

namespace uma::arch {

// Starts to take the cache line from other cores. Any address will do.
inline void prefetch_to_write(const void* address) { asm("prefetchw (%0)" : : "r"(address)); }

// Keeps earlier plain loads before later accesses, and earlier stores before later stores, as other
// cores see them. x86 does that by itself.
inline void keep_order() { std::atomic_signal_fence(std::memory_order_acq_rel); }

// The widest word that one aligned access moves whole. Every x86 CPU with AVX promises 16 bytes.
using WidestWord = char __attribute__((vector_size(16)));

// Whether code that Highway compiled for its wide target can run.
inline bool has_wide_vectors() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
         __builtin_cpu_supports("fma");
}

// Whether a relocation fills a slot with the address of an imported function.
constexpr bool is_import_slot(uint64_t type) {
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
}

}  // namespace uma::arch
