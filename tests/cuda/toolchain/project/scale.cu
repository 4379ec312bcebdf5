// Device code with no kernel, which only another file's device code uses.
#include "kernel.h"

__device__ int last_lane = 31;
static __device__ int factor = 3;

__device__ int scaled(int value) { return atomicAdd(&factor, 0) * value; }
