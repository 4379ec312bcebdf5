/* Pointer types for what cuGetProcAddress gives. */
#ifndef CUDATYPEDEFS_H
#define CUDATYPEDEFS_H

#include "cuda.h"

/* `version` is the release in which the call got the signature that it has in cuda.h. */
#define __UMA_POINTER_TYPES(name, version) \
  typedef __typeof__(&name) PFN_##name##_v##version, PFN_##name

__UMA_POINTER_TYPES(cuInit, 2000);
__UMA_POINTER_TYPES(cuDeviceGet, 2000);
__UMA_POINTER_TYPES(cuDeviceGetCount, 2000);
__UMA_POINTER_TYPES(cuDeviceGetName, 2000);
__UMA_POINTER_TYPES(cuDeviceGetAttribute, 2000);
__UMA_POINTER_TYPES(cuCtxGetDevice, 2000);
__UMA_POINTER_TYPES(cuCtxSynchronize, 2000);
__UMA_POINTER_TYPES(cuModuleLoad, 2000);
__UMA_POINTER_TYPES(cuModuleLoadData, 2000);
__UMA_POINTER_TYPES(cuModuleUnload, 2000);
__UMA_POINTER_TYPES(cuModuleGetFunction, 2000);
__UMA_POINTER_TYPES(cuStreamCreate, 2000);
__UMA_POINTER_TYPES(cuStreamSynchronize, 2000);
__UMA_POINTER_TYPES(cuStreamQuery, 2000);
__UMA_POINTER_TYPES(cuEventCreate, 2000);
__UMA_POINTER_TYPES(cuEventRecord, 2000);
__UMA_POINTER_TYPES(cuEventQuery, 2000);
__UMA_POINTER_TYPES(cuEventSynchronize, 2000);
__UMA_POINTER_TYPES(cuEventElapsedTime, 2000);
__UMA_POINTER_TYPES(cuModuleLoadDataEx, 2010);
__UMA_POINTER_TYPES(cuDriverGetVersion, 2020);
__UMA_POINTER_TYPES(cuFuncGetAttribute, 2020);
__UMA_POINTER_TYPES(cuMemHostAlloc, 2020);
__UMA_POINTER_TYPES(cuDeviceTotalMem, 3020);
__UMA_POINTER_TYPES(cuCtxCreate, 3020);
__UMA_POINTER_TYPES(cuMemAlloc, 3020);
__UMA_POINTER_TYPES(cuMemFree, 3020);
__UMA_POINTER_TYPES(cuMemGetInfo, 3020);
__UMA_POINTER_TYPES(cuMemGetAddressRange, 3020);
__UMA_POINTER_TYPES(cuMemHostGetDevicePointer, 3020);
__UMA_POINTER_TYPES(cuModuleGetGlobal, 3020);
__UMA_POINTER_TYPES(cuStreamWaitEvent, 3020);
__UMA_POINTER_TYPES(cuMemcpyHtoD, 3020);
__UMA_POINTER_TYPES(cuMemcpyDtoH, 3020);
__UMA_POINTER_TYPES(cuMemcpyDtoD, 3020);
__UMA_POINTER_TYPES(cuMemsetD8, 3020);
__UMA_POINTER_TYPES(cuMemsetD32, 3020);
__UMA_POINTER_TYPES(cuCtxDestroy, 4000);
__UMA_POINTER_TYPES(cuCtxGetCurrent, 4000);
__UMA_POINTER_TYPES(cuCtxSetCurrent, 4000);
__UMA_POINTER_TYPES(cuCtxPushCurrent, 4000);
__UMA_POINTER_TYPES(cuCtxPopCurrent, 4000);
__UMA_POINTER_TYPES(cuCtxEnablePeerAccess, 4000);
__UMA_POINTER_TYPES(cuDeviceCanAccessPeer, 4000);
__UMA_POINTER_TYPES(cuLaunchKernel, 4000);
__UMA_POINTER_TYPES(cuPointerGetAttribute, 4000);
__UMA_POINTER_TYPES(cuMemcpy, 4000);
__UMA_POINTER_TYPES(cuMemcpyAsync, 4000);
__UMA_POINTER_TYPES(cuStreamDestroy, 4000);
__UMA_POINTER_TYPES(cuEventDestroy, 4000);
__UMA_POINTER_TYPES(cuDeviceGetPCIBusId, 4010);
__UMA_POINTER_TYPES(cuIpcGetMemHandle, 4010);
__UMA_POINTER_TYPES(cuIpcCloseMemHandle, 4010);
__UMA_POINTER_TYPES(cuGetErrorString, 6000);
__UMA_POINTER_TYPES(cuGetErrorName, 6000);
__UMA_POINTER_TYPES(cuPointerSetAttribute, 6000);
__UMA_POINTER_TYPES(cuMemAllocManaged, 6000);
__UMA_POINTER_TYPES(cuDevicePrimaryCtxRetain, 7000);
__UMA_POINTER_TYPES(cuDevicePrimaryCtxGetState, 7000);
__UMA_POINTER_TYPES(cuPointerGetAttributes, 7000);
__UMA_POINTER_TYPES(cuFuncSetAttribute, 9000);
__UMA_POINTER_TYPES(cuLaunchCooperativeKernel, 9000);
__UMA_POINTER_TYPES(cuDeviceGetUuid, 9020);
__UMA_POINTER_TYPES(cuStreamGetCtx, 9020);
__UMA_POINTER_TYPES(cuMemAddressReserve, 10020);
__UMA_POINTER_TYPES(cuMemAddressFree, 10020);
__UMA_POINTER_TYPES(cuMemCreate, 10020);
__UMA_POINTER_TYPES(cuMemGetAllocationGranularity, 10020);
__UMA_POINTER_TYPES(cuMemExportToShareableHandle, 10020);
__UMA_POINTER_TYPES(cuMemImportFromShareableHandle, 10020);
__UMA_POINTER_TYPES(cuMemMap, 10020);
__UMA_POINTER_TYPES(cuMemRelease, 10020);
__UMA_POINTER_TYPES(cuMemSetAccess, 10020);
__UMA_POINTER_TYPES(cuMemGetAccess, 10020);
__UMA_POINTER_TYPES(cuMemUnmap, 10020);
__UMA_POINTER_TYPES(cuMemGetAllocationPropertiesFromHandle, 10020);
__UMA_POINTER_TYPES(cuMemRetainAllocationHandle, 11000);
__UMA_POINTER_TYPES(cuDevicePrimaryCtxRelease, 11000);
__UMA_POINTER_TYPES(cuIpcOpenMemHandle, 11000);
__UMA_POINTER_TYPES(cuLaunchKernelEx, 11060);
__UMA_POINTER_TYPES(cuMemGetHandleForAddressRange, 11070);
__UMA_POINTER_TYPES(cuStreamBatchMemOp, 11070);
__UMA_POINTER_TYPES(cuStreamWaitValue32, 11070);
__UMA_POINTER_TYPES(cuStreamWaitValue64, 11070);
__UMA_POINTER_TYPES(cuStreamWriteValue32, 11070);
__UMA_POINTER_TYPES(cuStreamWriteValue64, 11070);
__UMA_POINTER_TYPES(cuGetProcAddress, 12000);
__UMA_POINTER_TYPES(cuMulticastAddDevice, 12010);
__UMA_POINTER_TYPES(cuMulticastBindMem, 12010);
__UMA_POINTER_TYPES(cuMulticastBindAddr, 12010);
__UMA_POINTER_TYPES(cuMulticastCreate, 12010);
__UMA_POINTER_TYPES(cuMulticastGetGranularity, 12010);
__UMA_POINTER_TYPES(cuMulticastUnbind, 12010);

typedef __typeof__(&cuCtxCreate_v3) PFN_cuCtxCreate_v11040;
typedef __typeof__(&cuCtxCreate_v4) PFN_cuCtxCreate_v12050;
typedef __typeof__(&cuDeviceGetUuid) PFN_cuDeviceGetUuid_v11040;
typedef CUresult (*PFN_cuGetProcAddress_v11030)(const char* symbol, void** function, int version,
                                                cuuint64_t flags);

#undef __UMA_POINTER_TYPES
#endif
