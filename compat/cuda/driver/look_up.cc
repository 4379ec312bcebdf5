// Finding the driver's calls by name, and those that it does not have.
#include <dlfcn.h>

#include <cctype>

#include "compat/cuda/core/devices.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

namespace {

// Calls whose signature changed in a release, the latest first.
struct Revision {
  std::string_view name;
  int since;
  const char* symbol;
};
constexpr Revision kRevisions[] = {
    {"cuCtxCreate", 12050, "cuCtxCreate_v4"},
    {"cuCtxCreate", 11040, "cuCtxCreate_v3"},
    {"cuGetProcAddress", 12000, "cuGetProcAddress"},
    {"cuGetProcAddress", 0, "cuGetProcAddress_v1"},
    {"cuGraphInstantiate", 12000, "cuGraphInstantiate"},
    {"cuGraphAddKernelNode", 12000, "cuGraphAddKernelNode"},
    // These have signatures that the library does not have.
    {"cuGraphInstantiate", 0, ""},
    {"cuGraphAddKernelNode", 0, ""},
    {"cuMemAdvise", 12020, ""},
    {"cuMemPrefetchAsync", 12020, ""},
    {"cuStreamGetCtx", 12050, ""},
    {"cuStreamGetCaptureInfo", 12030, ""},
    {"cuStreamUpdateCaptureDependencies", 12030, ""},
};

std::string symbol_for(std::string_view name, int version) {
  for (const Revision& revision : kRevisions) {
    if (revision.name == name && version >= revision.since) return revision.symbol;
  }
  return std::string(name);
}

void* own_symbol(const std::string& name) {
  static void* const library = [] {
    Dl_info info{};
    dladdr(static_cast<const void*>(kRevisions), &info);
    return dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  }();
  const bool is_of_driver =
      name.starts_with("cu") && std::isupper(static_cast<unsigned char>(name[2])) != 0;
  return is_of_driver ? dlsym(library, name.c_str()) : nullptr;
}

}  // namespace

CUresult cuGetProcAddress(const char* symbol, void** function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* result) {
  return driver_call([&] {
    given(function) = nullptr;
    require(flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM,
            "there is no such kind of default stream");
    if (version > kCudaVersion)
      fail(cudaErrorInvalidValue, "this is CUDA %d, which is older than %d", kCudaVersion, version);
    const std::string name = symbol_for(&given(symbol), version);
    if (flags == CU_GET_PROC_ADDRESS_DEFAULT
            ? this_call().has_own_default_stream
            : flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
      *function = own_symbol(name + "_ptsz");
    if (*function == nullptr) *function = own_symbol(name);
    if (result != nullptr)
      *result =
          *function != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    if (*function == nullptr)
      log_sentence(text("%s of CUDA %d is not implemented", symbol, version));
  });
}

extern "C" [[gnu::visibility("default")]] CUresult cuGetProcAddress_v1(const char* symbol,
                                                                       void** function, int version,
                                                                       cuuint64_t flags) {
  const CUresult result = cuGetProcAddress(symbol, function, version, flags, nullptr);
  return result == CUDA_SUCCESS && *function == nullptr ? CUDA_ERROR_NOT_FOUND : result;
}

// NVIDIA's runtime, which nvcc links into each program, asks for this first.
CUresult cuGetExportTable(const void** /*table*/, const CUuuid* /*id*/) {
  return driver_call([] {
    throw Error(cudaErrorNotSupported,
                "only NVIDIA's own runtime and libraries use this, and UMA cannot run them; "
                "rebuild the program with uma-nvcc",
                Error::kAlwaysPrinted);
  });
}

CUresult cuMemGetHandleForAddressRange(void* /*handle*/, CUdeviceptr /*pointer*/, size_t /*bytes*/,
                                       CUmemRangeHandleType /*type*/,
                                       unsigned long long /*flags*/) {
  return driver_call([] { unsupported("dma-buf"); });
}
