// What the compiler's own code calls: to announce kernels and variables, and for <<<...>>>.
#include "compat/cuda/core/images.h"

using namespace uma::cuda::api;

namespace {

struct Configuration {
  dim3 grid;
  dim3 block;
  size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

// The arguments of one launch may launch others.
constinit thread_local struct {
  std::array<Configuration, 16> pushed{};
  size_t depth = 0;
} configurations;

}  // namespace

extern "C" {
#pragma GCC visibility push(default)

void* __cudaRegisterFatBinary(void* wrapper) { return &register_image(wrapper, false); }
void __cudaRegisterFatBinaryEnd(void* /*image*/) {}
// Its library stays loaded.
void __cudaUnregisterFatBinary(void* /*image*/) {}

void __cudaRegisterLinkedBinary(void (*register_symbols)(void* image), void* wrapper, void* /*id*/,
                                void (* /*callback*/)(void*)) {
  register_symbols(&register_image(wrapper, true));
}

// The compiler passes more arguments to these two, which the PTX has as well.
void __cudaRegisterFunction(void* image, const void* stub, const char* /*device_name*/,
                            const char* name) {
  register_kernel(*static_cast<Image*>(image), stub, name);
}

void __cudaRegisterVar(void* image, void* shadow, const char* /*device_name*/, const char* name,
                       int /*is_external*/, size_t bytes) {
  runtime_call([&] { register_variable(*static_cast<Image*>(image), shadow, name, bytes); });
}

void __umaRegisterManaged(void* begin, void* end) { register_managed_range(begin, end); }

// Unless it gives 0, there is no launch.
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream) {
  return runtime_call([&] {
    if (configurations.depth == configurations.pushed.size())
      fail(cudaErrorInvalidConfiguration,
           "at most %zu launches can be nested in each other's arguments", configurations.depth);
    configurations.pushed[configurations.depth++] = {grid, block, shared_bytes, stream};
  });
}

unsigned __cudaPushCallConfiguration_ptsz(dim3 grid, dim3 block, size_t shared_bytes,
                                          cudaStream_t stream) {
  return __cudaPushCallConfiguration(grid, block, shared_bytes,
                                     stream != nullptr ? stream : cudaStreamPerThread);
}

// With nothing pushed it gives an empty grid, so that the launch fails.
cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                       cudaStream_t* stream) {
  const bool is_missing = configurations.depth == 0;
  const Configuration popped =
      is_missing ? Configuration{0, 0} : configurations.pushed[--configurations.depth];
  *grid = popped.grid;
  *block = popped.block;
  *shared_bytes = popped.shared_bytes;
  *stream = popped.stream;
  return is_missing ? cudaErrorMissingConfiguration : cudaSuccess;
}

#pragma GCC visibility pop
}
