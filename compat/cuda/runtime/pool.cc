// The runtime's calls on stream-ordered memory and its pools.
#include "compat/cuda/core/call.h"
#include "compat/cuda/runtime/twins.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  return RuntimeCall().end(cuMemAllocAsync(twin<CUdeviceptr>(pointer), bytes, stream));
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return RuntimeCall().end(
      cuMemAllocFromPoolAsync(twin<CUdeviceptr>(pointer), bytes, pool, stream));
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return RuntimeCall().end(cuMemFreeAsync(address_of(pointer), stream));
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  return RuntimeCall().end(cuDeviceGetDefaultMemPool(pool, device));
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device) {
  return RuntimeCall().end(cuDeviceGetMemPool(pool, device));
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool) {
  return RuntimeCall().end(cuDeviceSetMemPool(device, pool));
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return RuntimeCall().end(cuMemPoolCreate(pool, twin<const CUmemPoolProps>(properties)));
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return RuntimeCall().end(cuMemPoolDestroy(pool));
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes) {
  return RuntimeCall().end(cuMemPoolTrimTo(pool, bytes));
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return RuntimeCall().end(
      cuMemPoolSetAttribute(pool, static_cast<CUmemPool_attribute>(attribute), value));
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return RuntimeCall().end(
      cuMemPoolGetAttribute(pool, static_cast<CUmemPool_attribute>(attribute), value));
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* rights,
                                 size_t count) {
  return RuntimeCall().end(cuMemPoolSetAccess(pool, twin<const CUmemAccessDesc>(rights), count));
}

cudaError_t cudaMemPoolGetAccess(cudaMemAccessFlags* flags, cudaMemPool_t pool,
                                 cudaMemLocation* location) {
  return RuntimeCall().end(
      cuMemPoolGetAccess(twin<CUmemAccess_flags>(flags), pool, twin<CUmemLocation>(location)));
}

cudaError_t cudaMemPoolExportToShareableHandle(void* shareable, cudaMemPool_t pool,
                                               cudaMemAllocationHandleType type,
                                               unsigned int flags) {
  return RuntimeCall().end(cuMemPoolExportToShareableHandle(
      shareable, pool, static_cast<CUmemAllocationHandleType>(type), flags));
}

cudaError_t cudaMemPoolImportFromShareableHandle(cudaMemPool_t* pool, void* shareable,
                                                 cudaMemAllocationHandleType type,
                                                 unsigned int flags) {
  return RuntimeCall().end(cuMemPoolImportFromShareableHandle(
      pool, shareable, static_cast<CUmemAllocationHandleType>(type), flags));
}

cudaError_t cudaMemPoolExportPointer(cudaMemPoolPtrExportData* data, void* pointer) {
  return RuntimeCall().end(
      cuMemPoolExportPointer(twin<CUmemPoolPtrExportData>(data), address_of(pointer)));
}

cudaError_t cudaMemPoolImportPointer(void** pointer, cudaMemPool_t pool,
                                     cudaMemPoolPtrExportData* data) {
  return RuntimeCall().end(
      cuMemPoolImportPointer(twin<CUdeviceptr>(pointer), pool, twin<CUmemPoolPtrExportData>(data)));
}
