// A block fills a tile of shared memory, and has the copy engine (TMA) send it to the next GPU. The
// copy reads through the asynchronous proxy, for which __syncthreads() is not enough.
#include "gallery.cuh"

struct alignas(16) Inbox {
  unsigned message[kThreads];
  unsigned sent;
};

__global__ void pass_on(Ring<Inbox> ring, bool broken) {
  __shared__ __align__(16) unsigned tile[kThreads];
  tile[threadIdx.x] = 1;
  if (!broken) asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  if (threadIdx.x == 0) {
    const auto from = static_cast<unsigned>(__cvta_generic_to_shared(tile));
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                 :
                 : "l"(ring.next->message), "r"(from), "n"(sizeof tile)
                 : "memory");
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
    store_release(&ring.next->sent, 1);
  }

  await(&ring.own->sent, 1);
  expect(ring.own->message[threadIdx.x] == 1);
}

int main(int /*argc*/, char** argv) { return run(argv[0], pass_on); }
