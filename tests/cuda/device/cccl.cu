// CCCL's atomics, barriers and CUB's primitives work on top of our headers.
#include <cooperative_groups/reduce.h>

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cuda/atomic>
#include <cuda/barrier>

#include "tests/cuda/device/kernel_test.h"

namespace cg = cooperative_groups;

KERNEL_TEST(Cccl, Atomics, 2, 64) {
  cuda::atomic_ref<unsigned, cuda::thread_scope_device> sum(words[0]);
  auto& arrivals = *reinterpret_cast<cuda::atomic<unsigned>*>(&words[1]);
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  cg::reduce_update_async(warp, sum, threadIdx.x, cg::plus<unsigned>());
  cuda::atomic_ref<unsigned> next(words[2]);
  atomicAdd(&words[100 + cg::exclusive_scan_update(warp, next, 1U)], 1);
  arrivals.fetch_add(1, cuda::memory_order_release);
  while (arrivals.load(cuda::memory_order_acquire) < 128) {
  }
  assert(sum.load() == 2 * 2016 && words[100 + blockIdx.x * 64 + threadIdx.x] == 1);
}

KERNEL_TEST(Cccl, Barrier, 1, 64) {
  // clang-tidy refuses a __shared__ object with a constructor, which only uma-nvcc lets pass.
  __shared__ unsigned long long storage;
  auto& barrier = reinterpret_cast<cuda::barrier<cuda::thread_scope_block>&>(storage);
  __shared__ __align__(16) unsigned staged[64];
  if (threadIdx.x == 0) init(&barrier, 64);
  words[threadIdx.x] = 3 * threadIdx.x;
  __syncthreads();
  cuda::memcpy_async(cg::this_thread_block(), staged, words,
                     cuda::aligned_size_t<16>(sizeof staged), barrier);
  barrier.arrive_and_wait();
  assert(staged[63 - threadIdx.x] == 3 * (63 - threadIdx.x));
}

KERNEL_TEST(Cccl, Cub, 1, 128) {
  using WarpReduce = cub::WarpReduce<float>;
  using BlockReduce = cub::BlockReduce<int, 128>;
  using BlockScan = cub::BlockScan<int, 128>;
  __shared__ WarpReduce::TempStorage for_warps[4];
  __shared__ BlockReduce::TempStorage for_sum;
  __shared__ BlockScan::TempStorage for_scan;
  const int id = int(threadIdx.x);
  const float in_warp = WarpReduce(for_warps[id / 32]).Sum(float(id % 32));
  const int in_block = BlockReduce(for_sum).Sum(id);
  int before = 0;
  BlockScan(for_scan).ExclusiveSum(id, before);
  assert((id % 32 > 0 || in_warp == 496) && (id > 0 || in_block == 8128));
  assert(before == id * (id - 1) / 2);
}
