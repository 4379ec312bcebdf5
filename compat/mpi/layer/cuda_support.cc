// Says that MPI takes CUDA's pointers. They are fabric memory, so as buffers they need nothing
// more.
#include "compat/mpi/layer/call.h"

namespace uma::mpi {
namespace {

int query_cuda_support() { return 1; }

#ifdef MPIX_GPU_SUPPORT_CUDA
int query_gpu_support(int kind, int* is_supported) {
  const int code = PMPIX_GPU_query_support(kind, is_supported);
  if (code == MPI_SUCCESS && kind == MPIX_GPU_SUPPORT_CUDA) *is_supported = 1;
  return code;
}
#endif

}  // namespace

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
