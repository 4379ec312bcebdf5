// The kinds of memory, copies, pools and mappings, in one process.
#include <uma/managed.h>

#include <numeric>
#include <thread>

#include "tests/cuda/api/fixture.h"

namespace uma::test {
namespace {

class Memory : public CudaTest {
 protected:
  static cudaMemoryType type_of(const void* pointer) {
    cudaPointerAttributes attributes{};
    OK(cudaPointerGetAttributes(&attributes, pointer));
    return attributes.type;
  }

  static size_t available() {
    size_t bytes = 0;
    OK(cudaMemGetInfo(&bytes, nullptr));
    return bytes;
  }
};

TEST_F(Memory, KernelsReachEachKind) {
  uint32_t* pinned = nullptr;
  uint32_t* managed = nullptr;
  Values registered(kWords);
  OK(cudaMallocHost(&pinned, kBytes));
  OK(cudaMallocManaged(&managed, kBytes));
  EXPECT_EQ(type_of(registered.data()), cudaMemoryTypeUnregistered);
  OK(cudaHostRegister(registered.data(), kBytes, 0));
  EXPECT_EQ(cudaHostRegister(&registered[1], 4, 0), cudaErrorHostMemoryAlreadyRegistered);
  for (const auto& [memory, type] : {std::pair{allocate(), cudaMemoryTypeDevice},
                                     {pinned, cudaMemoryTypeHost},
                                     {managed, cudaMemoryTypeManaged},
                                     {registered.data(), cudaMemoryTypeHost}}) {
    EXPECT_EQ(type_of(memory + 1), type);
    OK(launch("count", memory, 9));
    EXPECT_EQ(read(memory), counting(9));
  }
  OK(cudaHostUnregister(registered.data()));
  EXPECT_HAS(fault_of("count", registered.data(), 0), "which are gone");
}

TEST_F(Memory, ItIsCountedAndComesBack) {
  const size_t before = available();
  void* memory = nullptr;
  OK(cudaMalloc(&memory, 8 * kChunk));
  EXPECT_LE(available(), before - 8 * kChunk);
  EXPECT_EQ(cudaMalloc(&memory, before), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaMalloc(&memory, SIZE_MAX), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
  OK(cudaGetLastError());
  OK(cudaDeviceReset());
  EXPECT_EQ(available(), before);
}

TEST_F(Memory, BadPointersAreRefused) {
  uint32_t* memory = allocate();
  Values host(2 * kWords);
  EXPECT_EQ(cudaMemcpy(memory + 1, host.data(), kBytes, cudaMemcpyHostToDevice),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(host.data(), memory, kBytes, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemset(memory, 0, SIZE_MAX), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFree(memory + 1), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFreeHost(memory), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMalloc(static_cast<void**>(nullptr), 4), cudaErrorInvalidValue);
  OK(cudaFree(memory));
  EXPECT_EQ(cudaFree(memory), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(host.data(), memory, 4, cudaMemcpyDefault), cudaErrorInvalidValue);
  OK(cudaDeviceSynchronize());
}

TEST_F(Memory, APageableSourceMayChangeOnceTheCopyIsQueued) {
  uint32_t* memory = allocate();
  Values source = counting(3);
  Gate gate(nullptr);
  OK(cudaMemcpyAsync(memory, source.data(), kBytes, cudaMemcpyHostToDevice));
  source.assign(kWords, 0);
  gate.open();
  EXPECT_EQ(read(memory), counting(3));
}

TEST_F(Memory, RowsAndSlicesAreCopiedAndFilled) {
  cudaPitchedPtr volume{};
  OK(cudaMalloc3D(&volume, {4, 3, 2}));
  OK(cudaMemset3D(volume, '.', {4, 3, 2}));
  OK(cudaMemcpy2D(static_cast<char*>(volume.ptr) + 1, volume.pitch, "ab-cd-", 3, 2, 2,
                  cudaMemcpyHostToDevice));
  OK(cuMemsetD2D16(address(volume.ptr) + 4 * volume.pitch + 2, volume.pitch, 'x' | 'y' << 8, 1, 2));
  std::string seen(18, ' ');
  const cudaMemcpy3DParms copy{.srcPos = {1, 0, 0},
                               .srcPtr = volume,
                               .dstPtr = {seen.data(), 3, 3, 3},
                               .extent = {3, 3, 2},
                               .kind = cudaMemcpyDeviceToHost};
  OK(cudaMemcpy3D(&copy));
  EXPECT_EQ(seen, "ab.cd........xy.xy");
  const CUDA_MEMCPY3D corner{.srcXInBytes = 2,
                             .srcY = 1,
                             .srcZ = 1,
                             .srcMemoryType = CU_MEMORYTYPE_DEVICE,
                             .srcDevice = address(volume.ptr),
                             .srcPitch = volume.pitch,
                             .srcHeight = 3,
                             .dstMemoryType = CU_MEMORYTYPE_HOST,
                             .dstHost = seen.data(),
                             .dstPitch = 2,
                             .dstHeight = 2,
                             .WidthInBytes = 2,
                             .Height = 2,
                             .Depth = 1};
  OK(cuMemcpy3D(&corner));
  EXPECT_EQ(seen.substr(0, 5), "xyxyd");
  EXPECT_EQ(cudaMemcpy2D(volume.ptr, volume.pitch, seen.data(), 2, 3, 2, cudaMemcpyHostToDevice),
            cudaErrorInvalidPitchValue);
}

TEST_F(Memory, ManagedMemoryFollowsAdviceAndPrefetches) {
  constexpr size_t kBlock = UMA_MANAGED_BLOCK_BYTES;
  char* memory = nullptr;
  OK(cudaMallocManaged(&memory, 2 * kBlock));
  const auto attribute = [&](cudaMemRangeAttribute which, size_t bytes) {
    int value = 99;
    OK(cudaMemRangeGetAttribute(&value, sizeof value, which, memory, bytes));
    return value;
  };
  memory[0] = 42;
  OK(cudaMemPrefetchAsync(memory, kBlock, 1));
  OK(cudaDeviceSynchronize());
  uma_page_info page{sizeof page};
  OK(uma_page_query(memory, &page));
  EXPECT_EQ(page.device, 1);
  EXPECT_EQ(attribute(cudaMemRangeAttributeLastPrefetchLocation, kBlock), 1);
  EXPECT_EQ(attribute(cudaMemRangeAttributeLastPrefetchLocation, 2 * kBlock), cudaInvalidDeviceId);
  OK(cudaMemAdvise(memory, kBlock, cudaMemAdviseSetReadMostly, 0));
  OK(cudaMemAdvise(memory, 2 * kBlock, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId));
  OK(cudaMemAdvise(memory, 2 * kBlock, cudaMemAdviseSetAccessedBy, 1));
  EXPECT_EQ(attribute(cudaMemRangeAttributeReadMostly, kBlock), 1);
  EXPECT_EQ(attribute(cudaMemRangeAttributeReadMostly, 2 * kBlock), 0);
  EXPECT_EQ(attribute(cudaMemRangeAttributePreferredLocation, 2 * kBlock), cudaCpuDeviceId);
  EXPECT_EQ(attribute(cudaMemRangeAttributeAccessedBy, 2 * kBlock), 1);
  EXPECT_EQ(memory[0], 42);
  EXPECT_EQ(cudaMemPrefetchAsync(allocate(), 4, 0), cudaErrorInvalidValue);
}

TEST_F(Memory, AKernelNeedsPeerAccessAndACopyDoesNot) {
  uint32_t* other = allocate();
  OK(cudaSetDevice(1));
  uint32_t* own = allocate();
  OK(launch("count", own, 1));
  OK(cudaMemcpyPeer(other, 0, own, 1, kBytes));
  EXPECT_EQ(read(other), counting(1));
  EXPECT_EQ(cudaDeviceDisablePeerAccess(0), cudaErrorPeerAccessNotEnabled);
  OK(cudaDeviceEnablePeerAccess(0, 0));
  EXPECT_EQ(cudaDeviceEnablePeerAccess(0, 0), cudaErrorPeerAccessAlreadyEnabled);
  OK(launch("add", other, address(own)));
  EXPECT_EQ(read(other), counting(2, 2));
  OK(cudaDeviceDisablePeerAccess(0));
  EXPECT_HAS(fault_of("count", other, 0), "peer access is not enabled");
  OK(cudaSetDevice(0));
  EXPECT_EQ(read(other), counting(2, 2));
}

TEST_F(Memory, APeerCopyIsOrderedWithBothDevices) {
  uint32_t* to = allocate();
  OK(cudaSetDevice(1));
  uint32_t* from = allocate();
  for (const int caller : {0, 1}) {
    OK(cudaSetDevice(1));
    Gate gate(nullptr);
    OK(launch("count", from, 1 + caller));
    OK(cudaSetDevice(caller));
    OK(cudaMemcpyPeer(to, 0, from, 1, kBytes));
    OK(cudaSetDevice(0));
    OK(launch("add", to, address(to)));
    EXPECT_EQ(cudaStreamQuery(nullptr), cudaErrorNotReady);
    gate.open();
    EXPECT_EQ(read(to), counting(2 + 2 * caller, 2));
  }
}

TEST_F(Memory, PinnedMemoryThatIsFreedUnderAnotherDeviceIsAFault) {
  for (const bool is_kernel : {true, false}) {
    uint32_t* flag = nullptr;
    OK(cudaMallocHost(&flag, kBytes));
    OK(cudaSetDevice(1));
    begin_listening();
    OK(is_kernel ? static_cast<int>(launch("await", flag, 1))
                 : cuStreamWaitValue32(nullptr, address(flag), 1, CU_STREAM_WAIT_VALUE_EQ));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    OK(cudaSetDevice(0));
    OK(cudaFreeHost(flag));
    OK(cudaSetDevice(1));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    EXPECT_HAS(heard(), "which are gone");
    OK(cudaDeviceReset());
    OK(cudaSetDevice(0));
  }
}

TEST_F(Memory, AnUploadWaitsWhenTooMuchIsStaged) {
  const std::vector<char> source(20 * kChunk);
  void* memory = nullptr;
  OK(cudaMalloc(&memory, source.size()));
  std::atomic<bool> has_run{false};
  Gate gate(nullptr);
  OK(cudaMemcpyAsync(memory, source.data(), source.size(), cudaMemcpyHostToDevice));
  OK(cudaLaunchHostFunc(
      nullptr,
      [](void* its) {
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
        *static_cast<std::atomic<bool>*>(its) = true;
      },
      &has_run));
  const std::jthread opener([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    gate.open();
  });
  OK(cudaMemcpyAsync(memory, source.data(), source.size(), cudaMemcpyHostToDevice));
  EXPECT_TRUE(has_run);
  OK(cudaDeviceSynchronize());
}

TEST_F(Memory, AFreeInAStreamWaitsForItsTurn) {
  const size_t before = available();
  cudaStream_t stream = new_stream();
  cudaMemPool_t pool = nullptr;
  const cudaMemPoolProps properties{.allocType = cudaMemAllocationTypePinned,
                                    .location = {cudaMemLocationTypeDevice, 0},
                                    .maxSize = kChunk};
  OK(cudaMemPoolCreate(&pool, &properties));
  uint32_t* sum = allocate();
  uint32_t* part = nullptr;
  Gate gate(stream);
  // The pool has room for only one.
  for (int each = 0; each < 3; ++each) {
    OK(cudaMallocFromPoolAsync(&part, kChunk, pool, stream));
    OK(launch("count", part, 1, stream));
    OK(launch("add", sum, address(part), stream));
    OK(cudaFreeAsync(part, stream));
  }
  EXPECT_EQ(cudaFreeAsync(part, stream), cudaErrorInvalidValue);
  gate.open();
  EXPECT_EQ(read(sum), counting(3, 3));
  EXPECT_EQ(cudaMallocFromPoolAsync(&part, 2 * kChunk, pool, stream), cudaErrorMemoryAllocation);
  uint64_t most = 0;
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemHigh, &most));
  EXPECT_EQ(most, kChunk);
  OK(cudaMemPoolDestroy(pool));
  OK(cudaFreeAsync(sum, stream));
  OK(cudaStreamSynchronize(stream));
  EXPECT_EQ(type_of(sum), cudaMemoryTypeUnregistered);
  OK(cudaDeviceReset());
  EXPECT_EQ(available(), before);
}

TEST_F(Memory, MappingsOfTwoDevicesFormOneRange) {
  const size_t before = available();
  CUdeviceptr range = 0;
  OK(cuMemAddressReserve(&range, 2 * kChunk, 0, 0, 0));
  for (int device = 0; device < 2; ++device) {
    CUmemGenericAllocationHandle handle = 0;
    const CUmemAllocationProp properties = on_device(device);
    EXPECT_EQ(cuMemCreate(&handle, 4096, &properties, 0), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemCreate(&handle, kChunk, &properties, 0));
    OK(cuMemMap(range + device * kChunk, kChunk, 0, handle, 0));
    EXPECT_EQ(cuMemMap(range, kChunk, 0, handle, 0), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemRelease(handle));
    EXPECT_EQ(cuMemRelease(handle), CUDA_ERROR_INVALID_VALUE);
  }
  auto* base = reinterpret_cast<uint32_t*>(range);
  uint32_t* across = base + kChunk / 4 - kWords / 2;
  EXPECT_EQ(cudaMemset(across, 0, 4), cudaErrorInvalidValue);
  give_access(base, 0, CU_MEM_ACCESS_FLAGS_PROT_READWRITE, 2 * kChunk);
  OK(launch("count", across, 6));
  EXPECT_EQ(read(across), counting(6));
  CUmemGenericAllocationHandle second = 0;
  OK(cuMemRetainAllocationHandle(&second, across + kWords));
  uint32_t* alias = map(second, 0);
  EXPECT_EQ(read(alias)[0], 6 + kWords / 2);
  unmap(alias);
  OK(cuMemRelease(second));
  give_access(base, 0, CU_MEM_ACCESS_FLAGS_PROT_READ, 2 * kChunk);
  EXPECT_HAS(fault_of("count", across, 0), "device 0 may only read");
  OK(cudaSetDevice(1));
  EXPECT_HAS(fault_of("await", across, 6), "cuMemSetAccess has not given device 1 access");
  EXPECT_EQ(cuMemAddressFree(range, 2 * kChunk), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemUnmap(range, kChunk / 2), CUDA_ERROR_INVALID_VALUE);
  OK(cuMemUnmap(range, 2 * kChunk));
  OK(cuMemAddressFree(range, 2 * kChunk));
  OK(cudaSetDevice(0));
  OK(cudaDeviceReset());
  EXPECT_EQ(available(), before);
}

TEST_F(Memory, TheHostReachesAMappingOfItsOwnMemory) {
  const CUmemAccessDesc right{{CU_MEM_LOCATION_TYPE_HOST_NUMA, 0},
                              CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .location = right.location};
  CUmemGenericAllocationHandle handle = 0;
  OK(cuMemCreate(&handle, kChunk, &properties, 0));
  uint32_t* memory = map(handle, -1);
  OK(cuMemSetAccess(address(memory), kChunk, &right, 1));
  std::iota(memory, memory + kWords, 1);
  give_access(memory, 0, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
  OK(launch("add", memory, address(memory)));
  OK(cudaDeviceSynchronize());
  EXPECT_EQ(Values(memory, memory + kWords), counting(2, 2));
  unmap(memory);
  OK(cuMemRelease(handle));
}

}  // namespace
}  // namespace uma::test
