// The groups that a launch makes: the block, the cluster and the grid.
#pragma once

#include "thread_group.h"

namespace cooperative_groups {

class thread_block : public thread_group {
 public:
  struct arrival_token {};

  UMA_CUDA_GROUP thread_block() : thread_group(details::Kind::block, thread_rank(), size()) {}

  static UMA_CUDA_GROUP void sync() { __syncthreads(); }
  // Whoever waits has arrived, so one barrier at the wait does for both steps.
  UMA_CUDA_GROUP arrival_token barrier_arrive() const { return {}; }
  UMA_CUDA_GROUP void barrier_wait(arrival_token&&) const { sync(); }

  static UMA_CUDA_GROUP unsigned thread_rank() { return details::rank_in_block(); }
  static UMA_CUDA_GROUP unsigned num_threads() { return details::block_size(); }
  static UMA_CUDA_GROUP unsigned size() { return num_threads(); }
  static UMA_CUDA_GROUP dim3 group_index() { return blockIdx; }
  static UMA_CUDA_GROUP dim3 thread_index() { return threadIdx; }
  static UMA_CUDA_GROUP dim3 dim_threads() { return blockDim; }
  static UMA_CUDA_GROUP dim3 group_dim() { return blockDim; }
};

namespace details {

UMA_CUDA_GROUP dim3 threads_in(dim3 blocks) {
  return dim3(blocks.x * blockDim.x, blocks.y * blockDim.y, blocks.z * blockDim.z);
}
UMA_CUDA_GROUP dim3 thread_index_at(dim3 block) {
  const dim3 first = threads_in(block);
  return dim3(first.x + threadIdx.x, first.y + threadIdx.y, first.z + threadIdx.z);
}

}  // namespace details

class cluster_group : public thread_group {
 public:
  struct arrival_token {};

  UMA_CUDA_GROUP cluster_group() : thread_group(details::Kind::cluster, thread_rank(), size()) {}

  static UMA_CUDA_GROUP void sync() { barrier_wait(barrier_arrive()); }
  static UMA_CUDA_GROUP arrival_token barrier_arrive() {
    __cluster_barrier_arrive();
    return {};
  }
  static UMA_CUDA_GROUP void barrier_wait(arrival_token&& = {}) { __cluster_barrier_wait(); }

  static UMA_CUDA_GROUP unsigned block_rank() { return __clusterRelativeBlockRank(); }
  static UMA_CUDA_GROUP unsigned num_blocks() { return __clusterSizeInBlocks(); }
  static UMA_CUDA_GROUP unsigned thread_rank() {
    return block_rank() * details::block_size() + details::rank_in_block();
  }
  static UMA_CUDA_GROUP unsigned num_threads() { return num_blocks() * details::block_size(); }
  static UMA_CUDA_GROUP unsigned size() { return num_threads(); }
  static UMA_CUDA_GROUP dim3 block_index() { return __clusterRelativeBlockIdx(); }
  static UMA_CUDA_GROUP dim3 dim_blocks() { return __clusterDim(); }
  static UMA_CUDA_GROUP dim3 thread_index() { return details::thread_index_at(block_index()); }
  static UMA_CUDA_GROUP dim3 dim_threads() { return details::threads_in(dim_blocks()); }

  static UMA_CUDA_GROUP unsigned query_shared_rank(const void* address) {
    return __cluster_query_shared_rank(address);
  }
  template <class Value>
  static UMA_CUDA_GROUP Value* map_shared_rank(Value* address, int rank) {
    return static_cast<Value*>(__cluster_map_shared_rank((const void*)address, rank));
  }
};

class grid_group : public thread_group {
 public:
  using arrival_token = unsigned long long;

  UMA_CUDA_GROUP grid_group() : thread_group(details::Kind::grid, thread_rank(), size()) {}

  UMA_CUDA_GROUP bool is_valid() const { return __uma_grid_workspace() != 0; }
  UMA_CUDA_GROUP void sync() const { barrier_wait(barrier_arrive()); }
  UMA_CUDA_GROUP arrival_token barrier_arrive() const { return details::arrive_in_grid(); }
  UMA_CUDA_GROUP void barrier_wait(arrival_token&& token) const { details::await_grid(token); }

  static UMA_CUDA_GROUP unsigned long long block_rank() {
    return details::rank_in(blockIdx, gridDim);
  }
  static UMA_CUDA_GROUP unsigned long long num_blocks() { return details::count_of(gridDim); }
  static UMA_CUDA_GROUP unsigned long long thread_rank() {
    return block_rank() * details::block_size() + details::rank_in_block();
  }
  static UMA_CUDA_GROUP unsigned long long num_threads() {
    return num_blocks() * details::block_size();
  }
  static UMA_CUDA_GROUP unsigned long long size() { return num_threads(); }
  static UMA_CUDA_GROUP dim3 block_index() { return blockIdx; }
  static UMA_CUDA_GROUP dim3 dim_blocks() { return gridDim; }
  static UMA_CUDA_GROUP dim3 group_dim() { return gridDim; }
  static UMA_CUDA_GROUP dim3 thread_index() { return details::thread_index_at(blockIdx); }
  static UMA_CUDA_GROUP dim3 dim_threads() { return details::threads_in(gridDim); }
  static UMA_CUDA_GROUP dim3 cluster_index() { return __clusterIdx(); }
  static UMA_CUDA_GROUP dim3 dim_clusters() { return __clusterGridDimInClusters(); }
  static UMA_CUDA_GROUP unsigned long long num_clusters() {
    return details::count_of(dim_clusters());
  }
  static UMA_CUDA_GROUP unsigned long long cluster_rank() {
    return details::rank_in(cluster_index(), dim_clusters());
  }
};

// Older GPUs needed this for large tiles. Here they have shared memory of their own.
template <unsigned kMostThreads = 1024>
struct block_tile_memory {};

UMA_CUDA_GROUP thread_block this_thread_block() { return {}; }
template <unsigned kMostThreads>
UMA_CUDA_GROUP thread_block this_thread_block(block_tile_memory<kMostThreads>&) {
  return {};
}
UMA_CUDA_GROUP cluster_group this_cluster() { return {}; }
UMA_CUDA_GROUP grid_group this_grid() { return {}; }

}  // namespace cooperative_groups
