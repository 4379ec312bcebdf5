// The runtime's calls on arrays and textures, which fail and say so.
#include "compat/cuda/core/call.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

cudaError_t cudaMallocArray(cudaArray_t* /*array*/, const cudaChannelFormatDesc* /*format*/,
                            size_t /*width*/, size_t /*height*/, unsigned int /*flags*/) {
  return runtime_call([] { unsupported("a CUDA array"); });
}

cudaError_t cudaFreeArray(cudaArray_t /*array*/) {
  return runtime_call([] { unsupported("a CUDA array"); });
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* /*texture*/,
                                    const cudaResourceDesc* /*resource*/,
                                    const cudaTextureDesc* /*description*/,
                                    const cudaResourceViewDesc* /*view*/) {
  return runtime_call([] { unsupported("a texture"); });
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t /*texture*/) {
  return runtime_call([] { unsupported("a texture"); });
}
