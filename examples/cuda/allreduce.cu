// All-reduce with multimem instructions, in one shot and in two, as NCCL and PyTorch do it on
// NVSwitch. The switch adds up the GPUs' copies, and copies a store to all of them.
//
//   uma run --nodes 4 --gpus-per-node 2 -- mpirun -n 8 cuda_allreduce [ROUNDS]
#include "fabric.cuh"

constexpr int kVectors = 2503;
constexpr int kFloats = 4 * kVectors;
constexpr int kBlocks = 4;
constexpr int kThreads = 128;

struct Buffers {
  float4 input[kVectors];
  float4 output[kVectors];
  unsigned arrivals[kBlocks];
};

__device__ float4 load_sum(const float4* every) {
  float4 sum;
  asm volatile("multimem.ld_reduce.relaxed.sys.global.add.v4.f32 {%0, %1, %2, %3}, [%4];"
               : "=f"(sum.x), "=f"(sum.y), "=f"(sum.z), "=f"(sum.w)
               : "l"(every)
               : "memory");
  return sum;
}

__device__ void store_to_all(float4* every, float4 value) {
  asm volatile("multimem.st.relaxed.sys.global.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(every),
               "f"(value.x), "f"(value.y), "f"(value.z), "f"(value.w)
               : "memory");
}

// Meets the block of the same number on every GPU, with one multicast add and then local polling.
// The count only rises, so a fast rank's next arrival cannot be mistaken for, or erase, this one.
__device__ void meet(Multicast<Buffers> buffers, unsigned arrivals_by_then) {
  __syncthreads();
  if (threadIdx.x == 0) {
    unsigned* every = &buffers.every->arrivals[blockIdx.x];
    asm volatile("multimem.red.release.sys.global.add.u32 [%0], 1;" ::"l"(every) : "memory");
    asm volatile("fence.proxy.alias;" ::: "memory");  // two addresses name this memory
    while (load_acquire(&buffers.own->arrivals[blockIdx.x]) < arrivals_by_then) continue;
  }
  __syncthreads();
}

// Every rank has the switch reduce all of the input. It is best for a few bytes.
__global__ void one_shot(Multicast<Buffers> buffers, int /*rank*/, int size, unsigned meetings) {
  meet(buffers, (meetings + 1) * size);
  for (unsigned i = blockIdx.x * kThreads + threadIdx.x; i < kVectors; i += kBlocks * kThreads)
    buffers.own->output[i] = load_sum(&buffers.every->input[i]);
  meet(buffers, (meetings + 2) * size);
}

// Every rank has one slice reduced, and has the switch copy the result to all.
__global__ void two_shot(Multicast<Buffers> buffers, int rank, int size, unsigned meetings) {
  const unsigned begin = kVectors * rank / size;
  const unsigned end = kVectors * (rank + 1) / size;
  meet(buffers, (meetings + 1) * size);
  for (unsigned i = begin + blockIdx.x * kThreads + threadIdx.x; i < end; i += kBlocks * kThreads)
    store_to_all(&buffers.every->output[i], load_sum(&buffers.every->input[i]));
  meet(buffers, (meetings + 2) * size);
}

// Small whole numbers, whose sum is exact in any order.
float input_of(int rank, int index, unsigned call) {
  return static_cast<float>((rank + 1) * ((index + call) % 97));
}

// Returns the number of wrong sums. Each call meets twice.
long run(const Job& job, Multicast<Buffers> buffers, decltype(&one_shot) kernel, unsigned call) {
  std::vector<float> values(kFloats);
  const size_t bytes = values.size() * sizeof(float);
  for (int i = 0; i < kFloats; ++i) values[i] = input_of(job.rank, i, call);
  CHECK(cudaMemcpy(buffers.own->input, values.data(), bytes, cudaMemcpyHostToDevice));
  kernel<<<kBlocks, kThreads>>>(buffers, job.rank, job.size, 2 * call);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(values.data(), buffers.own->output, bytes, cudaMemcpyDeviceToHost));
  long wrong = 0;
  for (int i = 0; i < kFloats; ++i) {
    float sum = 0;
    for (int rank = 0; rank < job.size; ++rank) sum += input_of(rank, i, call);
    wrong += values[i] != sum;
  }
  return wrong;
}

int main(int argc, char** argv) {
  const int rounds = argc > 1 ? std::atoi(argv[1]) : 1;
  const Job job;
  const Multicast<Buffers> buffers = allocate_multicast<Buffers>(job);
  for (int round = 0; round < rounds; ++round) {
    const long wrong_in_one = job.sum(run(job, buffers, one_shot, 2 * round));
    const long wrong_in_two = job.sum(run(job, buffers, two_shot, 2 * round + 1));
    if (job.rank == 0) {
      std::printf("multimem all-reduce on %d GPUs: %ld sums wrong in one shot, %ld in two\n",
                  job.size, wrong_in_one, wrong_in_two);
      std::fflush(stdout);
    }
    if (wrong_in_one + wrong_in_two != 0) return 1;
  }
  return 0;
}
