// Kernels of two PEs that count on more than NVSHMEM promises.
#include <nvshmem.h>
#include <nvshmemx.h>

#include <cstdlib>

#include "tests/cuda/check/cases.h"

namespace {

struct Buffers {
  int source[64];
  int target[64];
  int out[64];
  uint64_t signal;
};

void run(void (*kernel)(Buffers*, int, bool), bool fixed) {
  static const int peer = [] {
    nvshmem_init();
    must(cudaSetDevice(0));
    std::atexit(nvshmem_finalize);
    return 1 - nvshmem_my_pe();
  }();
  auto* buffers = static_cast<Buffers*>(nvshmem_calloc(1, sizeof(Buffers)));
  kernel<<<1, 64>>>(buffers, peer, fixed);
  nvshmemx_barrier_all_on_stream(nullptr);
  nvshmemx_int_put_on_stream(buffers->target, buffers->out, 64, peer, nullptr);
  must(cudaDeviceSynchronize());
  nvshmem_free(buffers);
}

__global__ void reuse_source(Buffers* own, int peer, bool fixed) {
  nvshmemx_int_put_nbi_block(own->target, own->source, 64, peer);  // put_nbi: first
  if (fixed && threadIdx.x == 63) nvshmem_quiet();
  __syncthreads();
  own->source[threadIdx.x] = 1;  // put_nbi: last
}
CASE(put_nbi) { run(reuse_source, fixed); }

__global__ void use_early(Buffers* own, int peer, bool fixed) {
  nvshmem_int_get_nbi(&own->target[threadIdx.x], &own->source[threadIdx.x], 1, peer);
  if (fixed) nvshmem_quiet();
  own->out[threadIdx.x] = own->target[threadIdx.x];  // get_nbi: last
}
CASE(get_nbi) { run(use_early, fixed); }

__global__ void only_sync(Buffers* own, int peer, bool fixed) {
  own->source[threadIdx.x] = 1;
  nvshmem_int_p(&own->target[threadIdx.x], 1, peer);  // sync: first
  fixed ? nvshmemx_barrier_all_block() : nvshmemx_sync_all_block();
  own->out[threadIdx.x] = own->target[threadIdx.x];  // sync: last
  own->out[threadIdx.x] += static_cast<int*>(nvshmem_ptr(own->source, peer))[threadIdx.x];
}
CASE(sync) { run(only_sync, fixed); }

__global__ void signal_unfenced(Buffers* own, int peer, bool fixed) {
  nvshmemx_int_put_block(own->target, own->source, 32, peer);  // unfenced_signal: first
  if (threadIdx.x == 0) {
    if (fixed) nvshmem_fence();
    nvshmemx_signal_op(&own->signal, 1, NVSHMEM_SIGNAL_ADD, peer);
  }
  nvshmemx_int_put_signal_block(own->target + 32, own->source, 32, &own->signal, 1,
                                NVSHMEM_SIGNAL_ADD, peer);
  nvshmem_signal_wait_until(&own->signal, NVSHMEM_CMP_EQ, 2);
  own->out[threadIdx.x] = own->target[threadIdx.x];
}
CASE(unfenced_signal) { run(signal_unfenced, fixed); }

}  // namespace
