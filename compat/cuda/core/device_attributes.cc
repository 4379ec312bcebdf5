// The numbers that a GPU gives about itself.
#include <climits>

#include "compat/cuda/core/devices.h"

namespace uma::cuda::api {

int device_attribute(const Device& device, int attribute) {
  const Node& node = this_node();
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor:
      return node.model.major;
    case cudaDevAttrComputeCapabilityMinor:
      return node.model.minor;
    case cudaDevAttrMultiProcessorCount:
      return node.multiprocessors;
    case cudaDevAttrClockRate:
      return node.model.clock_khz;
    case cudaDevAttrMemoryClockRate:
      return node.model.memory_clock_khz;
    case cudaDevAttrGlobalMemoryBusWidth:
      return node.model.memory_bus_bits;
    case cudaDevAttrL2CacheSize:
      return node.model.l2_bytes;
    case cudaDevAttrMaxPersistingL2CacheSize:
      return node.model.l2_bytes / 8 * 5;
    case cudaDevAttrMaxAccessPolicyWindowSize:
      return 128 << 20;
    case cudaDevAttrGpuPciDeviceId:
      return static_cast<int>(node.model.pci_id);
    case cudaDevAttrPciDomainId:
      return static_cast<int>(gpu_pci_address(device.index).domain);
    case cudaDevAttrPciBusId:
      return static_cast<int>(gpu_pci_address(device.index).bus);
    case cudaDevAttrMultiGpuBoardGroupID:
      return device.index;
    case cudaDevAttrMaxThreadsPerBlock:
    case cudaDevAttrMaxBlockDimX:
    case cudaDevAttrMaxBlockDimY:
      return kMaxBlockThreads;
    case cudaDevAttrMaxBlockDimZ:
      return 64;
    case cudaDevAttrMaxGridDimX:
    case cudaDevAttrMaxPitch:
      return INT_MAX;
    case cudaDevAttrMaxGridDimY:
    case cudaDevAttrMaxGridDimZ:
      return 65535;
    case cudaDevAttrMaxThreadsPerMultiProcessor:
      return kMaxMultiprocessorThreads;
    case cudaDevAttrMaxBlocksPerMultiprocessor:
      return kMaxMultiprocessorBlocks;
    case cudaDevAttrMaxSharedMemoryPerBlock:
      return kDefaultSharedBytes;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      return kMaxBlockSharedBytes;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
      return kMaxBlockSharedBytes + kReservedSharedBytes;
    case cudaDevAttrReservedSharedMemoryPerBlock:
      return kReservedSharedBytes;
    case cudaDevAttrTotalConstantMemory:
    case cudaDevAttrMaxRegistersPerBlock:
    case cudaDevAttrMaxRegistersPerMultiprocessor:
      return 65536;
    case cudaDevAttrWarpSize:
    case cudaDevAttrTexturePitchAlignment:
      return 32;
    case cudaDevAttrTextureAlignment:
    case cudaDevAttrSurfaceAlignment:
      return 512;
    case cudaDevAttrAsyncEngineCount:
      return 3;
    case cudaDevAttrMemSyncDomainCount:
      return 4;
    case cudaDevAttrSingleToDoublePrecisionPerfRatio:
      return 2;
    case cudaDevAttrNumaId:
      return -1;
    case cudaDevAttrMemoryPoolSupportedHandleTypes:
      return cudaMemHandleTypePosixFileDescriptor | cudaMemHandleTypeFabric;
    case cudaDevAttrGpuOverlap:
    case cudaDevAttrCanMapHostMemory:
    case cudaDevAttrConcurrentKernels:
    case cudaDevAttrEccEnabled:
    case cudaDevAttrUnifiedAddressing:
    case cudaDevAttrStreamPrioritiesSupported:
    case cudaDevAttrGlobalL1CacheSupported:
    case cudaDevAttrLocalL1CacheSupported:
    case cudaDevAttrManagedMemory:
    case cudaDevAttrHostNativeAtomicSupported:
    case cudaDevAttrConcurrentManagedAccess:
    case cudaDevAttrComputePreemptionSupported:
    case cudaDevAttrCanUseHostPointerForRegisteredMem:
    case cudaDevAttrCooperativeLaunch:
    case cudaDevAttrHostRegisterSupported:
    case cudaDevAttrHostRegisterReadOnlySupported:
    case cudaDevAttrMemoryPoolsSupported:
    case cudaDevAttrClusterLaunch:
    case cudaDevAttrIpcEventSupport:
    case cudaDevAttrHostNumaMultinodeIpcSupported:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR:
      return 1;
    default:
      // The rest are features that it lacks, and the sizes of textures.
      if (attribute > 0 && attribute < cudaDevAttrMax) return 0;
      fail(cudaErrorInvalidValue, "there is no device attribute %d", attribute);
  }
}

}  // namespace uma::cuda::api
