// Checks for hosts and kernels, and a way to make the same calls as each kind of caller.
#pragma once

#include <nvshmem.h>
#include <nvshmemx.h>

#include <cstdio>
#include <cstdlib>
#include <memory>

inline __host__ __device__ void stop() {
#ifdef __CUDA_ARCH__
  __trap();
#else
  std::exit(1);
#endif
}

#define CHECK(...)                                                                     \
  do {                                                                                 \
    if (!(__VA_ARGS__)) {                                                              \
      printf("PE %d: %s:%d: %s\n", nvshmem_my_pe(), __FILE__, __LINE__, #__VA_ARGS__); \
      stop();                                                                          \
    }                                                                                  \
  } while (false)
#define CHECK_CUDA(...) CHECK((__VA_ARGS__) == cudaSuccess)

inline __host__ __device__ int next_pe() { return (nvshmem_my_pe() + 1) % nvshmem_n_pes(); }
inline __host__ __device__ int previous_pe() {
  return (nvshmem_my_pe() + nvshmem_n_pes() - 1) % nvshmem_n_pes();
}

// A zeroed symmetric object, and the host's copy of it.
template <class T>
class Symmetric {
 public:
  Symmetric() : device_(static_cast<T*>(nvshmem_calloc(1, sizeof(T)))) {
    CHECK(device_ != nullptr);
  }
  ~Symmetric() { nvshmem_free(device_); }
  Symmetric(const Symmetric&) = delete;

  T* device() const { return device_; }
  T* operator->() const { return host_.get(); }
  void upload() const {
    CHECK_CUDA(cudaMemcpy(device_, host_.get(), sizeof(T), cudaMemcpyHostToDevice));
    CHECK_CUDA(cudaDeviceSynchronize());
    nvshmem_barrier_all();
  }
  void download() const {
    CHECK_CUDA(cudaDeviceSynchronize());
    nvshmem_barrier_all();
    CHECK_CUDA(cudaMemcpy(host_.get(), device_, sizeof(T), cudaMemcpyDeviceToHost));
  }

 private:
  T* device_;
  std::unique_ptr<T> host_{new T()};
};

enum Caller { kHost, kStream, kGraph, kThread, kWarp, kShortWarp, kBlock, kCallers };

#define PLAINLY(name, ...) nvshmem_##name(__VA_ARGS__)
#define ON_STREAM(name, ...) nvshmemx_##name##_on_stream(__VA_ARGS__, stream)
#define BY_WARP(name, ...) nvshmemx_##name##_warp(__VA_ARGS__)
#define BY_BLOCK(name, ...) nvshmemx_##name##_block(__VA_ARGS__)

// Defines `name(caller, data, team)`, which runs CALLS(FORM) with that caller's form of each
// routine.
#define DEFINE_FOR_CALLERS(name, Pointer, CALLS)                                         \
  __global__ void name##_by_thread(Pointer data, [[maybe_unused]] nvshmem_team_t team) { \
    CALLS(PLAINLY);                                                                      \
  }                                                                                      \
  __global__ void name##_by_warp(Pointer data, [[maybe_unused]] nvshmem_team_t team) {   \
    if (threadIdx.x >= 32) {                                                             \
      CALLS(BY_WARP);                                                                    \
    }                                                                                    \
  }                                                                                      \
  __global__ void name##_by_block(Pointer data, [[maybe_unused]] nvshmem_team_t team) {  \
    CALLS(BY_BLOCK);                                                                     \
  }                                                                                      \
  void name(int caller, Pointer data, nvshmem_team_t team = NVSHMEM_TEAM_WORLD) {        \
    if (caller == kHost) {                                                               \
      CALLS(PLAINLY);                                                                    \
    }                                                                                    \
    if (caller == kStream || caller == kGraph) {                                         \
      on_stream(caller == kGraph, [&](cudaStream_t stream) { CALLS(ON_STREAM); });       \
    }                                                                                    \
    if (caller == kThread) name##_by_thread<<<1, 1>>>(data, team);                       \
    if (caller == kWarp) name##_by_warp<<<1, 64>>>(data, team);                          \
    if (caller == kShortWarp) name##_by_warp<<<1, 37>>>(data, team);                     \
    if (caller == kBlock) name##_by_block<<<1, dim3(5, 7, 2)>>>(data, team);             \
    CHECK_CUDA(cudaGetLastError());                                                      \
  }

template <class Body>
void on_stream(bool captures, Body body, int launches = 1) {
  cudaStream_t stream;
  CHECK_CUDA(cudaStreamCreate(&stream));
  if (captures) CHECK_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  body(stream);
  if (captures) {
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    CHECK_CUDA(cudaStreamEndCapture(stream, &graph));
    CHECK_CUDA(cudaGraphInstantiateWithFlags(&ready, graph, 0));
    for (int i = 0; i < launches; ++i) CHECK_CUDA(cudaGraphLaunch(ready, stream));
    CHECK_CUDA(cudaStreamSynchronize(stream));
    CHECK_CUDA(cudaGraphExecDestroy(ready));
    CHECK_CUDA(cudaGraphDestroy(graph));
  }
  CHECK_CUDA(cudaStreamSynchronize(stream));
  CHECK_CUDA(cudaStreamDestroy(stream));
}

void test_accesses();
