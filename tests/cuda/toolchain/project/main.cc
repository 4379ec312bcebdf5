// The host's compiler builds this file, which names a kernel of another.
#include <cstdio>

#include "kernel.h"

int main() {
  int* sum = nullptr;
  if (cudaMallocManaged(&sum, sizeof *sum) != cudaSuccess) return 1;
  *sum = 0;
  void* arguments[] = {static_cast<void*>(&sum)};
  if (cudaLaunchKernel(add_up, 1, 64, arguments) != cudaSuccess) return 1;
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  std::printf("the sum is %d\n", *sum);
}
