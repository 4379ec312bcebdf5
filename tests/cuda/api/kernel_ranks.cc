// Modules, launches, and the faults of kernels.
#include "tests/cuda/api/fixture.h"

namespace uma::test {
namespace {

using Kernels = CudaTest;

TEST_F(Kernels, AModuleHasVariablesAndParameters) {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  CUdeviceptr table = 0;
  size_t bytes = 0;
  OK(cuModuleLoadData(&module, kKernels));
  OK(cuModuleGetGlobal(&table, &bytes, module, "table"));
  EXPECT_EQ(cuModuleGetFunction(&function, module, "table"), CUDA_ERROR_NOT_FOUND);
  OK(cuModuleGetFunction(&function, module, "add"));
  CUdeviceptr packed[] = {table, table};
  size_t packed_bytes = sizeof packed;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE,
                   &packed_bytes, CU_LAUNCH_PARAM_END};
  OK(cuLaunchKernel(function, 1, 1, 1, 2, 1, 1, 0, nullptr, nullptr, extra));
  Values values(bytes / 4);
  OK(cuMemcpyDtoH(values.data(), table, bytes));
  EXPECT_EQ(values, (Values{14, 16, 9}));
  OK(cuModuleUnload(module));
  EXPECT_EQ(cuLaunchKernel(function, 1, 1, 1, 2, 1, 1, 0, nullptr, nullptr, extra),
            CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(Kernels, ALibraryServesEveryContext) {
  CUlibrary library = nullptr;
  CUkernel add = nullptr;
  OK(cuLibraryLoadData(&library, kKernels, nullptr, nullptr, 0, nullptr, nullptr, 0));
  EXPECT_EQ(cuLibraryGetKernel(&add, library, "table"), CUDA_ERROR_NOT_FOUND);
  OK(cuLibraryGetKernel(&add, library, "add"));
  CUdeviceptr table = 0;
  void* arguments[] = {&table, &table};
  // Each context has its own table, and the last has been reset.
  for (const int device : {0, 1, 0}) {
    OK(cudaSetDevice(device));
    OK(cuLibraryGetGlobal(&table, nullptr, library, "table"));
    OK(cuLaunchKernel(reinterpret_cast<CUfunction>(add), 1, 1, 1, 1, 1, 1, 0, nullptr, arguments,
                      nullptr));
    CUgraph graph = nullptr;
    CUgraphNode node = nullptr;
    CUgraphExec executable = nullptr;
    const CUDA_KERNEL_NODE_PARAMS again{nullptr, 1, 1, 1, 1, 1, 1, 0, arguments, nullptr, add};
    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddKernelNode(&node, graph, nullptr, 0, &again));
    OK(cuGraphInstantiate(&executable, graph, 0));
    OK(cuGraphLaunch(executable, nullptr));
    uint32_t first = 0;
    OK(cuMemcpyDtoH(&first, table, sizeof first));
    EXPECT_EQ(first, 28U);
    OK(cudaDeviceReset());
  }
  OK(cuLibraryUnload(library));
  EXPECT_EQ(cuKernelGetLibrary(&library, add), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(Kernels, TextsAreLinked) {
  std::string user = R"(.version 8.4
.target sm_90
.address_size 64
.extern .global .align 4 .u32 table[3];
.visible .entry fetch(.param .u64 to) {
  .reg .b32 %r; .reg .b64 %d;
  ld.param.u64 %d, [to]; ld.global.u32 %r, [table+4]; st.global.u32 [%d], %r;
  ret;
})";
  std::string kernels = kKernels;
  CUlinkState link = nullptr;
  OK(cuLinkCreate(0, nullptr, nullptr, &link));
  for (std::string* each : {&kernels, &user})
    OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, each->data(), each->size(), nullptr, 0, nullptr,
                     nullptr));
  void* image = nullptr;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  OK(cuLinkComplete(link, &image, nullptr));
  OK(cuModuleLoadData(&module, image));
  OK(cuLinkDestroy(link));
  OK(cuModuleGetFunction(&function, module, "fetch"));
  uint32_t* memory = allocate();
  void* arguments[] = {static_cast<void*>(&memory)};
  OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT_EQ(read(memory)[0], 8U);
}

TEST_F(Kernels, BadTextIsRefusedWithItsLine) {
  char log[200] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
  CUmodule module = nullptr;
  begin_listening();
  EXPECT_EQ(
      cuModuleLoadDataEx(&module, ".version 8.4\n.target sm_90\n.nonsense\n", 2, options, values),
      CUDA_ERROR_INVALID_PTX);
  EXPECT_EQ(cuModuleLoadData(&module, ".version 8.8\n.target sm_120\n.address_size 64\n"),
            CUDA_ERROR_NO_BINARY_FOR_GPU);
  EXPECT_EQ(cuModuleLoad(&module, "/"), CUDA_ERROR_FILE_NOT_FOUND);
  const std::string printed = heard();
  EXPECT_HAS(log, "the module:3:");
  EXPECT_HAS(printed, log);
  EXPECT_HAS(printed, "rebuild it with -arch=sm_90");
}

TEST_F(Kernels, NvidiasBinariesAreRefused) {
  const struct {
    uint32_t magic = 0x4662'43B1;
    uint32_t version = 1;
    const char* data = "\x50\xED\x55\xBA\x01";
  } wrapper;
  for (const void* image :
       std::initializer_list<const void*>{&wrapper, wrapper.data, "\177ELF\2"}) {
    CUmodule module = nullptr;
    begin_listening();
    EXPECT_EQ(cuModuleLoadData(&module, image), CUDA_ERROR_NO_BINARY_FOR_GPU);
    EXPECT_HAS(heard(), "rebuild it with uma-nvcc");
  }
}

TEST_F(Kernels, ALaunchBeyondTheLimitsFailsAndTheDeviceGoesOn) {
  uint32_t* memory = allocate();
  uint64_t first = 1;
  void* arguments[] = {static_cast<void*>(&memory), &first};
  CUfunction count = kernel("count");
  EXPECT_EQ(cudaLaunchKernel(count, 0, 1, arguments, 0, nullptr), cudaErrorInvalidConfiguration);
  EXPECT_EQ(cudaLaunchKernel(count, 1, dim3(32, 33), arguments, 0, nullptr),
            cudaErrorInvalidConfiguration);
  EXPECT_EQ(cudaLaunchKernel(count, 1, 1, nullptr, 0, nullptr), cudaErrorInvalidValue);
  EXPECT_EQ(cudaLaunchKernel(&first, 1, 1, arguments, 0, nullptr), cudaErrorInvalidDeviceFunction);
  EXPECT_EQ(cudaLaunchCooperativeKernel(count, 265, 1024, arguments, 0, nullptr),
            cudaErrorCooperativeLaunchTooLarge);
  cudaLaunchAttribute cluster{.id = cudaLaunchAttributeClusterDimension,
                              .val = {.clusterDim = {2, 1, 1}}};
  const cudaLaunchConfig_t config{3, kWords, 0, nullptr, &cluster, 1};
  EXPECT_EQ(cudaLaunchKernelExC(&config, count, arguments), cudaErrorInvalidClusterSize);
  EXPECT_EQ(cudaLaunchKernel(count, 1, kWords, arguments, 100 << 10, nullptr),
            cudaErrorInvalidValue);
  OK(cudaFuncSetAttribute(count, cudaFuncAttributeMaxDynamicSharedMemorySize, 100 << 10));
  int blocks = 0;
  OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, count, kWords, 100 << 10));
  EXPECT_EQ(blocks, 2);
  OK(cudaLaunchKernel(count, 1, kWords, arguments, 100 << 10, nullptr));
  EXPECT_EQ(read(memory), counting(1));
}

TEST_F(Kernels, AFaultIsStickyUntilAReset) {
  uint32_t* memory = nullptr;
  OK(cudaMalloc(&memory, 4096));
  const std::string printed = fault_of("count", memory + 1024 - 8, 0);
  for (const char* part : {"cudaErrorIllegalAddress", "kernel count", "thread (8,0,0)",
                           "past the end of the 4096 bytes from cudaMalloc"})
    EXPECT_HAS(printed, part);
  EXPECT_EQ(cudaGetLastError(), cudaErrorIllegalAddress);
  EXPECT_EQ(cudaGetLastError(), cudaErrorIllegalAddress);
  EXPECT_EQ(cudaMalloc(&memory, 4), cudaErrorIllegalAddress);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
  OK(cudaDeviceReset());
  OK(cudaGetLastError());
  memory = allocate();
  EXPECT_HAS(fault_of("count", reinterpret_cast<char*>(memory) + 2, 0, cudaErrorMisalignedAddress),
             "offset 2 of the 256 bytes");
}

TEST_F(Kernels, PageableMemoryIsOutOfReach) {
  const Values pageable(kWords);
  EXPECT_HAS(fault_of("count", pageable.data(), 0), "cudaMallocHost");
}

}  // namespace
}  // namespace uma::test
