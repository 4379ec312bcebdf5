// The driver's copies and fills.
#include "compat/cuda/core/contexts.h"
#include "compat/cuda/core/copies.h"

using namespace uma::cuda::api;

namespace {

Rows on_device(CUdeviceptr address) { return {address, true}; }

Rows corner_of(CUmemorytype type, const void* host, CUdeviceptr device, size_t x, size_t y,
               size_t pitch) {
  if (type == CU_MEMORYTYPE_ARRAY) unsupported("a CUDA array");
  require(type >= CU_MEMORYTYPE_HOST && type <= CU_MEMORYTYPE_UNIFIED,
          "there is no such type of memory");
  const uint64_t base = type == CU_MEMORYTYPE_HOST ? address_of(host) : device;
  return {base + y * pitch + x, type == CU_MEMORYTYPE_DEVICE, pitch};
}

template <class Described>
Copy copy_of(const Described* described) {
  const Described& copy = given(described);
  return {corner_of(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstXInBytes, copy.dstY,
                    copy.dstPitch),
          corner_of(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcXInBytes, copy.srcY,
                    copy.srcPitch),
          {copy.WidthInBytes, copy.Height}};
}

Copy volume_copy(const CUDA_MEMCPY3D* described) {
  Copy copy = copy_of(described);
  copy.to.slice_pitch = described->dstPitch * described->dstHeight;
  copy.to.address += described->dstZ * copy.to.slice_pitch;
  copy.from.slice_pitch = described->srcPitch * described->srcHeight;
  copy.from.address += described->srcZ * copy.from.slice_pitch;
  copy.shape.depth = described->Depth;
  return copy;
}

Copy peer_copy(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
               size_t bytes) {
  context_at(to_context);
  context_at(from_context);
  return {on_device(to), on_device(from), {bytes}};
}

}  // namespace

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return driver_call([&] { copy_in(nullptr, {{to}, {from}, {bytes}}, Timing::kSynchronous); });
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return driver_call([&] { copy_in(stream, {{to}, {from}, {bytes}}, Timing::kAsynchronous); });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  return driver_call([&] {
    copy_in(nullptr, {on_device(to), {address_of(from)}, {bytes}}, Timing::kSynchronous);
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return driver_call([&] {
    copy_in(stream, {on_device(to), {address_of(from)}, {bytes}}, Timing::kAsynchronous);
  });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return driver_call([&] {
    copy_in(nullptr, {{address_of(to)}, on_device(from), {bytes}}, Timing::kSynchronous);
  });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return driver_call([&] {
    copy_in(stream, {{address_of(to)}, on_device(from), {bytes}}, Timing::kAsynchronous);
  });
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return driver_call(
      [&] { copy_in(nullptr, {on_device(to), on_device(from), {bytes}}, Timing::kSynchronous); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return driver_call(
      [&] { copy_in(stream, {on_device(to), on_device(from), {bytes}}, Timing::kAsynchronous); });
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                      CUcontext from_context, size_t bytes) {
  return driver_call([&] {
    copy_between(*context_at(to_context), *context_at(from_context),
                 {on_device(to), on_device(from), {bytes}});
  });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes, CUstream stream) {
  return driver_call([&] {
    copy_in(stream, peer_copy(to, to_context, from, from_context, bytes), Timing::kAsynchronous);
  });
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D* copy) {
  return driver_call([&] { copy_in(nullptr, copy_of(copy), Timing::kSynchronous); });
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) {
  return driver_call([&] { copy_in(stream, copy_of(copy), Timing::kAsynchronous); });
}

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D* copy) {
  return driver_call([&] { return cuMemcpy2D(copy); });
}

CUresult cuMemcpy3D(const CUDA_MEMCPY3D* copy) {
  return driver_call([&] { copy_in(nullptr, volume_copy(copy), Timing::kSynchronous); });
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* copy, CUstream stream) {
  return driver_call([&] { copy_in(stream, volume_copy(copy), Timing::kAsynchronous); });
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) {
  return driver_call([&] {
    fill_in(nullptr, fill_of(to, 0, value, sizeof value, count, 1), Timing::kSynchronous);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  return driver_call([&] {
    fill_in(stream, fill_of(to, 0, value, sizeof value, count, 1), Timing::kAsynchronous);
  });
}

CUresult cuMemsetD2D8(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                      size_t height) {
  return driver_call([&] {
    fill_in(nullptr, fill_of(to, pitch, value, sizeof value, width, height), Timing::kSynchronous);
  });
}

CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                           size_t height, CUstream stream) {
  return driver_call([&] {
    fill_in(stream, fill_of(to, pitch, value, sizeof value, width, height), Timing::kAsynchronous);
  });
}

CUresult cuMemsetD16(CUdeviceptr to, unsigned short value, size_t count) {
  return driver_call([&] {
    fill_in(nullptr, fill_of(to, 0, value, sizeof value, count, 1), Timing::kSynchronous);
  });
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
  return driver_call([&] {
    fill_in(stream, fill_of(to, 0, value, sizeof value, count, 1), Timing::kAsynchronous);
  });
}

CUresult cuMemsetD2D16(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                       size_t height) {
  return driver_call([&] {
    fill_in(nullptr, fill_of(to, pitch, value, sizeof value, width, height), Timing::kSynchronous);
  });
}

CUresult cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                            size_t height, CUstream stream) {
  return driver_call([&] {
    fill_in(stream, fill_of(to, pitch, value, sizeof value, width, height), Timing::kAsynchronous);
  });
}

CUresult cuMemsetD32(CUdeviceptr to, unsigned int value, size_t count) {
  return driver_call([&] {
    fill_in(nullptr, fill_of(to, 0, value, sizeof value, count, 1), Timing::kSynchronous);
  });
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned int value, size_t count, CUstream stream) {
  return driver_call([&] {
    fill_in(stream, fill_of(to, 0, value, sizeof value, count, 1), Timing::kAsynchronous);
  });
}

CUresult cuMemsetD2D32(CUdeviceptr to, size_t pitch, unsigned int value, size_t width,
                       size_t height) {
  return driver_call([&] {
    fill_in(nullptr, fill_of(to, pitch, value, sizeof value, width, height), Timing::kSynchronous);
  });
}

CUresult cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned int value, size_t width,
                            size_t height, CUstream stream) {
  return driver_call([&] {
    fill_in(stream, fill_of(to, pitch, value, sizeof value, width, height), Timing::kAsynchronous);
  });
}
