// The GPU that a thread acts as, for CUDA and for libuma.
#pragma once

#include <uma/fabric.h>
#include <uma_cuda.h>

#include "compat/nccl/error.h"

namespace uma::nccl {

inline int current_device() {
  int device = 0;
  check(cudaGetDevice(&device));
  return device;
}

// libuma's number for a CUDA device.
inline int gpu_of(int device) {
  int gpu = -1;
  const cudaError_t error = umaCudaGetDevice(device, &gpu);
  if (error == cudaErrorInvalidDevice)
    throw Error{ncclInvalidArgument, "this node has no CUDA device " + std::to_string(device)};
  check(error);
  return gpu;
}

// While it lasts, this thread's calls to libuma are that GPU's.
class ActingAs {
 public:
  explicit ActingAs(int gpu) : before_(uma_device()) { check(uma_set_device(gpu)); }
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;
  ~ActingAs() { uma_set_device(before_); }

 private:
  int before_;
};

// The same for its calls to CUDA.
class CurrentDevice {
 public:
  explicit CurrentDevice(int device) : before_(current_device()), differs_(device != before_) {
    if (differs_) check(cudaSetDevice(device));
  }
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice() {
    if (differs_) cudaSetDevice(before_);
  }

 private:
  int before_;
  bool differs_;
};

}  // namespace uma::nccl
