// Memory and events of other processes. It runs on two nodes, with two ranks on each.
#include <nvml.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstring>

#include "tests/cuda/api/fixture.h"

namespace uma::test {
namespace {

class Sharing : public CudaTest {
 protected:
  template <class T>
  static std::array<T, 4> from_all(const T& own) {
    std::array<T, 4> all{};
    OK(uma_allgather(UMA_WORLD, all.data(), &own, sizeof own));
    return all;
  }

  static void meet() {
    OK(cudaDeviceSynchronize());
    OK(uma_barrier(UMA_WORLD));
  }

  void TearDown() override {
    OK(uma_barrier(UMA_WORLD));
    CudaTest::TearDown();
  }

  const int rank_ = uma_rank();
  const int neighbour_ = rank_ ^ 1;
  const int remote_ = rank_ ^ 2;
};

TEST_F(Sharing, EachNodeIsAHostOfItsOwnInOneClique) {
  utsname own{};
  OK(uname(&own));
  char name[sizeof own.nodename];
  OK(gethostname(name, sizeof name));
  EXPECT_STREQ(name, own.nodename);
  EXPECT_EQ(gethostname(name, 3), -1);
  const auto hosts = from_all(own);
  EXPECT_STREQ(hosts[neighbour_].nodename, own.nodename);
  EXPECT_STRNE(hosts[remote_].nodename, own.nodename);

  nvmlDevice_t gpu = nullptr;
  nvmlGpuFabricInfoV_t fabric{nvmlGpuFabricInfo_v2};
  OK(nvmlInit());
  OK(nvmlDeviceGetHandleByIndex(device_, &gpu));
  OK(nvmlDeviceGetGpuFabricInfoV(gpu, &fabric));
  OK(nvmlShutdown());
  EXPECT_EQ(fabric.state, NVML_GPU_FABRIC_STATE_COMPLETED);
  const nvmlGpuFabricInfoV_t other = from_all(fabric)[remote_];
  EXPECT_EQ(std::to_array(other.clusterUuid), std::to_array(fabric.clusterUuid));
  EXPECT_EQ(other.cliqueId, fabric.cliqueId);
  cudaDeviceProp properties{};
  OK(cudaGetDeviceProperties(&properties, device_));
  EXPECT_EQ(properties.major, 10);
  EXPECT_NE(std::memcmp(from_all(properties.uuid)[remote_].bytes, properties.uuid.bytes,
                        sizeof properties.uuid),
            0);
}

TEST_F(Sharing, IpcHandlesWorkWithinANode) {
  uint32_t* own = allocate();
  cudaIpcMemHandle_t handle{};
  OK(cudaIpcGetMemHandle(&handle, own));
  const auto handles = from_all(handle);
  void* other = nullptr;
  EXPECT_EQ(cudaIpcOpenMemHandle(&other, handles[remote_], cudaIpcMemLazyEnablePeerAccess),
            cudaErrorInvalidResourceHandle);
  EXPECT_EQ(cudaIpcOpenMemHandle(&other, handle, cudaIpcMemLazyEnablePeerAccess),
            cudaErrorDeviceUninitialized);
  EXPECT_EQ(cudaIpcOpenMemHandle(&other, {}, cudaIpcMemLazyEnablePeerAccess),
            cudaErrorInvalidResourceHandle);
  for (int each = 0; each < 2; ++each)
    OK(cudaIpcOpenMemHandle(&other, handles[neighbour_], cudaIpcMemLazyEnablePeerAccess));
  OK(cudaIpcCloseMemHandle(other));
  OK(launch("count", other, rank_));
  meet();
  EXPECT_EQ(read(own), counting(neighbour_));
  OK(cudaIpcCloseMemHandle(other));
  EXPECT_EQ(cudaIpcCloseMemHandle(other), cudaErrorInvalidValue);
  EXPECT_HAS(fault_of("count", reinterpret_cast<void*>(from_all(address(own))[remote_]), 0),
             "IPC or fabric handle");
}

TEST_F(Sharing, AnEventOrdersTwoProcesses) {
  cudaEvent_t own = new_event(cudaEventInterprocess | cudaEventDisableTiming);
  cudaIpcEventHandle_t handle{};
  OK(cudaIpcGetEventHandle(&handle, own));
  Gate gate(new_stream());
  OK(cudaEventRecord(own));
  cudaEvent_t other = nullptr;
  OK(cudaIpcOpenEventHandle(&other, from_all(handle)[neighbour_]));
  cudaStream_t stream = new_stream(cudaStreamNonBlocking);
  OK(cudaStreamWaitEvent(stream, other));
  EXPECT_EQ(cudaEventQuery(other), cudaErrorNotReady);
  EXPECT_EQ(cudaStreamQuery(stream), cudaErrorNotReady);
  OK(uma_barrier(UMA_WORLD));
  gate.open();
  OK(cudaStreamSynchronize(stream));
  OK(cudaEventQuery(other));
}

TEST_F(Sharing, AnEventFailsIfItsWorkFailed) {
  cudaEvent_t event = new_event(cudaEventInterprocess | cudaEventDisableTiming);
  cudaIpcEventHandle_t handle{};
  OK(cudaIpcGetEventHandle(&handle, event));
  handle = from_all(handle)[neighbour_];
  begin_listening();
  if (device_ == 0) {
    const Gate gate(nullptr);
    OK(launch("count", nullptr, 0));
    OK(cudaEventRecord(event));
  } else {
    OK(cudaIpcOpenEventHandle(&event, handle));
  }
  OK(uma_barrier(UMA_WORLD));
  EXPECT_EQ(cudaEventSynchronize(event),
            device_ == 0 ? cudaErrorIllegalAddress : cudaErrorLaunchFailure);
  EXPECT_HAS(heard(), device_ == 0 ? "null pointer" : "before its work was done");
}

TEST_F(Sharing, AnIpcMappingLastsAsLongAsAnyContextThatOpenedIt) {
  uint32_t* own = allocate();
  cudaIpcMemHandle_t handle{};
  OK(cudaIpcGetMemHandle(&handle, own));
  handle = from_all(handle)[neighbour_];
  void* other = nullptr;
  CUcontext contexts[2] = {};
  for (int device = 0; device < 2; ++device) {
    OK(cuCtxCreate(&contexts[device], 0, device));
    OK(cudaIpcOpenMemHandle(&other, handle, cudaIpcMemLazyEnablePeerAccess));
  }
  OK(cuCtxDestroy(contexts[0]));
  OK(launch("count", other, rank_));
  OK(cuCtxDestroy(contexts[1]));
  EXPECT_EQ(cuMemGetAddressRange(nullptr, nullptr, address(other)), CUDA_ERROR_NOT_FOUND);
  OK(cuCtxPopCurrent(nullptr));
  meet();
  EXPECT_EQ(read(own), counting(neighbour_));
}

TEST_F(Sharing, ADescriptorKeepsItsMemory) {
  const CUmemAllocationProp properties =
      on_device(device_, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  CUmemGenericAllocationHandle handle = 0;
  OK(cuMemCreate(&handle, kChunk, &properties, 0));
  uint32_t* memory = map(handle, device_);
  OK(launch("count", memory, 11));
  OK(cudaDeviceSynchronize());
  CUmemFabricHandle fabric{};
  EXPECT_EQ(cuMemExportToShareableHandle(&fabric, handle, CU_MEM_HANDLE_TYPE_FABRIC, 0),
            CUDA_ERROR_INVALID_VALUE);
  int descriptor = -1;
  OK(cuMemExportToShareableHandle(&descriptor, handle, properties.requestedHandleTypes, 0));
  const intptr_t copy = dup(descriptor);
  close(descriptor);
  unmap(memory);
  OK(cuMemRelease(handle));
  EXPECT_EQ(cuMemImportFromShareableHandle(&handle, reinterpret_cast<void*>(1),
                                           properties.requestedHandleTypes),
            CUDA_ERROR_INVALID_VALUE);
  OK(cuMemImportFromShareableHandle(&handle, reinterpret_cast<void*>(copy),
                                    properties.requestedHandleTypes));
  close(static_cast<int>(copy));
  memory = map(handle, device_);
  EXPECT_EQ(read(memory), counting(11));
  unmap(memory);
  OK(cuMemRelease(handle));
}

TEST_F(Sharing, FabricHandlesCrossNodesThroughASwitch) {
  const CUmemAllocationProp properties = on_device(device_, CU_MEM_HANDLE_TYPE_FABRIC);
  CUmemGenericAllocationHandle own = 0;
  CUmemGenericAllocationHandle other = 0;
  CUmemFabricHandle handle{};
  OK(cuMemCreate(&own, kChunk, &properties, 0));
  OK(cuMemExportToShareableHandle(&handle, own, CU_MEM_HANDLE_TYPE_FABRIC, 0));
  handle = from_all(handle)[remote_];
  OK(cuMemImportFromShareableHandle(&other, &handle, CU_MEM_HANDLE_TYPE_FABRIC));
  uint32_t* near = map(own, device_);
  uint32_t* far = map(other, device_);
  uma_counters before{sizeof before};
  uma_counters after{sizeof after};
  OK(uma_counters_query(&before));
  OK(cudaMemcpy(far + kChunk / 8, near, kChunk / 2, cudaMemcpyDeviceToDevice));
  OK(launch("count", far, rank_));
  OK(cuStreamWriteValue32(nullptr, address(far + kWords), 1, 0));
  OK(cuStreamWaitValue32(nullptr, address(near + kWords), 1, CU_STREAM_WAIT_VALUE_EQ));
  EXPECT_EQ(read(near), counting(remote_));
  OK(uma_counters_query(&after));
  EXPECT_GE(after.bytes_sent - before.bytes_sent, kChunk / 2);
  meet();
  unmap(near);
  unmap(far);
  OK(cuMemRelease(own));
  OK(cuMemRelease(other));
}

TEST_F(Sharing, APoolsAllocationsCrossNodes) {
  const cudaMemPoolProps properties{
      cudaMemAllocationTypePinned, cudaMemHandleTypeFabric, {cudaMemLocationTypeDevice, device_}};
  cudaMemPool_t own = nullptr;
  cudaMemPool_t other = nullptr;
  cudaMemFabricHandle_t handle{};
  cudaMemPoolPtrExportData data{};
  void* near = nullptr;
  void* far = nullptr;
  OK(cudaMemPoolCreate(&own, &properties));
  OK(cudaMallocFromPoolAsync(&near, kBytes, own, nullptr));
  OK(cudaMemPoolExportToShareableHandle(&handle, own, cudaMemHandleTypeFabric, 0));
  OK(cudaMemPoolExportPointer(&data, near));
  handle = from_all(handle)[remote_];
  data = from_all(data)[remote_];
  OK(cudaMemPoolImportFromShareableHandle(&other, &handle, cudaMemHandleTypeFabric, 0));
  const cudaMemAccessDesc right{properties.location, cudaMemAccessFlagsProtReadWrite};
  OK(cudaMemPoolSetAccess(other, &right, 1));
  OK(cudaMemPoolImportPointer(&far, other, &data));
  OK(launch("count", far, rank_));
  meet();
  EXPECT_EQ(read(near), counting(remote_));
  for (void* memory : {far, near}) OK(cudaFree(memory));
  for (cudaMemPool_t pool : {other, own}) OK(cudaMemPoolDestroy(pool));
}

TEST_F(Sharing, AMulticastObjectReachesEveryCopy) {
  CUmemGenericAllocationHandle object = 0;
  CUmemFabricHandle handle{};
  if (rank_ == 0) {
    const CUmulticastObjectProp properties{4, kChunk, CU_MEM_HANDLE_TYPE_FABRIC, 0};
    OK(cuMulticastCreate(&object, &properties));
    OK(cuMemExportToShareableHandle(&handle, object, CU_MEM_HANDLE_TYPE_FABRIC, 0));
  }
  handle = from_all(handle)[0];
  if (rank_ != 0) {
    OK(cuMemImportFromShareableHandle(&object, &handle, CU_MEM_HANDLE_TYPE_FABRIC));
  }
  OK(cuMulticastAddDevice(object, device_));
  const CUmemAllocationProp properties = on_device(device_, CU_MEM_HANDLE_TYPE_FABRIC);
  CUmemGenericAllocationHandle memory = 0;
  OK(cuMemCreate(&memory, kChunk, &properties, 0));
  uint32_t* own = map(memory, device_);
  OK(rank_ % 2 == 0 ? cuMulticastBindMem(object, 0, memory, 0, kChunk, 0)
                    : cuMulticastBindAddr(object, 0, address(own), kChunk, 0));
  uint32_t* all = map(object, device_);
  uint32_t* sum = allocate();
  OK(launch("count", own, rank_));
  meet();
  OK(launch("gather", sum, address(all)));
  EXPECT_EQ(read(sum), counting(0 + 1 + 2 + 3, 4));
  meet();
  if (rank_ == 3) {
    OK(cudaMemcpy(all, counting(50).data(), kBytes, cudaMemcpyHostToDevice));
  }
  meet();
  EXPECT_EQ(read(own), counting(50));
  meet();
  unmap(all);
  OK(cuMulticastUnbind(object, device_, 0, kChunk));
  EXPECT_EQ(cuMulticastUnbind(object, device_, 0, kChunk), CUDA_ERROR_INVALID_VALUE);
  unmap(own);
  OK(cuMemRelease(object));
  OK(cuMemRelease(memory));
}

}  // namespace
}  // namespace uma::test
