// The PE's GPU, which is the current CUDA device when the symmetric heap opens.
#pragma once

#include "compat/nvshmem/shared_state.h"

namespace uma::nvshmem {

// A program may choose its device after nvshmem_init, by its number in NVSHMEMX_TEAM_NODE.
enum class Opening { kIfAllHaveChosen, kNow };

// Both are collective, on the world. Opening does nothing if the heap is open.
void open_heap(const Call& call, Opening when);
void close_heap();

// Fails the call if a kernel has faulted, since other PEs may wait for what it has left undone.
void require_sound_gpu(const Call& call);
// Waits for the work on the PE's GPU and on this thread's, and fails the call if that faults.
void drain_gpus(const Call& call);
void check(const Call& call, cudaError_t error);

// While it lives, this thread's requests leave from the PE's GPU.
class OnGpu {
 public:
  explicit OnGpu(const Call& call);
  ~OnGpu();
  OnGpu(const OnGpu&) = delete;
  OnGpu& operator=(const OnGpu&) = delete;

 private:
  int before_ = -1;
};

}  // namespace uma::nvshmem
