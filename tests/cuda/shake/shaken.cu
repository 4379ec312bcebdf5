// Kernels that are right only in the usual schedule. With an argument, they are right in all.
// For each, rank 1 prints its name, how many values were wrong, and a digest of the values.
#include "examples/cuda/fabric.cuh"

constexpr unsigned kThreads = 128;
constexpr unsigned kBlocks = 8;

struct Memory {
  unsigned results[kThreads];
  unsigned data[kThreads];
  unsigned ready;
  unsigned flag;
};

__global__ void read_the_warp_before(Memory* own, bool is_fixed) {
  __shared__ volatile unsigned values[kThreads];
  const unsigned thread = threadIdx.x;
  values[thread] = 0;
  __syncthreads();
  values[thread] = thread + 1;
  if (is_fixed) __syncthreads();
  own->results[thread] = thread < 32 ? thread + 1 : values[thread - 32] + 32;
}

__global__ void count_on_block_order(Memory* own, bool is_fixed) {
  const unsigned block = blockIdx.x;
  while (is_fixed && load_acquire(&own->flag) != block) {
  }
  own->results[block] = (block == 0 ? 0 : own->results[block - 1]) + 1;
  store_release(&own->flag, block + 1);
}

__global__ void send(Memory* own, Memory* peer, bool is_fixed) {
  while (load_acquire(&own->ready) == 0) {
  }
  peer->data[threadIdx.x] = threadIdx.x + 1;
  __syncthreads();
  if (threadIdx.x != 0) return;
  if (is_fixed) __threadfence_system();
  *static_cast<volatile unsigned*>(&peer->flag) = 1;
}

__global__ void receive(Memory* own, Memory* peer) {
  if (threadIdx.x == 0) store_release(&peer->ready, 1);
  while (load_acquire(&own->flag) == 0) {
  }
  own->results[threadIdx.x] = own->data[threadIdx.x];
}

// Result i should be i + 1.
void report(const Job& job, const char* name, Memory* own, unsigned count) {
  Memory copy;
  CHECK(cudaMemcpy(&copy, own, sizeof copy, cudaMemcpyDeviceToHost));
  unsigned wrong = 0;
  unsigned digest = 0;
  for (unsigned index = 0; index < count; ++index) {
    wrong += copy.results[index] != index + 1 ? 1 : 0;
    digest = digest * 31 + copy.results[index];
  }
  if (job.rank == 1) std::printf("%s: %u wrong, %08x\n", name, wrong, digest);
  job.sum(0);
  CHECK(cudaMemset(own, 0, sizeof copy));
  CHECK(cudaDeviceSynchronize());
  job.sum(0);
}

int main(int count, char** /*words*/) {
  const Job job;
  const bool is_fixed = count > 1;
  const std::vector<Memory*> all = allocate_on_all<Memory>(job);
  Memory* own = all[job.rank];
  Memory* peer = all[1 - job.rank];

  read_the_warp_before<<<1, kThreads>>>(own, is_fixed);
  report(job, "barrier", own, kThreads);
  count_on_block_order<<<kBlocks, 1>>>(own, is_fixed);
  report(job, "blocks", own, kBlocks);
  if (job.rank == 0) send<<<1, kThreads>>>(own, peer, is_fixed);
  if (job.rank == 1) receive<<<1, kThreads>>>(own, peer);
  report(job, "signal", own, kThreads);
}
