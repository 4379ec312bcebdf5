// Code that was written for blocks of one GPU now signals another GPU, with the same scope.
#include "gallery.cuh"

struct Inbox {
  unsigned message[kThreads];
  unsigned sent;
};

__global__ void pass_on(Ring<Inbox> ring, bool broken) {
  ring.next->message[threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x == 0) {
    unsigned* sent = &ring.next->sent;
    if (broken) asm volatile("st.release.gpu.global.u32 [%0], 1;" ::"l"(sent) : "memory");
    if (!broken) asm volatile("st.release.sys.global.u32 [%0], 1;" ::"l"(sent) : "memory");
  }

  await(&ring.own->sent, 1);
  expect(ring.own->message[threadIdx.x] == 1);
}

int main(int /*argc*/, char** argv) { return run(argv[0], pass_on); }
