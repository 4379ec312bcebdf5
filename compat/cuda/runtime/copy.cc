// The runtime's copies and fills.
#include "compat/cuda/core/contexts.h"
#include "compat/cuda/core/images.h"
#include "compat/cuda/runtime/descriptions.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

namespace {

ContextPointer primary_of(int device) { return hold_primary(device_at(device)); }

Copy between_peers(void* to, int to_device, const void* from, int from_device, size_t bytes) {
  device_at(to_device);
  device_at(from_device);
  return describe_copy(to, from, bytes, cudaMemcpyDeviceToDevice);
}

// `other_way` is the kind that has the variable's end on the host.
void* within_variable(const void* symbol, size_t offset, size_t bytes, cudaMemcpyKind kind,
                      cudaMemcpyKind other_way) {
  const std::span<std::byte> variable = variable_for(*current_context(), symbol);
  if (kind == cudaMemcpyHostToHost || kind == other_way)
    fail(cudaErrorInvalidMemcpyDirection, "a variable is on the device");
  if (offset > variable.size() || bytes > variable.size() - offset)
    fail(cudaErrorInvalidValue, "the variable has only %zu bytes", variable.size());
  return variable.data() + offset;
}

Copy to_variable(const void* symbol, const void* from, size_t bytes, size_t offset,
                 cudaMemcpyKind kind) {
  return describe_copy(within_variable(symbol, offset, bytes, kind, cudaMemcpyDeviceToHost), from,
                       bytes, kind);
}

Copy from_variable(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return describe_copy(to, within_variable(symbol, offset, bytes, kind, cudaMemcpyHostToDevice),
                       bytes, kind);
}

Copy of_rows(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
             size_t height, cudaMemcpyKind kind) {
  Copy copy = describe_copy(to, from, width, kind);
  copy.to.pitch = to_pitch;
  copy.from.pitch = from_pitch;
  copy.shape.height = height;
  return copy;
}

Copy between_peers(const cudaMemcpy3DPeerParms& copy) {
  device_at(copy.dstDevice);
  device_at(copy.srcDevice);
  return describe_copy({copy.srcArray, copy.srcPos, copy.srcPtr, copy.dstArray, copy.dstPos,
                        copy.dstPtr, copy.extent, cudaMemcpyDeviceToDevice});
}

Fill of_volume(const cudaPitchedPtr& to, int value, const cudaExtent& extent) {
  return {{address_of(to.ptr), true, to.pitch, to.pitch * to.ysize},
          {extent.width, extent.height, extent.depth},
          static_cast<uint32_t>(value)};
}

}  // namespace

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return runtime_call(
      [&] { copy_in(nullptr, describe_copy(to, from, bytes, kind), Timing::kSynchronous); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return runtime_call(
      [&] { copy_in(stream, describe_copy(to, from, bytes, kind), Timing::kAsynchronous); });
}

cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device,
                           size_t bytes) {
  return runtime_call([&] {
    copy_between(*primary_of(to_device), *primary_of(from_device),
                 between_peers(to, to_device, from, from_device, bytes));
  });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                size_t bytes, cudaStream_t stream) {
  return runtime_call([&] {
    copy_in(stream, between_peers(to, to_device, from, from_device, bytes), Timing::kAsynchronous);
  });
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  return runtime_call([&] {
    copy_in(nullptr, of_rows(to, to_pitch, from, from_pitch, width, height, kind),
            Timing::kSynchronous);
  });
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  return runtime_call([&] {
    copy_in(stream, of_rows(to, to_pitch, from, from_pitch, width, height, kind),
            Timing::kAsynchronous);
  });
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* copy) {
  return runtime_call([&] { copy_in(nullptr, describe_copy(given(copy)), Timing::kSynchronous); });
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* copy, cudaStream_t stream) {
  return runtime_call([&] { copy_in(stream, describe_copy(given(copy)), Timing::kAsynchronous); });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
  return runtime_call([&] {
    copy_in(nullptr, to_variable(symbol, from, bytes, offset, kind), Timing::kSynchronous);
  });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes,
                                    size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  return runtime_call([&] {
    copy_in(stream, to_variable(symbol, from, bytes, offset, kind), Timing::kAsynchronous);
  });
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                                 cudaMemcpyKind kind) {
  return runtime_call([&] {
    copy_in(nullptr, from_variable(to, symbol, bytes, offset, kind), Timing::kSynchronous);
  });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return runtime_call([&] {
    copy_in(stream, from_variable(to, symbol, bytes, offset, kind), Timing::kAsynchronous);
  });
}

cudaError_t cudaMemset(void* to, int value, size_t bytes) {
  return runtime_call([&] {
    fill_in(nullptr, fill_of(address_of(to), 0, value, 1, bytes, 1), Timing::kSynchronous);
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return runtime_call([&] {
    fill_in(stream, fill_of(address_of(to), 0, value, 1, bytes, 1), Timing::kAsynchronous);
  });
}

cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return runtime_call([&] {
    fill_in(nullptr, fill_of(address_of(to), pitch, value, 1, width, height), Timing::kSynchronous);
  });
}

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  return runtime_call([&] {
    fill_in(stream, fill_of(address_of(to), pitch, value, 1, width, height), Timing::kAsynchronous);
  });
}

cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent extent) {
  return runtime_call(
      [&] { fill_in(nullptr, of_volume(to, value, extent), Timing::kSynchronous); });
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent extent,
                              cudaStream_t stream) {
  return runtime_call(
      [&] { fill_in(stream, of_volume(to, value, extent), Timing::kAsynchronous); });
}

cudaError_t cudaMemcpyBatchAsync(void** to, void** from, size_t* sizes, size_t count,
                                 cudaMemcpyAttributes* attributes, size_t* attribute_starts,
                                 size_t attribute_count, size_t* failed, cudaStream_t stream) {
  return runtime_call([&] {
    size_t at_fault = SIZE_MAX;
    size_t& place = failed != nullptr ? * failed = SIZE_MAX : at_fault;
    require(to != nullptr && from != nullptr && sizes != nullptr && attributes != nullptr &&
                attribute_starts != nullptr && attribute_count != 0,
            "an array that the call needs is null or empty");
    const StreamPointer where = stream_at(stream);
    // All are checked before any is queued.
    for (place = 0; place < count; ++place)
      make_copy(where->context,
                describe_copy(to[place], from[place], sizes[place], cudaMemcpyDefault));
    place = SIZE_MAX;
    for (size_t each = 0; each < count; ++each)
      copy_in(stream, describe_copy(to[each], from[each], sizes[each], cudaMemcpyDefault),
              Timing::kAsynchronous);
    for (const cudaMemcpyAttributes& attribute : array_of(attributes, attribute_count)) {
      if (attribute.srcAccessOrder == cudaMemcpySrcAccessOrderDuringApiCall) synchronize(*where);
    }
  });
}

cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms* copy) {
  return runtime_call([&] {
    const cudaMemcpy3DPeerParms& asked = given(copy);
    copy_between(*primary_of(asked.dstDevice), *primary_of(asked.srcDevice), between_peers(asked));
  });
}

cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* copy, cudaStream_t stream) {
  return runtime_call([&] { copy_in(stream, between_peers(given(copy)), Timing::kAsynchronous); });
}
