// A kernel that needs a function and a variable of another file.
#include "kernel.h"

extern __device__ int last_lane;
// The other file has one of this name too.
static __device__ int factor = 1;

__global__ void add_up(int* sum) {
  if (int(threadIdx.x) <= last_lane)
    atomicAdd(sum, atomicAdd(&factor, 0) * scaled(int(threadIdx.x)));
}
