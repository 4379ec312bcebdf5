// A device's attributes, gathered in one struct.
#include "compat/cuda/core/devices.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return runtime_call([&] {
    const Device& gpu = device_at(device);
    const auto get = [&](int attribute) { return device_attribute(gpu, attribute); };
    cudaDeviceProp& all = given(properties) = {};
    check(cuDeviceGetName(all.name, sizeof all.name, device));
    check(cuDeviceGetUuid(&all.uuid, device));
    check(cuDeviceTotalMem(&all.totalGlobalMem, device));
    for (int axis = 0; axis < 3; ++axis) {
      all.maxThreadsDim[axis] = get(cudaDevAttrMaxBlockDimX + axis);
      all.maxGridSize[axis] = get(cudaDevAttrMaxGridDimX + axis);
    }
    // The rest are features that it lacks, and stay 0.
    all.regsPerBlock = get(cudaDevAttrMaxRegistersPerBlock);
    all.warpSize = get(cudaDevAttrWarpSize);
    all.maxThreadsPerBlock = get(cudaDevAttrMaxThreadsPerBlock);
    all.clockRate = get(cudaDevAttrClockRate);
    all.major = get(cudaDevAttrComputeCapabilityMajor);
    all.minor = get(cudaDevAttrComputeCapabilityMinor);
    all.deviceOverlap = get(cudaDevAttrGpuOverlap);
    all.multiProcessorCount = get(cudaDevAttrMultiProcessorCount);
    all.canMapHostMemory = get(cudaDevAttrCanMapHostMemory);
    all.concurrentKernels = get(cudaDevAttrConcurrentKernels);
    all.ECCEnabled = get(cudaDevAttrEccEnabled);
    all.pciBusID = get(cudaDevAttrPciBusId);
    all.pciDomainID = get(cudaDevAttrPciDomainId);
    all.asyncEngineCount = get(cudaDevAttrAsyncEngineCount);
    all.unifiedAddressing = get(cudaDevAttrUnifiedAddressing);
    all.memoryClockRate = get(cudaDevAttrMemoryClockRate);
    all.memoryBusWidth = get(cudaDevAttrGlobalMemoryBusWidth);
    all.l2CacheSize = get(cudaDevAttrL2CacheSize);
    all.persistingL2CacheMaxSize = get(cudaDevAttrMaxPersistingL2CacheSize);
    all.maxThreadsPerMultiProcessor = get(cudaDevAttrMaxThreadsPerMultiProcessor);
    all.streamPrioritiesSupported = get(cudaDevAttrStreamPrioritiesSupported);
    all.globalL1CacheSupported = get(cudaDevAttrGlobalL1CacheSupported);
    all.localL1CacheSupported = get(cudaDevAttrLocalL1CacheSupported);
    all.regsPerMultiprocessor = get(cudaDevAttrMaxRegistersPerMultiprocessor);
    all.managedMemory = get(cudaDevAttrManagedMemory);
    all.multiGpuBoardGroupID = get(cudaDevAttrMultiGpuBoardGroupID);
    all.hostNativeAtomicSupported = get(cudaDevAttrHostNativeAtomicSupported);
    all.singleToDoublePrecisionPerfRatio = get(cudaDevAttrSingleToDoublePrecisionPerfRatio);
    all.concurrentManagedAccess = get(cudaDevAttrConcurrentManagedAccess);
    all.computePreemptionSupported = get(cudaDevAttrComputePreemptionSupported);
    all.canUseHostPointerForRegisteredMem = get(cudaDevAttrCanUseHostPointerForRegisteredMem);
    all.cooperativeLaunch = get(cudaDevAttrCooperativeLaunch);
    all.maxBlocksPerMultiProcessor = get(cudaDevAttrMaxBlocksPerMultiprocessor);
    all.accessPolicyMaxWindowSize = get(cudaDevAttrMaxAccessPolicyWindowSize);
    all.hostRegisterSupported = get(cudaDevAttrHostRegisterSupported);
    all.hostRegisterReadOnlySupported = get(cudaDevAttrHostRegisterReadOnlySupported);
    all.memoryPoolsSupported = get(cudaDevAttrMemoryPoolsSupported);
    all.memoryPoolSupportedHandleTypes = get(cudaDevAttrMemoryPoolSupportedHandleTypes);
    all.ipcEventSupported = get(cudaDevAttrIpcEventSupport);
    all.clusterLaunch = get(cudaDevAttrClusterLaunch);
    all.sharedMemPerBlock = get(cudaDevAttrMaxSharedMemoryPerBlock);
    all.memPitch = get(cudaDevAttrMaxPitch);
    all.totalConstMem = get(cudaDevAttrTotalConstantMemory);
    all.textureAlignment = get(cudaDevAttrTextureAlignment);
    all.texturePitchAlignment = get(cudaDevAttrTexturePitchAlignment);
    all.surfaceAlignment = get(cudaDevAttrSurfaceAlignment);
    all.sharedMemPerMultiprocessor = get(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
    all.sharedMemPerBlockOptin = get(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    all.reservedSharedMemPerBlock = get(cudaDevAttrReservedSharedMemoryPerBlock);
  });
}
