// Blocks of the symmetric heap, pointers to them, and registered buffers.
#include <uma_nvshmem/host.h>

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>

#include "compat/nvshmem/gpu.h"
#include "compat/nvshmem/team_table.h"
#include "compat/shmem/src/ending.h"
#include "compat/shmem/src/operations.h"

using namespace uma;
using namespace uma::nvshmem;

namespace {

// As cudaMalloc's.
constexpr size_t kBlockAlignment = 256;

template <class Body>
auto on_heap(const char* routine, Body body) {
  const Call call = named(routine);
  open_heap(call, Opening::kNow);
  const OnGpu on_gpu(call);
  const Turn turn = await_turn(call, NVSHMEM_TEAM_WORLD);
  return body(call);
}

struct Buffers {
  std::mutex mutex;
  std::map<void*, bool> is_pinned_here;
};
Buffers& buffers = *new Buffers;

}  // namespace

void* nvshmem_malloc(size_t bytes) {
  return on_heap(__func__, [&](const Call& call) {
    return shmem::allocate_aligned(call, kBlockAlignment, bytes);
  });
}

void* nvshmem_calloc(size_t count, size_t size) {
  return on_heap(__func__, [&](const Call& call) {
    return shmem::allocate_zeroed(call, count, size, kBlockAlignment);
  });
}

void* nvshmem_align(size_t alignment, size_t bytes) {
  if (std::has_single_bit(alignment)) alignment = std::max(alignment, kBlockAlignment);
  return on_heap(__func__,
                 [&](const Call& call) { return shmem::allocate_aligned(call, alignment, bytes); });
}

void nvshmem_free(void* block) {
  if (block == nullptr || shmem::is_leaving()) return;
  on_heap(__func__, [&](const Call& call) { shmem::release(call, block); });
}

void* uma_nvshmem_pointer(uma_nvshmem_call /*call*/, const void* address, int pe) {
  return shared.state.pointer(address, pe);
}

void* uma_nvshmem_multicast_pointer(uma_nvshmem_call /*call*/, nvshmem_team_t team,
                                    const void* address) {
  return shared.state.multicast_pointer(team, address);
}

// The host reaches any buffer. Kernels reach the host's memory once it is pinned.
int nvshmemx_buffer_register(void* buffer, size_t bytes) {
  const std::lock_guard lock(buffers.mutex);
  cudaPointerAttributes attributes{};
  if (buffer == nullptr || buffers.is_pinned_here.contains(buffer) ||
      cudaPointerGetAttributes(&attributes, buffer) != cudaSuccess) {
    return NVSHMEMX_ERROR_INVALID_VALUE;
  }
  const bool pins = attributes.type == cudaMemoryTypeUnregistered;
  if (pins && cudaHostRegister(buffer, bytes, cudaHostRegisterDefault) != cudaSuccess)
    return NVSHMEMX_ERROR_INVALID_VALUE;
  buffers.is_pinned_here[buffer] = pins;
  return 0;
}

int nvshmemx_buffer_unregister(void* buffer) {
  const std::lock_guard lock(buffers.mutex);
  const auto entry = buffers.is_pinned_here.extract(buffer);
  if (entry.empty()) return NVSHMEMX_ERROR_INVALID_VALUE;
  return !entry.mapped() || cudaHostUnregister(buffer) == cudaSuccess ? 0 : NVSHMEMX_ERROR_INTERNAL;
}

void nvshmemx_buffer_unregister_all() {
  const std::lock_guard lock(buffers.mutex);
  for (const auto& [buffer, is_pinned] : buffers.is_pinned_here) {
    if (is_pinned) cudaHostUnregister(buffer);
  }
  buffers.is_pinned_here.clear();
}
