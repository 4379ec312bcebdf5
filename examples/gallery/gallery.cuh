// What the gallery's CUDA programs share. NVSHMEM only sets up their memory: the kernels use plain
// pointers. A program has its bug if its file's name ends in ".broken".
#pragma once

#include <cuda_runtime.h>
#include <nvshmem.h>

#include <cstdio>
#include <string_view>

constexpr int kThreads = 64;

// This GPU's copy of a structure, and its two neighbours'.
template <class T>
struct Ring {
  T* previous;
  T* own;
  T* next;
};

static __device__ unsigned wrong_values;

__device__ inline void expect(bool holds) {
  if (!holds) atomicAdd(&wrong_values, 1);
}

__device__ inline void store_release(unsigned* word, unsigned value) {
  asm volatile("st.release.sys.global.u32 [%0], %1;" ::"l"(word), "r"(value) : "memory");
}

// Tells a peer, once the whole block has come this far.
__device__ inline void notify(unsigned* word, unsigned value) {
  __syncthreads();
  if (threadIdx.x == 0) store_release(word, value);
}

// The whole block waits until the word has reached `least`.
__device__ inline void await(const unsigned* word, unsigned least) {
  for (unsigned value = 0; threadIdx.x == 0 && value < least;)
    asm volatile("ld.acquire.sys.global.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
  __syncthreads();
}

inline void require(bool holds, const char* otherwise) {
  if (holds) return;
  std::fprintf(stderr, "rank %d: %s\n", nvshmem_my_pe(), otherwise);
  nvshmem_global_exit(1);
}

inline void check(cudaError_t error) { require(error == cudaSuccess, cudaGetErrorString(error)); }

// Runs the kernel once on every rank's GPU, on zeroed memory.
template <class T>
int run(const char* program, void (*kernel)(Ring<T>, bool), int blocks = 1) {
  const std::string_view name = program;
  const bool broken = name.substr(name.rfind('.') + 1) == "broken";
  nvshmem_init();
  check(cudaSetDevice(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE)));
  const int rank = nvshmem_my_pe();
  const int size = nvshmem_n_pes();
  require(size >= 2, "this program needs 2 ranks or more");
  T* own = static_cast<T*>(nvshmem_calloc(1, sizeof(T)));
  const Ring<T> ring{static_cast<T*>(nvshmem_ptr(own, (rank + size - 1) % size)), own,
                     static_cast<T*>(nvshmem_ptr(own, (rank + 1) % size))};
  require(ring.previous != nullptr && ring.next != nullptr, "a neighbour is out of reach");

  kernel<<<blocks, kThreads>>>(ring, broken);
  check(cudaGetLastError());
  unsigned wrong = 0;
  check(cudaMemcpyFromSymbol(&wrong, wrong_values, sizeof wrong));
  if (wrong != 0) std::fprintf(stderr, "rank %d: read %u wrong values\n", rank, wrong);
  nvshmem_free(own);
  nvshmem_finalize();
  return wrong != 0;
}
