// A paged KV cache in unified memory. Each rank prefills one request for the next rank, and decodes
// one from the rank before. The decoder fetches each layer through the fabric once it is ready,
// parks it in host memory, and later prefetches a layer while it attends to the one before.
//
//   uma run --nodes 4 --gpus-per-node 2 -- mpirun -n 8 cuda_kv_cache
#include "fabric.cuh"

constexpr int kLayers = 4;
constexpr int kPages = 8;  // of the request, in each layer
constexpr int kPoolPages = 16;
constexpr int kTokens = 32;  // in a page
constexpr int kWidth = 64;

struct alignas(16) Page {
  float keys[kTokens][kWidth];
  float values[kTokens][kWidth];
};

// What prefill leaves for the decoder to fetch.
struct Handover {
  Page pages[kLayers][kPages];
  unsigned layers_ready;
};

// One layer of the decoder's cache. A request's pages lie scattered in it.
using Pool = Page[kPoolPages];

__host__ __device__ unsigned place_of(unsigned page) { return (page * 5 + 3) % kPoolPages; }

// Small whole numbers, whose sums are exact in any order.
__host__ __device__ float number(int request, int layer, unsigned token, unsigned column) {
  return static_cast<float>((request * 5 + layer * 3 + token * 7 + column) % 11) - 5;
}
__host__ __device__ float query(int column) { return static_cast<float>(column % 3); }

// In these kernels a block has a page, and a thread a column.
__global__ void prefill(Page* pages, int request, int layer) {
  for (int token = 0; token < kTokens; ++token) {
    const unsigned position = blockIdx.x * kTokens + token;
    pages[blockIdx.x].keys[token][threadIdx.x] = number(request, layer, position, threadIdx.x);
    pages[blockIdx.x].values[token][threadIdx.x] = number(request, layer, threadIdx.x, position);
  }
}

__global__ void announce(Handover* own, unsigned layers) {
  store_release(&own->layers_ready, layers);
}

__global__ void fetch(Page* pool, const Handover* peer, unsigned layer) {
  if (threadIdx.x == 0) {
    while (load_acquire(&peer->layers_ready) <= layer) __nanosleep(1000);
  }
  __syncthreads();
  const auto* from = reinterpret_cast<const float4*>(&peer->pages[layer][blockIdx.x]);
  auto* to = reinterpret_cast<float4*>(&pool[place_of(blockIdx.x)]);
  for (unsigned i = threadIdx.x; i < sizeof(Page) / sizeof(float4); i += kWidth) to[i] = from[i];
}

// Attention without its softmax: the values, each weighed by its key's product with the query.
__global__ void attend(const Page* pool, float* output) {
  __shared__ float weights[kTokens];
  const Page& page = pool[place_of(blockIdx.x)];
  if (threadIdx.x < kTokens) {
    float weight = 0;
    for (int column = 0; column < kWidth; ++column)
      weight += page.keys[threadIdx.x][column] * query(column);
    weights[threadIdx.x] = weight;
  }
  __syncthreads();
  float sum = 0;
  for (int token = 0; token < kTokens; ++token)
    sum += weights[token] * page.values[token][threadIdx.x];
  atomicAdd(&output[threadIdx.x], sum);
}

long count_wrong(const float* output, int request, int layer) {
  float expected[kWidth] = {};
  for (int position = 0; position < kPages * kTokens; ++position) {
    float weight = 0;
    for (int column = 0; column < kWidth; ++column)
      weight += number(request, layer, position, column) * query(column);
    for (int column = 0; column < kWidth; ++column)
      expected[column] += weight * number(request, layer, column, position);
  }
  long wrong = 0;
  for (int column = 0; column < kWidth; ++column) wrong += output[column] != expected[column];
  return wrong;
}

int main() {
  const Job job;
  const int before = (job.rank + job.size - 1) % job.size;
  const std::vector<Handover*> handovers = allocate_on_all<Handover>(job);
  Pool* cache = nullptr;
  float(*outputs)[kWidth] = nullptr;
  CHECK(cudaMallocManaged(&cache, kLayers * sizeof(Pool)));
  CHECK(cudaMallocManaged(&outputs, kLayers * sizeof *outputs));
  CHECK(cudaMemset(outputs, 0, kLayers * sizeof *outputs));
  cudaStream_t compute;
  cudaStream_t transfer;
  cudaEvent_t arrived;
  CHECK(cudaStreamCreate(&compute));
  CHECK(cudaStreamCreate(&transfer));
  CHECK(cudaEventCreate(&arrived));

  for (int layer = 0; layer < kLayers; ++layer) {
    prefill<<<kPages, kWidth, 0, compute>>>(handovers[job.rank]->pages[layer], job.rank, layer);
    announce<<<1, 1, 0, compute>>>(handovers[job.rank], layer + 1);
  }
  for (int layer = 0; layer < kLayers; ++layer) {
    fetch<<<kPages, kWidth, 0, transfer>>>(cache[layer], handovers[before], layer);
    CHECK(cudaMemPrefetchAsync(cache[layer], sizeof(Pool), cudaCpuDeviceId, transfer));
  }
  CHECK(cudaStreamSynchronize(transfer));

  // From here on the cache is only read, so the GPU can take copies and the host keep its own.
  CHECK(cudaMemAdvise(cache, kLayers * sizeof(Pool), cudaMemAdviseSetReadMostly, job.device));
  for (int layer = 0; layer < kLayers; ++layer) {
    CHECK(cudaMemPrefetchAsync(cache[layer], sizeof(Pool), job.device, transfer));
    CHECK(cudaEventRecord(arrived, transfer));
    CHECK(cudaStreamWaitEvent(compute, arrived, 0));
    attend<<<kPages, kWidth, 0, compute>>>(cache[layer], outputs[layer]);
  }
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());

  long wrong = 0;
  for (int layer = 0; layer < kLayers; ++layer) wrong += count_wrong(outputs[layer], before, layer);
  wrong = job.sum(wrong);
  if (job.rank == 0) {
    std::printf("%d caches of %zu KiB handed over and decoded: %ld outputs wrong\n", job.size,
                sizeof(Handover::pages) / 1024, wrong);
  }
  CHECK(cudaFree(outputs));
  CHECK(cudaFree(cache));
  return wrong != 0;
}
