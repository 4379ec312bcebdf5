// The start of a one-shot all-reduce: each GPU fills a buffer of its own, arrives at a barrier, and
// pulls its neighbours' buffers. A store to a GPU's own memory needs a release too.
#include "gallery.cuh"

struct Buffer {
  unsigned input[kThreads];
  unsigned arrivals;
};

__device__ void arrive(unsigned* arrivals, bool broken) {
  if (broken) asm volatile("red.relaxed.sys.global.add.u32 [%0], 1;" ::"l"(arrivals) : "memory");
  if (!broken) asm volatile("red.release.sys.global.add.u32 [%0], 1;" ::"l"(arrivals) : "memory");
}

__global__ void pull(Ring<Buffer> ring, bool broken) {
  ring.own->input[threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x == 0) {
    arrive(&ring.previous->arrivals, broken);
    arrive(&ring.next->arrivals, broken);
  }

  await(&ring.own->arrivals, 2);
  expect(ring.previous->input[threadIdx.x] + ring.next->input[threadIdx.x] == 2);
}

int main(int /*argc*/, char** argv) { return run(argv[0], pull); }
