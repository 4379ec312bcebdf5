#include "compat/cuda/runtime/descriptions.h"

namespace uma::cuda::api {
namespace {

void place_in_volume(Rows& rows, const cudaPitchedPtr& volume, const cudaPos& corner) {
  rows.pitch = volume.pitch;
  rows.slice_pitch = volume.pitch * volume.ysize;
  rows.address += corner.z * rows.slice_pitch + corner.y * rows.pitch + corner.x;
}

}  // namespace

Copy describe_copy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  if (kind > cudaMemcpyDefault)
    fail(cudaErrorInvalidMemcpyDirection, "there is no kind of copy %d", kind);
  const bool is_within = kind == cudaMemcpyDeviceToDevice;
  return {{address_of(to), is_within || kind == cudaMemcpyHostToDevice},
          {address_of(from), is_within || kind == cudaMemcpyDeviceToHost},
          {bytes}};
}

Copy describe_copy(const cudaMemcpy3DParms& parameters) {
  if (parameters.srcArray != nullptr || parameters.dstArray != nullptr) unsupported("a CUDA array");
  Copy copy = describe_copy(parameters.dstPtr.ptr, parameters.srcPtr.ptr, 0, parameters.kind);
  place_in_volume(copy.to, parameters.dstPtr, parameters.dstPos);
  place_in_volume(copy.from, parameters.srcPtr, parameters.srcPos);
  copy.shape = {parameters.extent.width, parameters.extent.height, parameters.extent.depth};
  return copy;
}

}  // namespace uma::cuda::api
