// Mixture-of-experts dispatch and combine in one cooperative kernel that writes, signals and spins.
// Routing is skewed, so a few experts get most of the tokens.
//
//   uma run --nodes 4 --gpus-per-node 2 -- mpirun -n 8 cuda_mixture_of_experts
#include <cooperative_groups.h>

#include <algorithm>
#include <random>

#include "fabric.cuh"

constexpr int kTokens = 96;   // on each rank
constexpr int kHidden = 128;  // a thread has one column of every token
constexpr int kTopK = 2;
constexpr int kExpertsPerRank = 4;
constexpr int kChoices = kTokens * kTopK;

// What one peer writes to this rank.
struct Mailbox {
  unsigned dispatched;  // the number of tokens plus 1, so that "none" differs from "not yet"
  unsigned returned;
  struct {
    int choice;  // token * kTopK + k, at the sender
    int expert;
    float values[kHidden];
  } tokens[kChoices];
  float results[kChoices][kHidden];  // of the choices that went to that peer
};

constexpr int kMaxRanks = 72;

struct Mailboxes {
  Mailbox* on[kMaxRanks];  // on[to][from] is on rank `to`
};

struct Layer {
  int experts[kChoices];
  float inputs[kTokens][kHidden];
  float outputs[kTokens][kHidden];
};

__host__ __device__ float run_expert(int expert, float value) {
  return value * static_cast<float>(expert + 1) + 1;
}

// Whoever sees the value also sees all that this block has written.
__device__ void notify(unsigned* word, unsigned value) {
  __syncthreads();
  if (threadIdx.x == 0) store_release(word, value);
}

__device__ unsigned await(const unsigned* word) {
  if (threadIdx.x == 0) {
    while (load_acquire(word) == 0) continue;
  }
  __syncthreads();
  return load_acquire(word);
}

__device__ void dispatch(const Layer& layer, int peer, Mailbox& outbox) {
  unsigned sent = 0;
  for (int choice = 0; choice < kChoices; ++choice) {
    const int expert = layer.experts[choice];
    if (expert / kExpertsPerRank != peer) continue;
    auto& token = outbox.tokens[sent++];
    token.values[threadIdx.x] = layer.inputs[choice / kTopK][threadIdx.x];
    if (threadIdx.x == 0) token.choice = choice;
    if (threadIdx.x == 0) token.expert = expert;
  }
  notify(&outbox.dispatched, sent + 1);
}

__device__ void serve(const Mailbox& inbox, Mailbox& outbox) {
  const unsigned received = await(&inbox.dispatched) - 1;
  for (unsigned i = 0; i < received; ++i) {
    const auto& token = inbox.tokens[i];
    outbox.results[token.choice][threadIdx.x] = run_expert(token.expert, token.values[threadIdx.x]);
  }
  notify(&outbox.returned, 1);
}

// Block b talks to rank b.
__global__ void exchange(Layer* layer, Mailboxes mailboxes, int rank) {
  const int peer = static_cast<int>(blockIdx.x);
  const Mailbox* inboxes = mailboxes.on[rank];
  dispatch(*layer, peer, mailboxes.on[peer][rank]);
  serve(inboxes[peer], mailboxes.on[peer][rank]);
  await(&inboxes[peer].returned);
  cooperative_groups::this_grid().sync();

  for (unsigned token = blockIdx.x; token < kTokens; token += gridDim.x) {
    float sum = 0;
    for (unsigned choice = token * kTopK; choice < (token + 1) * kTopK; ++choice)
      sum += inboxes[layer->experts[choice] / kExpertsPerRank].results[choice][threadIdx.x];
    layer->outputs[token][threadIdx.x] = sum / kTopK;
  }
}

void route(const Job& job, Layer& layer) {
  std::vector<double> popularity(size_t{kExpertsPerRank} * job.size);
  for (size_t expert = 0; expert < popularity.size(); ++expert)
    popularity[expert] = 1.0 / static_cast<double>(expert + 1);
  std::discrete_distribution<int> zipf(popularity.begin(), popularity.end());
  std::mt19937 random(job.rank);
  for (int& expert : layer.experts) expert = zipf(random);
  for (auto& input : layer.inputs) {
    for (float& value : input) value = static_cast<float>(random() % 64);
  }
}

long count_wrong(const Layer& layer) {
  long wrong = 0;
  for (int token = 0; token < kTokens; ++token) {
    for (int i = 0; i < kHidden; ++i) {
      float sum = 0;
      for (int k = 0; k < kTopK; ++k)
        sum += run_expert(layer.experts[token * kTopK + k], layer.inputs[token][i]);
      wrong += layer.outputs[token][i] != sum / kTopK;
    }
  }
  return wrong;
}

int main() {
  Job job;
  static Layer layer;
  route(job, layer);
  Layer* on_device = nullptr;
  CHECK(cudaMalloc(&on_device, sizeof layer));
  CHECK(cudaMemcpy(on_device, &layer, sizeof layer, cudaMemcpyHostToDevice));
  if (job.size > kMaxRanks) give_up("The example", "it takes at most 72 ranks");
  Mailboxes mailboxes{};
  std::copy_n(allocate_on_all<Mailbox>(job, job.size).begin(), job.size, mailboxes.on);

  void* arguments[] = {static_cast<void*>(&on_device), &mailboxes, &job.rank};
  CHECK(
      cudaLaunchCooperativeKernel(reinterpret_cast<void*>(exchange), job.size, kHidden, arguments));
  CHECK(cudaMemcpy(&layer, on_device, sizeof layer, cudaMemcpyDeviceToHost));

  const long wrong = job.sum(count_wrong(layer));
  std::vector<int> load(job.size);
  for (const int expert : layer.experts) ++load[expert / kExpertsPerRank];
  MPI_Allreduce(MPI_IN_PLACE, load.data(), job.size, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (job.rank == 0) {
    const auto [idlest, busiest] = std::minmax_element(load.begin(), load.end());
    std::printf("the busiest rank served %d tokens and the idlest %d: %ld values wrong\n", *busiest,
                *idlest, wrong);
  }
  CHECK(cudaFree(on_device));
  return wrong != 0;
}
