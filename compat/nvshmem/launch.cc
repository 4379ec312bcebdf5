// Launching kernels whose blocks wait for other PEs, and so must all be resident at once.
#include <uma_nvshmem/host.h>

#include "compat/nvshmem/gpu.h"

using namespace uma::nvshmem;

namespace {

int launch_status(const Call& call, cudaError_t error) {
  if (error == cudaSuccess) return 0;
  call.say("%s", cudaGetErrorString(error));
  return NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED;
}

cudaError_t count_resident_blocks(const void* kernel, dim3 block, size_t shared_bytes,
                                  int& blocks) {
  int device = 0;
  int processors = 0;
  int each = 0;
  cudaError_t error = cudaGetDevice(&device);
  if (error == cudaSuccess)
    error = cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device);
  if (error == cudaSuccess) {
    error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(
        &each, kernel, static_cast<int>(block.x * block.y * block.z), shared_bytes);
  }
  blocks = processors * each;
  return error;
}

}  // namespace

int nvshmemx_collective_launch_query_gridsize(const void* kernel, dim3 block, void** /*arguments*/,
                                              size_t shared_bytes, int* blocks) {
  const Call call = named(__func__);
  return launch_status(
      call, count_resident_blocks(kernel, block, shared_bytes, call.out(blocks, "gridsize")));
}

// An empty grid asks for the largest that fits.
int nvshmemx_collective_launch(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t stream) {
  const Call call = named(__func__);
  open_heap(call, Opening::kNow);
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) {
    int blocks = 0;
    if (const int error =
            launch_status(call, count_resident_blocks(kernel, block, shared_bytes, blocks)))
      return error;
    grid = dim3(blocks);
  }
  return launch_status(
      call, cudaLaunchCooperativeKernel(kernel, grid, block, arguments, shared_bytes, stream));
}
