// Runs an operation for a host routine: at once, or in the order of a CUDA stream.
#pragma once

#include <uma_nvshmem/host.h>

#include <functional>

#include "compat/nvshmem/gpu.h"

namespace uma::nvshmem {

using Operation = std::function<void(const Call&)>;

inline Call call_of(const uma_nvshmem_call& routine) {
  static_assert(UMA_NVSHMEM_UNSIGNED >> 8 == shmem::Element::kUnsigned &&
                UMA_NVSHMEM_REAL >> 8 == shmem::Element::kReal &&
                UMA_NVSHMEM_BFLOAT >> 8 == shmem::Element::kBfloat);
  const auto kind = static_cast<shmem::Element::Kind>(routine.element >> 8);
  return {routine.name, {kind, static_cast<uint8_t>(routine.element)}, SHMEM_CTX_DEFAULT};
}

// With a team, it is one of that team's collectives.
void enqueue(const Call& call, cudaStream_t stream, Operation operation,
             nvshmem_team_t team = NVSHMEM_TEAM_INVALID);

// For a routine with a result, which therefore waits for its stream.
template <class Body>
auto perform(const uma_nvshmem_call& routine, Body body) {
  const Call call = call_of(routine);
  if (routine.stream != nullptr) check(call, cudaStreamSynchronize(*routine.stream));
  const OnGpu on_gpu(call);
  return body(call);
}

// `body` may run after the routine has returned, and more than once.
template <class Body>
void submit(const uma_nvshmem_call& routine, Body body) {
  if (routine.stream != nullptr) return enqueue(call_of(routine), *routine.stream, body);
  perform(routine, body);
}

}  // namespace uma::nvshmem
