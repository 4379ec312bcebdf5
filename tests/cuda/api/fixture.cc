#include "tests/cuda/api/fixture.h"

namespace uma::test {

const char kKernels[] = R"(
.version 8.4
.target sm_90
.address_size 64
.visible .global .align 4 .u32 table[3] = {7, 8, 9};

.visible .entry count(.param .u64 to, .param .u64 first) {
  .reg .b32 %r<2>; .reg .b64 %d<2>;
  ld.param.u64 %d0, [to]; ld.param.u32 %r0, [first];
  mov.u32 %r1, %tid.x; mad.wide.u32 %d0, %r1, 4, %d0;
  add.u32 %r0, %r0, %r1; st.global.u32 [%d0], %r0;
  ret;
}
.visible .entry add(.param .u64 to, .param .u64 from) {
  .reg .b32 %r<2>; .reg .b64 %d<2>;
  ld.param.u64 %d0, [to]; ld.param.u64 %d1, [from];
  mov.u32 %r1, %tid.x; mad.wide.u32 %d0, %r1, 4, %d0; mad.wide.u32 %d1, %r1, 4, %d1;
  ld.global.u32 %r0, [%d0]; ld.global.u32 %r1, [%d1];
  add.u32 %r0, %r0, %r1; st.global.u32 [%d0], %r0;
  ret;
}
.visible .entry gather(.param .u64 to, .param .u64 from) {
  .reg .b32 %r<2>; .reg .b64 %d<2>;
  ld.param.u64 %d0, [to]; ld.param.u64 %d1, [from];
  mov.u32 %r1, %tid.x; mad.wide.u32 %d0, %r1, 4, %d0; mad.wide.u32 %d1, %r1, 4, %d1;
  multimem.ld_reduce.relaxed.sys.global.add.u32 %r0, [%d1]; st.global.u32 [%d0], %r0;
  ret;
}
.visible .entry await(.param .u64 flag, .param .u64 value) {
  .reg .b32 %r<2>; .reg .b64 %d<2>; .reg .pred %p;
  ld.param.u64 %d0, [flag]; ld.param.u32 %r0, [value];
again:
  ld.volatile.global.u32 %r1, [%d0]; setp.ne.u32 %p, %r0, %r1; @%p bra again;
  ret;
}
)";

Values counting(uint32_t first, uint32_t step) {
  Values values(kWords);
  for (uint32_t& value : values) value = std::exchange(first, first + step);
  return values;
}

Gate::Gate(cudaStream_t stream) {
  using Flag = decltype(is_open_);
  const auto wait = [](void* flag) {
    (*std::unique_ptr<Flag>(static_cast<Flag*>(flag)))->wait(false);
  };
  OK(cudaLaunchHostFunc(stream, wait, new Flag(is_open_)));
}

void Gate::open() {
  *is_open_ = true;
  is_open_->notify_all();
}

void CudaTest::SetUp() {
  uma_device_info own{sizeof own};
  OK(uma_device_query(uma_device(), &own));
  device_ = own.index;
  OK(cudaSetDevice(device_));
}

void CudaTest::TearDown() {
  int devices = 0;
  OK(cudaGetDeviceCount(&devices));
  for (int device = 0; device < devices; ++device) {
    OK(cudaSetDevice(device));
    OK(cudaDeviceReset());
  }
}

CUfunction CudaTest::kernel(const char* name) {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  OK(cuModuleLoadData(&module, kKernels));
  OK(cuModuleGetFunction(&function, module, name));
  return function;
}

uint32_t* CudaTest::allocate() {
  uint32_t* memory = nullptr;
  OK(cudaMalloc(&memory, kBytes));
  OK(cudaMemcpy(memory, Values(kWords).data(), kBytes, cudaMemcpyHostToDevice));
  return memory;
}

cudaStream_t CudaTest::new_stream(unsigned flags) {
  cudaStream_t stream = nullptr;
  OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

cudaEvent_t CudaTest::new_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  OK(cudaEventCreateWithFlags(&event, flags));
  return event;
}

Values CudaTest::read(const void* memory) {
  Values values(kWords);
  OK(cudaMemcpy(values.data(), memory, kBytes, cudaMemcpyDefault));
  return values;
}

cudaError_t CudaTest::launch(const char* name, const void* first, uint64_t second,
                             cudaStream_t stream) {
  void* arguments[] = {static_cast<void*>(&first), &second};
  return cudaLaunchKernel(kernel(name), 1, kWords, arguments, 0, stream);
}

std::string CudaTest::fault_of(const char* name, const void* first, uint64_t second,
                               cudaError_t expected) {
  begin_listening();
  const cudaError_t launched = launch(name, first, second);
  const cudaError_t ended = cudaDeviceSynchronize();
  std::string printed = heard();
  EXPECT_EQ(launched, cudaSuccess);
  EXPECT_EQ(ended, expected) << printed;
  return printed;
}

CUmemAllocationProp CudaTest::on_device(int device, int handle_types) {
  return {CU_MEM_ALLOCATION_TYPE_PINNED,
          static_cast<CUmemAllocationHandleType>(handle_types),
          {CU_MEM_LOCATION_TYPE_DEVICE, device}};
}

uint32_t* CudaTest::map(CUmemGenericAllocationHandle handle, int device) {
  CUdeviceptr reserved = 0;
  OK(cuMemAddressReserve(&reserved, kChunk, 0, 0, 0));
  OK(cuMemMap(reserved, kChunk, 0, handle, 0));
  auto* memory = reinterpret_cast<uint32_t*>(reserved);
  if (device >= 0) give_access(memory, device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
  return memory;
}

void CudaTest::give_access(void* memory, int device, CUmemAccess_flags access, size_t bytes) {
  const CUmemAccessDesc right{{CU_MEM_LOCATION_TYPE_DEVICE, device}, access};
  OK(cuMemSetAccess(address(memory), bytes, &right, 1));
}

void CudaTest::unmap(void* memory) {
  OK(cuMemUnmap(address(memory), kChunk));
  OK(cuMemAddressFree(address(memory), kChunk));
}

}  // namespace uma::test
