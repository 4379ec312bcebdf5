// Serves a mixture of experts with NVSHMEM. For each batch, one kernel dispatches tokens to their
// experts' GPUs, one runs the experts and sends the answers back, and one combines them. Signals
// do all the waiting: there is no barrier, and the host queues every batch without looking.
//
//   uma-nvcc -arch=sm_90 -rdc=true nvshmem_experts.cu -lnvshmem -o nvshmem_experts
//   uma run --nodes 4 --gpus-per-node 4 -n 16 -- ./nvshmem_experts
#include <nvshmem.h>
#include <nvshmemx.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

constexpr int kBatches = 4;
constexpr int kTokens = 16;  // in a batch, on each PE
constexpr int kHidden = 64;
constexpr int kTopK = 2;
constexpr int kExpertsPerPe = 2;
constexpr int kChoices = kTokens * kTopK;
constexpr int kThreads = 128;
constexpr int kWarps = kThreads / 32;

// Values are small integers and gates are quarters, so every order of adding gives the same bits.
struct Batch {
  float tokens[kTokens][kHidden];
  int experts[kChoices];  // token * kTopK + k
  float gates[kChoices];
  float results[kTokens][kHidden];
};

struct alignas(16) Request {
  float values[kHidden];
  int choice;
  int expert;
};

// What one PE receives from one other.
struct Inbox {
  Request requests[kChoices];
  // The batch's number and its count of requests. A sender that has nothing for this PE gets no
  // answer to wait for, and can be one batch ahead, so batches alternate between two signals.
  uint64_t signals[2];
};

struct Answers {
  float values[kChoices][kHidden];
  uint64_t count;  // over all batches
};

__host__ __device__ float weight(int expert, int row, int column) {
  return static_cast<float>((expert * 7 + row * 5 + column * (row + 3)) % 3 - 1);
}

// One output of an expert, which is a matrix and a ReLU.
__host__ __device__ float expert_output(int expert, int row, const float* input) {
  float sum = 0;
  for (int column = 0; column < kHidden; ++column)
    sum += weight(expert, row, column) * input[column];
  return sum > 0 ? sum : 0;
}

// Block p packs the requests for PE p, and sends them in one put.
__global__ void dispatch(const Batch* batch, uint64_t number, Request* packed, Inbox* inboxes) {
  const int pe = static_cast<int>(blockIdx.x);
  Request* requests = packed + size_t{blockIdx.x} * kChoices;
  int count = 0;
  for (int choice = 0; choice < kChoices; ++choice) {
    const int expert = batch->experts[choice];
    if (expert / kExpertsPerPe != pe) continue;
    Request& request = requests[count++];
    for (unsigned i = threadIdx.x; i < kHidden; i += blockDim.x)
      request.values[i] = batch->tokens[choice / kTopK][i];
    if (threadIdx.x == 0) request.choice = choice, request.expert = expert;
  }
  __syncthreads();
  Inbox& inbox = inboxes[nvshmem_my_pe()];
  nvshmemx_putmem_signal_block(inbox.requests, requests, count * sizeof(Request),
                               &inbox.signals[number % 2], number << 32 | count, NVSHMEM_SIGNAL_SET,
                               pe);
}

// Block p serves PE p, with a warp for each request.
__global__ void run_experts(uint64_t number, Inbox* inboxes, Answers* answers, float* outputs) {
  __shared__ int count;
  const int pe = static_cast<int>(blockIdx.x);
  const int warp = static_cast<int>(threadIdx.x / 32);
  Inbox& inbox = inboxes[pe];
  if (threadIdx.x == 0) {
    count = static_cast<int>(
        nvshmem_signal_wait_until(&inbox.signals[number % 2], NVSHMEM_CMP_GE, number << 32));
  }
  __syncthreads();
  float* output = outputs + (size_t{blockIdx.x} * kWarps + warp) * kHidden;
  for (int i = warp; i < count; i += kWarps) {
    const Request& request = inbox.requests[i];
    const int choice = request.choice;
    for (int row = static_cast<int>(threadIdx.x % 32); row < kHidden; row += 32)
      output[row] = expert_output(request.expert, row, request.values);
    __syncwarp();
    nvshmemx_float_put_signal_warp(answers->values[choice], output, kHidden, &answers->count, 1,
                                   NVSHMEM_SIGNAL_ADD, pe);
  }
}

// Block t weighs the answers for token t.
__global__ void combine(Batch* batch, uint64_t number, Answers* answers) {
  if (threadIdx.x == 0)
    nvshmem_signal_wait_until(&answers->count, NVSHMEM_CMP_GE, number * kChoices);
  __syncthreads();
  const int token = static_cast<int>(blockIdx.x);
  for (unsigned i = threadIdx.x; i < kHidden; i += blockDim.x) {
    float sum = 0;
    for (int choice = token * kTopK; choice < (token + 1) * kTopK; ++choice)
      sum += batch->gates[choice] * answers->values[choice][i];
    batch->results[token][i] = sum;
  }
}

void require(bool is_fine, const char* what) {
  if (is_fine) return;
  std::fprintf(stderr, "PE %d: %s\n", nvshmem_my_pe(), what);
  nvshmem_global_exit(1);
}

void check(cudaError_t error) { require(error == cudaSuccess, cudaGetErrorString(error)); }

template <class T>
T* symmetric(size_t count) {
  void* block = nvshmem_calloc(count, sizeof(T));
  require(block != nullptr, "the symmetric heap is full");
  return static_cast<T*>(block);
}

// A kernel that waits for other PEs has to be launched like this.
template <class... Parameters>
void launch(void (*kernel)(Parameters...), int blocks, cudaStream_t stream,
            Parameters... arguments) {
  void* pointers[] = {static_cast<void*>(&arguments)...};
  require(nvshmemx_collective_launch(reinterpret_cast<const void*>(kernel), blocks, kThreads,
                                     pointers, 0, stream) == 0,
          "a launch failed");
}

// Routing is skewed, so a few experts get most of the tokens and some get none.
void fill(Batch& batch, int experts, std::mt19937& random) {
  for (int token = 0; token < kTokens; ++token) {
    for (float& value : batch.tokens[token]) value = static_cast<float>(random() % 9) - 4;
    const auto reach = 1 + random() % experts;
    const int favourite = static_cast<int>(random() % reach);
    for (int k = 0; k < kTopK; ++k) {
      batch.experts[token * kTopK + k] = (favourite + 3 * k) % experts;
      batch.gates[token * kTopK + k] = k == 0 ? 0.75f : 0.25f;
    }
  }
}

int count_wrong(const Batch& batch) {
  int wrong = 0;
  for (int token = 0; token < kTokens; ++token) {
    for (int row = 0; row < kHidden; ++row) {
      float sum = 0;
      for (int choice = token * kTopK; choice < (token + 1) * kTopK; ++choice) {
        sum += batch.gates[choice] * expert_output(batch.experts[choice], row, batch.tokens[token]);
      }
      wrong += sum != batch.results[token][row];
    }
  }
  return wrong;
}

int main() {
  nvshmem_init();
  check(cudaSetDevice(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE)));
  const int pes = nvshmem_n_pes();
  Inbox* inboxes = symmetric<Inbox>(pes);
  Answers* answers = symmetric<Answers>(1);
  Request* packed = symmetric<Request>(size_t{kChoices} * pes);
  float* outputs = symmetric<float>(size_t{kWarps} * kHidden * pes);
  int* errors = symmetric<int>(2);

  std::mt19937 random(nvshmem_my_pe());
  std::vector<Batch> batches(kBatches);
  for (Batch& batch : batches) fill(batch, pes * kExpertsPerPe, random);
  Batch* on_gpu = nullptr;
  cudaStream_t stream;
  check(cudaStreamCreate(&stream));
  check(cudaMalloc(&on_gpu, kBatches * sizeof(Batch)));
  check(cudaMemcpy(on_gpu, batches.data(), kBatches * sizeof(Batch), cudaMemcpyHostToDevice));

  for (uint64_t number = 1; number <= kBatches; ++number) {
    Batch* batch = on_gpu + number - 1;
    dispatch<<<pes, kThreads, 0, stream>>>(batch, number, packed, inboxes);
    check(cudaGetLastError());
    launch(run_experts, pes, stream, number, inboxes, answers, outputs);
    launch(combine, kTokens, stream, batch, number, answers);
  }
  check(cudaStreamSynchronize(stream));
  check(cudaMemcpy(batches.data(), on_gpu, kBatches * sizeof(Batch), cudaMemcpyDeviceToHost));

  int wrong = 0;
  for (const Batch& batch : batches) wrong += count_wrong(batch);
  check(cudaMemcpy(errors, &wrong, sizeof wrong, cudaMemcpyHostToDevice));
  nvshmemx_int_sum_reduce_on_stream(NVSHMEM_TEAM_WORLD, errors + 1, errors, 1, stream);
  check(cudaStreamSynchronize(stream));
  check(cudaMemcpy(&wrong, errors + 1, sizeof wrong, cudaMemcpyDeviceToHost));
  if (nvshmem_my_pe() == 0) {
    std::printf("%d experts on %d GPUs served %d tokens, with %d wrong values\n",
                pes * kExpertsPerPe, pes, pes * kBatches * kTokens, wrong);
  }

  check(cudaFree(on_gpu));
  check(cudaStreamDestroy(stream));
  for (void* block : std::vector<void*>{errors, outputs, packed, answers, inboxes})
    nvshmem_free(block);
  nvshmem_finalize();
  return wrong == 0 ? 0 : 1;
}
