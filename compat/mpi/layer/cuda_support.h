// What the layer does for CUDA programs alone.
#pragma once

namespace uma::mpi {

// The GPU of this thread's CUDA context, or -1. That GPU has the rights to the program's buffers,
// and need not be the one that the launcher's order gave the rank.
int cuda_context_device();

// While it lasts, the thread acts as that GPU, unless it is -1.
class ActingAs {
 public:
  explicit ActingAs(int device);
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;
  ~ActingAs();

 private:
  int before_ = -1;
};

}  // namespace uma::mpi
