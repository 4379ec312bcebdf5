// Clusters of blocks: their shape, their barrier and each other's shared memory.
#pragma once

#define UMA_CUDA_SHAPE(name, special)                                                       \
  UMA_CUDA_DEVICE dim3 name() {                                                             \
    return dim3(__nvvm_read_ptx_sreg_##special##_x(), __nvvm_read_ptx_sreg_##special##_y(), \
                __nvvm_read_ptx_sreg_##special##_z());                                      \
  }
UMA_CUDA_SHAPE(__clusterDim, cluster_nctaid)
UMA_CUDA_SHAPE(__clusterRelativeBlockIdx, cluster_ctaid)
UMA_CUDA_SHAPE(__clusterGridDimInClusters, nclusterid)
UMA_CUDA_SHAPE(__clusterIdx, clusterid)
#undef UMA_CUDA_SHAPE

UMA_CUDA_DEVICE unsigned __clusterDimIsSpecified() { return __nvvm_is_explicit_cluster(); }
UMA_CUDA_DEVICE unsigned __clusterRelativeBlockRank() {
  return __nvvm_read_ptx_sreg_cluster_ctarank();
}
UMA_CUDA_DEVICE unsigned __clusterSizeInBlocks() { return __nvvm_read_ptx_sreg_cluster_nctarank(); }

UMA_CUDA_DEVICE void __cluster_barrier_arrive() { __nvvm_barrier_cluster_arrive(); }
UMA_CUDA_DEVICE void __cluster_barrier_arrive_relaxed() { __nvvm_barrier_cluster_arrive_relaxed(); }
UMA_CUDA_DEVICE void __cluster_barrier_wait() { __nvvm_barrier_cluster_wait(); }
UMA_CUDA_DEVICE void __threadfence_cluster() { __nvvm_fence_sc_cluster(); }

UMA_CUDA_DEVICE unsigned __isCtaShared(const void* pointer) { return __isShared(pointer); }
UMA_CUDA_DEVICE unsigned __isClusterShared(const void* pointer) {
  return __nvvm_isspacep_shared_cluster(pointer);
}
UMA_CUDA_DEVICE unsigned __cluster_query_shared_rank(const void* pointer) {
  return __nvvm_getctarank(const_cast<void*>(pointer));
}
UMA_CUDA_DEVICE void* __cluster_map_shared_rank(const void* pointer, unsigned block_rank) {
  return __nvvm_mapa(const_cast<void*>(pointer), int(block_rank));
}

// A kernel starts only when the one before it has ended, so these have nothing left to wait for.
UMA_CUDA_DEVICE void cudaGridDependencySynchronize() {
  asm volatile("griddepcontrol.wait;" ::: "memory");
}
UMA_CUDA_DEVICE void cudaTriggerProgrammaticLaunchCompletion() {
  asm volatile("griddepcontrol.launch_dependents;");
}
