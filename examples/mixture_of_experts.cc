// Mixture-of-experts dispatch and combine in one cooperative kernel that writes, signals and spins.
// Routing is skewed, so a few experts get most of the tokens.
//
//   uma run --nodes 4 --gpus-per-node 2 -n 8 -- mixture_of_experts
#include <algorithm>
#include <array>
#include <cstdio>
#include <random>
#include <uma/uma.hpp>

// `uma run --check` traps every access, so its tests build this smaller.
#ifndef SHRINK
#define SHRINK 1
#endif

namespace {

constexpr int kTokens = 96;  // on each rank
constexpr int kHidden = 256 / SHRINK;
constexpr int kTopK = 2;
constexpr int kExpertsPerRank = 4;
constexpr int kChoices = kTokens * kTopK;
constexpr uint64_t kPatienceNs = 60'000'000'000;

using Vector = std::array<float, kHidden>;

struct Dispatched {
  int choice;  // token * kTopK + k, at the sender
  int expert;
  Vector values;
};

// What one peer writes to this rank.
struct Mailbox {
  uint64_t dispatched;  // the number of tokens plus 1, so that "none" differs from "not yet"
  uint64_t returned_bytes;
  Dispatched tokens[kChoices];
};

struct Layer {
  Layer() {
    std::vector<double> popularity(size_t{kExpertsPerRank} * uma_size());
    for (size_t expert = 0; expert < popularity.size(); ++expert)
      popularity[expert] = 1.0 / static_cast<double>(expert + 1);
    std::discrete_distribution<int> zipf(popularity.begin(), popularity.end());
    std::mt19937 random(uma_rank());
    for (int token = 0; token < kTokens; ++token) {
      for (float& value : inputs[token]) value = static_cast<float>(random() % 64);
      for (int k = 0; k < kTopK; ++k) experts[token * kTopK + k] = zipf(random);
    }
  }

  std::vector<Vector> inputs{kTokens};
  std::vector<Vector> outputs{kTokens};
  std::array<int, kChoices> experts{};
  uma::Symmetric<Mailbox> mailboxes{static_cast<size_t>(uma_size()), UMA_POSTED};
  uma::Symmetric<Vector> results{kChoices, UMA_POSTED};
};

float run_expert(int expert, float value) { return value * static_cast<float>(expert + 1) + 1; }

// Returns how many tokens went to that peer.
uint64_t dispatch(const Layer& layer, int peer) {
  Mailbox& mailbox = layer.mailboxes[peer][uma_rank()];
  std::vector<Dispatched> tokens;
  for (int choice = 0; choice < kChoices; ++choice) {
    const int expert = layer.experts[choice];
    if (expert / kExpertsPerRank == peer)
      tokens.push_back({choice, expert, layer.inputs[choice / kTopK]});
  }
  uma::check(uma_put_signal(mailbox.tokens, tokens.data(), tokens.size() * sizeof(Dispatched),
                            &mailbox.dispatched, tokens.size() + 1, UMA_SIGNAL_SET));
  return tokens.size();
}

void serve(const Layer& layer, int peer) {
  Mailbox& mailbox = layer.mailboxes.own()[peer];
  uint64_t signal = 0;
  uma::check(uma_wait_u64(&mailbox.dispatched, UMA_NE, 0, kPatienceNs, &signal));
  for (uint64_t i = 0; i + 1 < signal; ++i) {
    Dispatched& token = mailbox.tokens[i];
    for (float& value : token.values) value = run_expert(token.expert, value);
    uma::check(uma_put_counted(&layer.results[peer][token.choice], &token.values, sizeof(Vector),
                               &layer.mailboxes[peer][uma_rank()].returned_bytes));
  }
}

// Block b talks to rank b.
void kernel(Layer& layer, const uma_block& block) {
  const int peer = static_cast<int>(block.number);
  const uint64_t sent = dispatch(layer, peer);
  serve(layer, peer);
  uma::check(uma_wait_u64(&layer.mailboxes.own()[peer].returned_bytes, UMA_EQ,
                          sent * sizeof(Vector), kPatienceNs, nullptr));
  uma::check(uma_grid_sync(&block));

  for (size_t token = block.number; token < kTokens; token += block.count) {
    for (size_t k = 0; k < kTopK; ++k) {
      const Vector& result = layer.results.own()[token * kTopK + k];
      for (int i = 0; i < kHidden; ++i) layer.outputs[token][i] += result[i] / kTopK;
    }
  }
}

uint64_t count_wrong(const Layer& layer) {
  uint64_t wrong = 0;
  for (int token = 0; token < kTokens; ++token) {
    for (int i = 0; i < kHidden; ++i) {
      float expected = 0;
      for (int k = 0; k < kTopK; ++k)
        expected += run_expert(layer.experts[token * kTopK + k], layer.inputs[token][i]) / kTopK;
      wrong += layer.outputs[token][i] != expected;
    }
  }
  return wrong;
}

}  // namespace

int main() try {
  const uma::Context context;
  Layer layer;
  const uma::Stream stream;
  stream.launch_cooperative({static_cast<unsigned>(uma_size())},
                            [&layer](const uma_block& block) { kernel(layer, block); });
  stream.synchronize();

  uint64_t wrong = count_wrong(layer);
  std::vector<uint64_t> load(uma_size());
  for (const int expert : layer.experts) ++load[expert / kExpertsPerRank];
  uma::check(uma_allreduce(UMA_WORLD, &wrong, &wrong, 1, UMA_U64, UMA_SUM));
  uma::check(uma_allreduce(UMA_WORLD, load.data(), load.data(), load.size(), UMA_U64, UMA_SUM));
  if (uma_rank() == 0) {
    std::printf("the busiest rank served %lu tokens and the idlest %lu: %lu values wrong\n",
                std::ranges::max(load), std::ranges::min(load), wrong);
  }
  return wrong != 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
