// What every group converts to, and what their definitions share.
#pragma once

#include <stdint.h>

#include <type_traits>
#include <utility>

// Without line information of their own, these functions' waits are shown at the caller's line.
#define UMA_CUDA_GROUP __device__ __forceinline__ __attribute__((nodebug))

// The engine's 256 zeroed bytes for this launch, or 0 if it is not cooperative.
extern "C" __device__ uint64_t __uma_grid_workspace();

namespace cooperative_groups {
namespace details {

enum class Kind : unsigned { lanes, warps, block, cluster, grid };

UMA_CUDA_GROUP unsigned long long count_of(dim3 shape) {
  return 1ULL * shape.x * shape.y * shape.z;
}
UMA_CUDA_GROUP unsigned long long rank_in(dim3 index, dim3 shape) {
  return (1ULL * index.z * shape.y + index.y) * shape.x + index.x;
}
UMA_CUDA_GROUP unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }
UMA_CUDA_GROUP unsigned rank_in_block() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
UMA_CUDA_GROUP unsigned rank_among(unsigned lanes) {
  return __popc(lanes & __nvvm_read_ptx_sreg_lanemask_lt());
}

// A barrier is a count of all arrivals so far. The result is the count at which this round ends.
UMA_CUDA_GROUP unsigned long long arrive(unsigned long long* arrivals, unsigned long long members) {
  unsigned long long before;
  asm volatile("atom.release.gpu.add.u64 %0, [%1], 1;" : "=l"(before) : "l"(arrivals) : "memory");
  return (before / members + 1) * members;
}

UMA_CUDA_GROUP unsigned long long acquire(const unsigned long long* arrivals) {
  unsigned long long seen;
  asm volatile("ld.acquire.gpu.u64 %0, [%1];" : "=l"(seen) : "l"(arrivals) : "memory");
  return seen;
}

UMA_CUDA_GROUP void await(const unsigned long long* arrivals, unsigned long long end) {
  while (acquire(arrivals) < end) {
  }
}

UMA_CUDA_GROUP unsigned long long* grid_arrivals() {
  const uint64_t workspace = __uma_grid_workspace();
  if (workspace == 0) {
    __assert_fail("a grid that synchronizes was started by cudaLaunchCooperativeKernel", __FILE__,
                  __LINE__, "grid_group::sync");
  }
  return reinterpret_cast<unsigned long long*>(workspace);
}

UMA_CUDA_GROUP unsigned long long arrive_in_grid() {
  __syncthreads();
  return rank_in_block() == 0 ? arrive(grid_arrivals(), count_of(gridDim)) : 0;
}

UMA_CUDA_GROUP void await_grid(unsigned long long end) {
  if (rank_in_block() == 0) await(grid_arrivals(), end);
  __syncthreads();
}

// Each possible tile of several warps has a count, numbered like the nodes of a binary heap.
UMA_CUDA_GROUP unsigned long long* tile_arrivals(unsigned size) {
  __shared__ unsigned long long arrivals[32];
  return &arrivals[(1024 + rank_in_block()) / size];
}

UMA_CUDA_GROUP void sync_warps(unsigned long long* arrivals, unsigned size) {
  __syncwarp();
  if (rank_in_block() % 32 == 0) await(arrivals, arrive(arrivals, size / 32));
  __syncwarp();
}

}  // namespace details

class thread_group {
 public:
  UMA_CUDA_GROUP unsigned long long num_threads() const { return size_; }
  UMA_CUDA_GROUP unsigned long long size() const { return size_; }
  UMA_CUDA_GROUP unsigned long long thread_rank() const { return rank_; }

  UMA_CUDA_GROUP void sync() const {
    switch (kind_) {
      case details::Kind::lanes:
        return __syncwarp(lanes_);
      case details::Kind::warps:
        return details::sync_warps(arrivals_, unsigned(size_));
      case details::Kind::block:
        return __syncthreads();
      case details::Kind::cluster:
        __cluster_barrier_arrive();
        return __cluster_barrier_wait();
      case details::Kind::grid:
        return details::await_grid(details::arrive_in_grid());
    }
  }

 protected:
  UMA_CUDA_GROUP thread_group(details::Kind kind, unsigned long long rank, unsigned long long size,
                              unsigned lanes = ~0U)
      : kind_(kind), lanes_(lanes), rank_(rank), size_(size) {}

  friend __device__ thread_group tiled_partition(const thread_group& parent, unsigned size);

  details::Kind kind_;
  unsigned lanes_;  // The members that are in this thread's warp.
  unsigned long long rank_;
  unsigned long long size_;
  unsigned long long* arrivals_ = nullptr;
};

template <class Group>
UMA_CUDA_GROUP void sync(const Group& group) {
  group.sync();
}
template <class Group>
UMA_CUDA_GROUP void synchronize(const Group& group) {
  group.sync();
}
template <class Group>
UMA_CUDA_GROUP auto thread_rank(const Group& group) -> decltype(group.thread_rank()) {
  return group.thread_rank();
}
template <class Group>
UMA_CUDA_GROUP auto group_size(const Group& group) -> decltype(group.num_threads()) {
  return group.num_threads();
}

template <class Group, class Function, class... Arguments>
UMA_CUDA_GROUP void invoke_one(const Group& group, Function&& function, Arguments&&... arguments) {
  if (group.thread_rank() == 0) function(std::forward<Arguments>(arguments)...);
}

template <class Group, class Function, class... Arguments>
UMA_CUDA_GROUP auto invoke_one_broadcast(const Group& group, Function&& function,
                                         Arguments&&... arguments) ->
    typename std::decay<decltype(function(std::forward<Arguments>(arguments)...))>::type {
  typename std::decay<decltype(function(std::forward<Arguments>(arguments)...))>::type result{};
  if (group.thread_rank() == 0) result = function(std::forward<Arguments>(arguments)...);
  return group.shfl(result, 0);
}

}  // namespace cooperative_groups
