// CUDA's pointers are fabric memory, so as buffers they need only the right GPU.
#include "compat/mpi/layer/cuda_support.h"

#include <dlfcn.h>
#include <uma/fabric.h>

#include "compat/mpi/layer/call.h"

namespace uma::mpi {
namespace {

// -1 if there is none. The layer does not link CUDA, which most of its programs never load.
int cuda_context_device() {
  static const auto ask = [] {
    void* cuda = dlopen("libuma_cuda.so.0", RTLD_LAZY | RTLD_NOLOAD);
    void* function = cuda != nullptr ? dlsym(cuda, "umaCudaGetCurrentDevice") : nullptr;
    return reinterpret_cast<int (*)(int*)>(function);
  }();
  int device = -1;
  if (ask != nullptr) ask(&device);
  return device;
}

int query_cuda_support() { return 1; }

#ifdef MPIX_GPU_SUPPORT_CUDA
int query_gpu_support(int kind, int* is_supported) {
  const int code = PMPIX_GPU_query_support(kind, is_supported);
  if (code == MPI_SUCCESS && kind == MPIX_GPU_SUPPORT_CUDA) *is_supported = 1;
  return code;
}
#endif

}  // namespace

OnCudaDevice::OnCudaDevice() {
  const int device = cuda_context_device();
  if (device < 0) return;
  const int own = uma_device();
  if (device != own && uma_set_device(device) == UMA_OK) before_ = own;
}

OnCudaDevice::~OnCudaDevice() {
  if (before_ >= 0) uma_set_device(before_);
}

std::span<const Entry> cuda_support_entries() {
  static const Entry entries[] = {
      {"MPIX_Query_cuda_support", reinterpret_cast<void*>(query_cuda_support)},
#ifdef MPIX_GPU_SUPPORT_CUDA
      {"MPIX_GPU_query_support", reinterpret_cast<void*>(query_gpu_support)},
#endif
  };
  return entries;
}

}  // namespace uma::mpi
