// Cooperative groups of each kind, and their collectives.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "tests/cuda/device/kernel_test.h"

namespace cg = cooperative_groups;

// Joining runs of ranks works only in their order, and only if none is missed.
struct Run {
  int first, end;
  bool is_whole;
};

template <class Group>
__device__ void check_collectives(const Group& group) {
  const int rank = int(group.thread_rank()), size = int(group.size());
  assert(cg::reduce(group, rank, cg::plus<int>()) == size * (size - 1) / 2);
  assert(cg::reduce(group, 0.5 * rank, cg::greater<double>()) == 0.5 * (size - 1));
  assert(cg::exclusive_scan(group, 2) == 2 * rank);
  const Run run = cg::inclusive_scan(group, Run{rank, rank + 1, true}, [](Run a, Run b) {
    return Run{a.first, b.end, a.is_whole && b.is_whole && a.end == b.first};
  });
  assert(run.first == 0 && run.end == rank + 1 && run.is_whole);
  assert(group.shfl(rank, size - 1) == size - 1);
  assert(group.any(rank == size - 1) && !group.all(rank > 0));
  assert(cg::invoke_one_broadcast(group, [&](int more) { return size + more; }, 1) == size + 1);
}

__device__ __noinline__ unsigned neighbours_value(cg::thread_group group, unsigned* values,
                                                  unsigned value) {
  values[group.thread_rank()] = value;
  group.sync();
  value = values[(group.thread_rank() + 1) % group.size()];
  cg::sync(group);
  return value;
}

KERNEL_TEST(Groups, TilesWithinAWarp, 1, dim3(8, 4, 2)) {
  const cg::thread_block block = cg::this_thread_block();
  const unsigned rank = threadIdx.x + 8 * threadIdx.y + 32 * threadIdx.z;
  assert(block.thread_rank() == rank && block.size() == 64 && block.dim_threads().z == 2);
  const cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
  const auto eight = cg::tiled_partition<8>(warp);
  assert(warp.meta_group_rank() == rank / 32 && warp.meta_group_size() == 2);
  assert(eight.meta_group_rank() == rank % 32 / 8 && eight.meta_group_size() == 4);
  assert(eight.ballot(rank % 2) == 0xAA && eight.match_any(rank / 2) == 3U << rank % 8 / 2 * 2);
  assert(eight.shfl_down(rank, 6) == (rank % 8 < 2 ? rank + 6 : rank));
  check_collectives(warp);
  check_collectives(eight);
  check_collectives(cg::this_thread());
  assert(neighbours_value(block, words, rank) == (rank + 1) % 64);
  assert(neighbours_value(cg::tiled_partition(block, 4), words + rank - rank % 4, rank % 4) ==
         (rank + 1) % 4);
}

KERNEL_TEST(Groups, TilesOfSeveralWarps, 2, 256) {
  const auto half = cg::tiled_partition<128>(cg::this_thread_block());
  const auto quarter = cg::tiled_partition<64>(half);
  assert(half.meta_group_rank() == threadIdx.x / 128 && quarter.thread_rank() == threadIdx.x % 64);
  check_collectives(half);
  // The other tiles go on without waiting for these.
  if (quarter.meta_group_rank() == 1) check_collectives(quarter);
  unsigned* own = words + cg::this_grid().thread_rank() / 64 * 64;
  assert(neighbours_value(quarter, own, threadIdx.x % 64) == (threadIdx.x + 1) % 64);
}

KERNEL_TEST(Groups, ScatteredLanes) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const unsigned lane = threadIdx.x;
  const cg::coalesced_group third = cg::labeled_partition(warp, lane % 3);
  assert(third.thread_rank() == lane / 3 && third.size() == (lane % 3 == 2 ? 10 : 11));
  assert(third.meta_group_rank() == lane % 3 && third.meta_group_size() == 3);
  assert(third.shfl_up(lane, 2) == (lane < 6 ? lane : lane - 6) &&
         third.ballot(lane / 3 == 4) == 16);
  check_collectives(third);
  const cg::coalesced_group four = cg::tiled_partition(third, 4);
  assert(four.thread_rank() == lane / 3 % 4 && four.shfl(lane, 0) == lane / 12 * 12 + lane % 3);
  assert(cg::binary_partition(warp, lane < 5).size() == (lane < 5 ? 5 : 27));
  if (lane % 2 == 1) {
    const cg::coalesced_group active = cg::coalesced_threads();
    assert(active.all(lane % 2) && active.size() <= 16);
    check_collectives(active);
  }
}

KERNEL_TEST(Groups, Grid, dim3(3, 2), 48, true) {
  const cg::grid_group grid = cg::this_grid();
  assert(grid.is_valid() && grid.size() == 288 && grid.num_blocks() == 6);
  assert(grid.thread_rank() == (blockIdx.y * 3 + blockIdx.x) * 48 + threadIdx.x);
  unsigned value = unsigned(grid.thread_rank());
  for (int round = 0; round < 3; ++round) value = neighbours_value(grid, words, value);
  assert(value == (grid.thread_rank() + 3) % 288);
  atomicAdd(&words[1000], 1);
  grid.barrier_wait(grid.barrier_arrive());
  assert(words[1000] == 288);
}

KERNEL_TEST(Groups, Clusters, 8, 32, false, 4) {
  __shared__ unsigned block_number;
  const cg::cluster_group cluster = cg::this_cluster();
  assert(!cg::this_grid().is_valid() && cg::this_grid().cluster_rank() == blockIdx.x / 4);
  assert(cluster.block_rank() == blockIdx.x % 4 && cluster.num_threads() == 128);
  if (threadIdx.x == 0) block_number = blockIdx.x;
  cluster.sync();
  const unsigned* other = cluster.map_shared_rank(&block_number, int(threadIdx.x % 4));
  assert(*other == blockIdx.x / 4 * 4 + threadIdx.x % 4);
  assert(cluster.query_shared_rank(other) == threadIdx.x % 4);
  cluster.sync();
}

KERNEL_TEST(Groups, Copies, 1, 64) {
  __shared__ __align__(16) unsigned char staged[1024];
  const cg::thread_block block = cg::this_thread_block();
  auto* bytes = reinterpret_cast<unsigned char*>(words);
  for (unsigned i = threadIdx.x; i < 2048; i += 64) bytes[i] = i % 251;
  for (unsigned offset = 1; offset <= 16; offset *= 2) {
    block.sync();
    cg::memcpy_async(block, staged, bytes + offset, 1024 - offset);
    cg::wait(block);
    for (unsigned i = threadIdx.x; i < 1024 - offset; i += 64)
      assert(staged[i] == (i + offset) % 251);
  }
}
