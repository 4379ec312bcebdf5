// Several blocks write a message, and one sends the flag. __syncthreads() waits for its own block
// alone, so the flag has to come from whichever block finishes last.
#include "gallery.cuh"

constexpr unsigned kBlocks = 4;

struct Inbox {
  unsigned message[kBlocks][kThreads];
  unsigned sent;
  unsigned blocks_done;
};

__device__ bool is_last_to_finish(unsigned* blocks_done) {
  unsigned before;
  asm volatile("atom.acq_rel.gpu.global.add.u32 %0, [%1], 1;"
               : "=r"(before)
               : "l"(blocks_done)
               : "memory");
  return before == kBlocks - 1;
}

__global__ void pass_on(Ring<Inbox> ring, bool broken) {
  ring.next->message[blockIdx.x][threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x == 0 && (broken ? blockIdx.x == 0 : is_last_to_finish(&ring.own->blocks_done)))
    store_release(&ring.next->sent, 1);

  await(&ring.own->sent, 1);
  expect(ring.own->message[blockIdx.x][threadIdx.x] == 1);
}

int main(int /*argc*/, char** argv) { return run(argv[0], pass_on, kBlocks); }
