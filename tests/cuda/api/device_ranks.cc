// What CUDA and NVML say of devices, their contexts, and finding calls by name.
#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <nvml.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <thread>

#include "tests/cuda/api/fixture.h"

namespace uma::test {
namespace {

using Devices = CudaTest;

TEST_F(Devices, CudaAndNvmlAgree) {
  nvmlDevice_t gpu = nullptr;
  EXPECT_EQ(nvmlDeviceGetHandleByIndex(0, &gpu), NVML_ERROR_UNINITIALIZED);
  OK(nvmlInit());
  unsigned count = 0;
  OK(nvmlDeviceGetCount(&count));
  EXPECT_EQ(count, 2U);
  EXPECT_EQ(nvmlDeviceGetHandleByIndex(2, &gpu), NVML_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(cudaSetDevice(2), cudaErrorInvalidDevice);
  char text[NVML_DEVICE_UUID_BUFFER_SIZE];
  OK(cudaDeviceGetPCIBusId(text, sizeof text, 1));
  OK(nvmlDeviceGetHandleByPciBusId(text, &gpu));
  // Some programs pass a struct that ends soon after the text.
  unsigned generation = 0;
  unsigned lanes = 0;
  OK(nvmlDeviceGetCurrPcieLinkGeneration(gpu, &generation));
  OK(nvmlDeviceGetCurrPcieLinkWidth(gpu, &lanes));
  EXPECT_EQ(std::pair(generation, lanes), std::pair(5U, 16U));
  nvmlPciInfo_t pci{};
  std::memset(pci.busId, '#', sizeof pci.busId);
  OK(nvmlDeviceGetPciInfo(gpu, &pci));
  EXPECT_STREQ(pci.busIdLegacy, text);
  EXPECT_EQ(std::string(pci.busId, sizeof pci.busId),
            "0000" + std::string(text) + '\0' + std::string(15, '#'));
  unsigned index = 0;
  OK(nvmlDeviceGetIndex(gpu, &index));
  EXPECT_EQ(index, 1U);
  cudaDeviceProp properties{};
  OK(cudaGetDeviceProperties(&properties, 1));
  OK(nvmlDeviceGetName(gpu, text, sizeof text));
  EXPECT_STREQ(text, properties.name);
  EXPECT_EQ(properties.major, 9);
  EXPECT_EQ(properties.maxGridSize[1], 65535);
  EXPECT_EQ(nvmlDeviceGetUUID(gpu, text, 8), NVML_ERROR_INSUFFICIENT_SIZE);
  OK(nvmlDeviceGetUUID(gpu, text, sizeof text));
  EXPECT_EQ(std::stoi(std::string(text, 4, 2), nullptr, 16),
            static_cast<unsigned char>(properties.uuid.bytes[0]));
  nvmlMemory_t memory{};
  OK(nvmlDeviceGetMemoryInfo(gpu, &memory));
  EXPECT_EQ(memory.total, properties.totalGlobalMem);
  nvmlFieldValue_t fields[] = {{NVML_FI_DEV_NVLINK_GET_STATE, 17},
                               {NVML_FI_DEV_NVLINK_GET_STATE, 18}};
  OK(nvmlDeviceGetFieldValues(gpu, 2, fields));
  EXPECT_EQ(fields[0].value.uiVal, NVML_FEATURE_ENABLED);
  EXPECT_EQ(fields[1].nvmlReturn, NVML_ERROR_INVALID_ARGUMENT);
  OK(nvmlShutdown());
  OK(cudaDeviceSynchronize());
}

TEST_F(Devices, EachThreadHasAStackOfContexts) {
  CUcontext primary = nullptr;
  CUcontext own = nullptr;
  CUdeviceptr memory = 0;
  int device = -1;
  OK(cuCtxGetCurrent(&primary));
  OK(cuCtxCreate(&own, 0, 1));
  OK(cudaGetDevice(&device));
  EXPECT_EQ(device, 1);
  OK(cuMemAlloc(&memory, 4));
  std::thread([] { EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_INVALID_CONTEXT); }).join();
  OK(cuCtxDestroy(own));
  EXPECT_EQ(cuCtxPushCurrent(own), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_EQ(cuMemFree(memory), CUDA_ERROR_INVALID_VALUE);
  OK(cuCtxGetCurrent(&own));
  EXPECT_EQ(own, primary);
  EXPECT_EQ(cuCtxDestroy(primary), CUDA_ERROR_INVALID_CONTEXT);
}

TEST_F(Devices, ARetainDuringTheLastReleaseGetsANewContext) {
  CUcontext context = nullptr;
  OK(cuDevicePrimaryCtxRetain(&context, 1));
  OK(cuCtxPushCurrent(context));
  Gate gate(nullptr);
  std::thread releaser([] { OK(cuDevicePrimaryCtxRelease(1)); });
  unsigned flags = 0;
  for (int is_active = 1; is_active != 0; std::this_thread::yield())
    OK(cuDevicePrimaryCtxGetState(1, &flags, &is_active));
  OK(cuDevicePrimaryCtxRetain(&context, 1));
  uint32_t* memory = allocate();
  gate.open();
  releaser.join();
  OK(launch("count", memory, 1));
  EXPECT_EQ(read(memory), counting(1));
  OK(cuCtxPopCurrent(nullptr));
  OK(cuDevicePrimaryCtxRelease(1));
}

TEST_F(Devices, CallsAreFoundByName) {
  void* function = nullptr;
  cudaDriverEntryPointQueryResult result{};
  OK(cudaGetDriverEntryPointByVersion("cuCtxCreate", &function, 11040, cudaEnableDefault, &result));
  EXPECT_EQ(function, reinterpret_cast<void*>(cuCtxCreate_v3));
  for (const char* missing : {"cuTexObjectCreate", "malloc", "cudaMalloc", ""}) {
    OK(cudaGetDriverEntryPoint(missing, &function, cudaEnableDefault, &result));
    EXPECT_EQ(function, nullptr);
    EXPECT_EQ(result, cudaDriverEntryPointSymbolNotFound);
  }
  const Gate gate(new_stream());
  EXPECT_EQ(cuStreamQuery(nullptr), CUDA_ERROR_NOT_READY);
  OK(cuGetProcAddress("cuStreamQuery", &function, CUDA_VERSION,
                      CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, nullptr));
  OK(reinterpret_cast<PFN_cuStreamQuery>(function)(nullptr));
}

TEST_F(Devices, TheLibrariesOpenUnderNvidiasNames) {
  for (const auto& [library, symbol] : {std::pair{"libcuda.so.1", "cuMemAlloc_v2"},
                                        {"libcudart.so.12", "cudaMalloc"},
                                        {"libnvidia-ml.so.1", "nvmlInit"}}) {
    void* opened = dlopen(library, RTLD_NOW);
    ASSERT_NE(opened, nullptr) << dlerror();
    EXPECT_NE(dlsym(opened, symbol), nullptr) << symbol;
    EXPECT_EQ(dlsym(opened, symbol), dlsym(RTLD_DEFAULT, symbol));
    dlclose(opened);
  }
}

TEST_F(Devices, WhatIsMissingNamesItself) {
  begin_listening();
  EXPECT_EQ(cudaCreateTextureObject(nullptr, nullptr, nullptr, nullptr), cudaErrorNotSupported);
  EXPECT_EQ(cuGetExportTable(nullptr, nullptr), CUDA_ERROR_NOT_SUPPORTED);
  EXPECT_EQ(nvmlDeviceGetPowerUsage(nullptr, nullptr), NVML_ERROR_NOT_SUPPORTED);
  const std::string printed = heard();
  for (const char* name :
       {"cudaCreateTextureObject", "cuGetExportTable", "nvmlDeviceGetPowerUsage"})
    EXPECT_HAS(printed, name);
}

TEST_F(Devices, TheLogSaysWhyACallFailed) {
  begin_listening();
  setenv("UMA_LOG", "warning", 1);
  EXPECT_EQ(cudaSetDevice(7), cudaErrorInvalidDevice);
  unsetenv("UMA_LOG");
  EXPECT_HAS(heard(), "cudaSetDevice: cudaErrorInvalidDevice: there is no device 7");
}

TEST_F(Devices, AForkedChildGetsAnError) {
  const pid_t child = fork();
  if (child == 0) _exit(cudaDeviceSynchronize());
  int status = 0;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(WEXITSTATUS(status), cudaErrorInitializationError);
}

}  // namespace
}  // namespace uma::test
