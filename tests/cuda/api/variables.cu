// Device variables as the host reaches them, by the symbols that the compiler registers.
#include <cstdio>
#include <cstdlib>

namespace {

__constant__ int steps[4];
__device__ int total = 100;
__managed__ int launches = 5;

__global__ void advance() {
  total += steps[2];
  ++launches;
}

void expect(bool condition, int line = __builtin_LINE()) {
  if (condition) return;
  std::fprintf(stderr, "line %d failed; the last error is %s\n", line,
               cudaGetErrorName(cudaGetLastError()));
  std::exit(1);
}

int total_after_a_step_of(int step) {
  int seen = 0;
  expect(cudaMemcpyToSymbolAsync(steps, &step, sizeof step, 2 * sizeof step) == cudaSuccess);
  advance<<<1, 1>>>();
  expect(cudaMemcpyFromSymbol(&seen, total, sizeof seen) == cudaSuccess);
  return seen;
}

}  // namespace

int main() {
  expect(total_after_a_step_of(1) == 101 && total_after_a_step_of(2) == 103);
  // Each context has its own variables, except the managed ones.
  expect(cudaSetDevice(1) == cudaSuccess && total_after_a_step_of(7) == 107);
  expect(cudaDeviceReset() == cudaSuccess && total_after_a_step_of(8) == 108);
  expect(cudaSetDevice(0) == cudaSuccess && total_after_a_step_of(4) == 107);
  expect(launches == 10);

  size_t bytes = 0;
  void* memory = nullptr;
  expect(cudaGetSymbolSize(&bytes, steps) == cudaSuccess && bytes == sizeof steps);
  expect(cudaGetSymbolAddress(&memory, total) == cudaSuccess);
  expect(cudaMemset(memory, 0, sizeof(int)) == cudaSuccess && total_after_a_step_of(3) == 3);
  expect(cudaFree(memory) == cudaErrorInvalidValue);
  expect(cudaFree(&launches) == cudaErrorInvalidValue);
  expect(cudaMemcpyToSymbol(steps, &bytes, sizeof bytes, 3 * sizeof(int)) == cudaErrorInvalidValue);
  expect(cudaGetSymbolSize(&bytes, memory) == cudaErrorInvalidSymbol);
}
