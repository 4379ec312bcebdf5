// What the three sources of a small CUDA project share.
#pragma once

#include <cuda_runtime.h>

__global__ void add_up(int* sum);
__device__ int scaled(int value);
