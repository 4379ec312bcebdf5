// The driver's calls that launch and describe kernels.
#include "compat/cuda/core/launch.h"
#include "compat/cuda/core/library.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

namespace {

// A library's kernel may be passed in place of a function.
FunctionPointer function_to_run(CUstream stream, CUfunction function) {
  if (find<LibraryKernel>(function)) return find_function(*stream_at(stream)->context, function);
  return look_up<Function>(function);
}

}  // namespace

CUresult cuLaunchKernel(CUfunction function, unsigned int grid_x, unsigned int grid_y,
                        unsigned int grid_z, unsigned int block_x, unsigned int block_y,
                        unsigned int block_z, unsigned int shared_bytes, CUstream stream,
                        void** arguments, void** extra) {
  return driver_call([&] {
    launch_in(
        stream, function_to_run(stream, function),
        {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, arguments, extra});
  });
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned int grid_x, unsigned int grid_y,
                                   unsigned int grid_z, unsigned int block_x, unsigned int block_y,
                                   unsigned int block_z, unsigned int shared_bytes, CUstream stream,
                                   void** arguments) {
  return driver_call([&] {
    launch_in(stream, function_to_run(stream, function),
              {{grid_x, grid_y, grid_z},
               {block_x, block_y, block_z},
               shared_bytes,
               arguments,
               nullptr,
               true});
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void** extra) {
  return driver_call([&] {
    const CUlaunchConfig& asked = given(config);
    launch_in(asked.hStream, function_to_run(asked.hStream, function),
              {{asked.gridDimX, asked.gridDimY, asked.gridDimZ},
               {asked.blockDimX, asked.blockDimY, asked.blockDimZ},
               asked.sharedMemBytes,
               arguments,
               extra,
               false,
               array_of(asked.attrs, asked.numAttrs)});
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return driver_call([&] { given(value) = look_up<Function>(function)->attribute(attribute); });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return driver_call([&] { look_up<Function>(function)->set_attribute(attribute, value); });
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache config) {
  return driver_call([&] {
    look_up<Function>(function);
    require(config <= CU_FUNC_CACHE_PREFER_EQUAL, "there is no such preference");
  });
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return driver_call([&] { given(name) = look_up<Function>(function)->symbol.c_str(); });
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* bytes) {
  return driver_call([&] {
    const FunctionPointer found = look_up<Function>(function);
    require(index < found->kernel.parameters.size(), "the kernel has fewer parameters");
    given(offset) = found->kernel.parameters[index].offset;
    if (bytes != nullptr) *bytes = found->kernel.parameters[index].bytes;
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     size_t shared_bytes) {
  return driver_call([&] {
    given(blocks) = function_to_run(nullptr, function)->occupancy(threads, shared_bytes);
  });
}

CUresult cuOccupancyMaxPotentialBlockSize(int* grid, int* block, CUfunction function,
                                          CUoccupancyB2DSize shared_bytes_of, size_t shared_bytes,
                                          int limit) {
  return driver_call([&] {
    const FunctionPointer found = function_to_run(nullptr, function);
    int best_blocks = 0;
    given(block) = 0;
    for (int threads = limit > 0 ? std::min(limit, found->max_threads()) : found->max_threads();
         threads > 0; threads = (threads - 1) / 32 * 32) {
      const int blocks = found->occupancy(
          threads, shared_bytes_of != nullptr ? shared_bytes_of(threads) : shared_bytes);
      if (blocks * threads <= best_blocks * *block) continue;
      best_blocks = blocks;
      *block = threads;
    }
    given(grid) = best_blocks * this_node().multiprocessors;
  });
}
