// CUDA's pointers are fabric memory, so as buffers they need only the right GPU.
#include "compat/mpi/layer/cuda_support.h"

#include <dlfcn.h>
#include <link.h>
#include <uma/fabric.h>

#include <cstdint>
#include <utility>

#include "compat/mpi/layer/call.h"

namespace uma::mpi {
namespace {

using AskDevice = int (*)(int*);

// It grows with every library that the process loads.
uint64_t count_loads() {
  uint64_t loads = 0;
  const auto note = [](dl_phdr_info* object, size_t /*size*/, void* count) {
    *static_cast<uint64_t*>(count) = object->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(note, &loads);
  return loads;
}

// The layer does not link CUDA, which most of its programs never load, and some load late.
AskDevice find_cuda() {
  thread_local AskDevice found = nullptr;
  thread_local uint64_t loads_seen = 0;
  if (found != nullptr) return found;
  if (const uint64_t loads = count_loads(); std::exchange(loads_seen, loads) == loads)
    return nullptr;
  if (void* cuda = dlopen("libuma_cuda.so.0", RTLD_LAZY | RTLD_NOLOAD))
    found = reinterpret_cast<AskDevice>(dlsym(cuda, "umaCudaGetCurrentDevice"));
  return found;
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

int cuda_context_device() {
  int device = -1;
  if (const AskDevice ask = find_cuda()) ask(&device);
  return device;
}

ActingAs::ActingAs(int device) {
  if (device < 0) return;
  const int own = uma_device();
  if (device != own && uma_set_device(device) == UMA_OK) before_ = own;
}

ActingAs::~ActingAs() {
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
