// What the layer does for CUDA programs alone.
#pragma once

namespace uma::mpi {

// While it lasts, the thread acts as the GPU of its CUDA context, if it has one. That GPU has the
// rights to the program's buffers, and need not be the one that the launcher's order gave the rank.
class OnCudaDevice {
 public:
  OnCudaDevice();
  OnCudaDevice(const OnCudaDevice&) = delete;
  OnCudaDevice& operator=(const OnCudaDevice&) = delete;
  ~OnCudaDevice();

 private:
  int before_ = -1;
};

}  // namespace uma::mpi
