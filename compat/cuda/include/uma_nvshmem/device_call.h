// What each of NVSHMEM's routines in a kernel knows: its threads, its PE, and how to fail.
#pragma once

#include <stdio.h>
#include <uma_nvshmem/state.h>

// The runtime puts every module's copy of this at libnvshmem's own, so no device link is needed.
extern "C" {
#ifdef __CUDA_ARCH__
// NOLINTNEXTLINE(misc-definitions-in-headers): the definition is weak.
__attribute__((weak)) __device__ uma_nvshmem::State uma_nvshmem_state_1;
#else
extern __device__ uma_nvshmem::State uma_nvshmem_state_1;
#endif
}

// Elements and operations are constants at each call, so once this is inlined one branch is left.
#define UMA_NVSHMEM_INLINE static __device__ __forceinline__

namespace uma_nvshmem {

UMA_NVSHMEM_INLINE State& state() { return uma_nvshmem_state_1; }

// Has the host end the job. A trap would leave other PEs' kernels waiting for this one.
[[noreturn]] static inline __device__ __attribute__((noinline, cold)) void complain(
    const char* routine, Complaint::Kind kind, int64_t value) {
  Complaint& complaint = state().complaint;
  if (state().size == 0) {
    printf("uma: %s: a kernel calls it outside nvshmem_init and nvshmem_finalize\n", routine);
    __builtin_trap();
  }
  if (atomicExch(&complaint.is_claimed, 1u) == 0) {
    complaint.routine = routine;
    complaint.value = value;
    complaint.block[0] = blockIdx.x, complaint.block[1] = blockIdx.y,
    complaint.block[2] = blockIdx.z;
    complaint.thread[0] = threadIdx.x, complaint.thread[1] = threadIdx.y,
    complaint.thread[2] = threadIdx.z;
    asm volatile("st.release.sys.u32 [%0], %1;" ::"l"(&complaint.kind), "r"(uint32_t(kind))
                 : "memory");
  }
  for (;;) asm volatile("nanosleep.u32 1000000;" ::: "memory");
}

// The threads that make a call together.
enum Group { kThread, kWarp, kBlock };

struct Call {
  const char* name;
  unsigned element;
  Group group;

  __device__ __forceinline__ unsigned width() const { return element & 0xff; }
  __device__ __forceinline__ unsigned kind() const { return element & ~0xffu; }

  __device__ __forceinline__ unsigned rank() const {
    return group == kThread ? 0 : group == kWarp ? in_block() % 32 : in_block();
  }
  // A block's last warp may be short.
  __device__ __forceinline__ unsigned threads() const {
    if (group == kThread) return 1;
    const unsigned all = blockDim.x * blockDim.y * blockDim.z;
    const unsigned rest = all - (in_block() & ~31u);
    return group == kBlock ? all : rest < 32 ? rest : 32;
  }
  __device__ __forceinline__ void sync() const {
    if (group == kWarp) __syncwarp(~0u >> (32 - threads()));
    if (group == kBlock) __syncthreads();
    asm volatile("" ::: "memory");
  }

  // Where these symmetric bytes are on a PE of the world. On this PE any memory will do: NVSHMEM's
  // address arithmetic allows that, and programs rely on it.
  __device__ __forceinline__ char* on(int pe, const void* address, size_t bytes) const {
    const State& job = state();
    if (static_cast<unsigned>(pe) >= static_cast<unsigned>(job.size))
      complain(name, Complaint::kNoPe, pe);
    const size_t offset = job.offset_of(address);
    if (offset >= job.heap_bytes && pe == job.own)
      return static_cast<char*>(const_cast<void*>(address));
    if (offset >= job.heap_bytes || bytes > job.heap_bytes - offset) {
      complain(name, Complaint::kNotSymmetric, reinterpret_cast<intptr_t>(address));
    }
    return job.heaps[pe] + offset;
  }
  __device__ __forceinline__ char* word_on(int pe, const void* address, unsigned bytes) const {
    if (reinterpret_cast<uintptr_t>(address) % bytes != 0) {
      complain(name, Complaint::kMisaligned, reinterpret_cast<intptr_t>(address));
    }
    return on(pe, address, bytes);
  }
  // It saturates, so that on() refuses a count that is too large.
  __device__ __forceinline__ size_t bytes_in(size_t count) const {
    return count > SIZE_MAX / width() ? SIZE_MAX : count * width();
  }
  __device__ __forceinline__ Team team(nvshmem_team_t handle) const {
    const Team* found = state().find(handle);
    if (found == nullptr) complain(name, Complaint::kNoTeam, handle);
    return *found;
  }

 private:
  static __device__ __forceinline__ unsigned in_block() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  }
};

UMA_NVSHMEM_INLINE int team_rank(Call, nvshmem_team_t handle) {
  if (handle == NVSHMEM_TEAM_WORLD) return state().own;
  const Team* team = state().find(handle);
  return team != nullptr ? team->own : -1;
}
UMA_NVSHMEM_INLINE int team_size(Call, nvshmem_team_t handle) {
  const Team* team = state().find(handle);
  return team != nullptr ? team->size : -1;
}
UMA_NVSHMEM_INLINE int translate(Call, nvshmem_team_t from, int pe, nvshmem_team_t to) {
  return state().translate(from, pe, to);
}
UMA_NVSHMEM_INLINE void* pointer(Call, const void* address, int pe) {
  return state().pointer(address, pe);
}
UMA_NVSHMEM_INLINE void* multicast_pointer(Call, nvshmem_team_t team, const void* address) {
  return state().multicast_pointer(team, address);
}
UMA_NVSHMEM_INLINE void end_job(Call call, int status) {
  complain(call.name, Complaint::kExit, status);
}

}  // namespace uma_nvshmem
