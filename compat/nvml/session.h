// What NVML's calls share: whether it has started, and which GPU a handle names.
#pragma once

// The library has the names with no version too.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <uma/fabric.h>

#include <string_view>

#include "compat/cuda/identity/gpu.h"

namespace uma::nvml {

// It is thrown inside a call, which returns it.
struct Failure {
  nvmlReturn_t code;
};

inline void require(bool condition, nvmlReturn_t otherwise = NVML_ERROR_INVALID_ARGUMENT) {
  if (!condition) throw Failure{otherwise};
}

template <class T>
T& given(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

void give_text(char* place, unsigned length, std::string_view text);

// Starts nest.
void start();
void stop();
// The node as it is now. It fails unless NVML has started.
uma_probe_info probe_node();

// NVML numbers all of a node's GPUs, whatever CUDA_VISIBLE_DEVICES says.
struct Gpu {
  uma_probe_info node;
  int index;

  const cuda::GpuModel& model() const { return cuda::gpu_model(node.model); }
  int number() const { return node.first_device + index; }  // libuma's
};
nvmlDevice_t handle_of(int index);
Gpu gpu_at(nvmlDevice_t device);

template <class Body>
nvmlReturn_t nvml_call(const Body& body) {
  try {
    body();
    return NVML_SUCCESS;
  } catch (const Failure& failure) {
    return failure.code;
  } catch (const std::bad_alloc&) {
    return NVML_ERROR_MEMORY;
  }
}

}  // namespace uma::nvml
