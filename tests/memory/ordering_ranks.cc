// The memory model through plain pointers, on 4 nodes of 2 GPUs: atomicity and x86's litmus tests.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <random>
#include <set>
#include <span>
#include <thread>

#include "tests/memory/ranks.h"

namespace uma::test {
namespace {

using Word = std::atomic<uint64_t>;
constexpr auto kPlain = std::memory_order_relaxed;

// Of the memory that must behave as x86's does.
unsigned coherent_mode() {
  return std::getenv("UMA_TEST_MANAGED") != nullptr ? UMA_MANAGED : UMA_DIRECT;
}

TEST(Ordering, ThirtyTwoThreadsLoseNoUpdateToOneWord) {
  constexpr size_t kThreads = 4;
  constexpr size_t kAdds = 100;
  const Symmetric<Word> memory(1, coherent_mode());
  Word& word = *memory[0];
  std::vector<uint64_t> seen(kThreads * kAdds);
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (size_t thread = 0; thread < kThreads; ++thread) {
      threads.emplace_back([&, thread] {
        for (uint64_t& old : std::span(seen).subspan(thread * kAdds, kAdds)) {
          if (thread == 0) {
            EXPECT_EQ(uma_fetch_add_u64(reinterpret_cast<uint64_t*>(&word), 1, &old), UMA_OK);
          } else {
            old = word.fetch_add(1);
          }
          // Ranks 0 and 1 add natively, and would be done before the others had begun.
          if (uma_rank() < 2) std::this_thread::sleep_for(std::chrono::microseconds(300));
        }
      });
    }
  }
  std::vector<uint64_t> all(seen.size() * uma_size());
  check(uma_allgather(UMA_WORLD, all.data(), seen.data(), seen.size() * sizeof(uint64_t)));
  std::ranges::sort(all);
  for (size_t i = 0; i < all.size(); ++i) ASSERT_EQ(all[i], i);
  EXPECT_EQ(word.load(), all.size());
}

// Runs `body(role, x, y)` on every rank at once, on fresh words with seeded homes, and gives each
// round's results by role. Each half of the job has all four roles, some of them native.
template <class Body>
std::vector<std::array<int, 4>> litmus(Body body, unsigned mode = coherent_mode()) {
  constexpr size_t kRounds = 60;
  const Symmetric<Word> memory(4 * kRounds, mode);
  std::mt19937 homes(7);
  std::mt19937 jitter(uma_rank());
  const size_t half = uma_rank() % 2;
  std::array<int, kRounds> own{};
  for (size_t round = 0; round < kRounds; ++round) {
    Word& x = memory[static_cast<int>(homes() % 8)][4 * round + half];
    Word& y = memory[static_cast<int>(homes() % 8)][4 * round + 2 + half];
    barrier();
    std::this_thread::sleep_for(std::chrono::microseconds(jitter() % 300));
    own[round] = body(uma_rank() / 2, x, y);
  }
  std::array<std::array<int, kRounds>, 8> all{};
  check(uma_allgather(UMA_WORLD, all.data(), own.data(), sizeof own));
  std::vector<std::array<int, 4>> rounds(kRounds);
  for (size_t round = 0; round < kRounds; ++round) {
    for (size_t role = 0; role < 4; ++role) rounds[round][role] = all[2 * role + half][round];
  }
  // A test that only ever sees one outcome shows nothing.
  EXPECT_GT(std::set(rounds.begin(), rounds.end()).size(), 1U);
  return rounds;
}

// Plain moves, which only the compiler is kept from reordering.
int store(Word& word) {
  word.store(1, kPlain);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return 0;
}

// Two digits: the first value, then the second.
int load_both(const Word& first, const Word& second) {
  const uint64_t tens = first.load(std::memory_order_acquire);
  return static_cast<int>(10 * tens + second.load(kPlain));
}

TEST(Ordering, MessagePassingNeverShowsTheFlagBeforeTheData) {
  const auto rounds = litmus([](int role, Word& data, Word& flag) {
    if (role != 0) return load_both(flag, data);
    store(data);
    return store(flag);
  });
  for (const auto& round : rounds) EXPECT_EQ(std::ranges::count(round, 10), 0);
}

TEST(Ordering, AReleaseOrdersPostedStores) {
  const auto body = [](int role, Word& data, Word& flag) {
    if (role != 0) return load_both(flag, data);
    store(data);
    check(uma_fence_release());
    return store(flag);
  };
  for (const auto& round : litmus(body, UMA_POSTED)) EXPECT_EQ(std::ranges::count(round, 10), 0);
}

// x86 lets both read 0 unless there is a fence.
TEST(Ordering, StoreBufferingWithAFenceLetsOneSideSeeTheOther) {
  const auto rounds = litmus([](int role, Word& x, Word& y) {
    if (role > 1) return 0;
    store(role == 0 ? x : y);
    std::atomic_thread_fence(std::memory_order_seq_cst);
    return static_cast<int>((role == 0 ? y : x).load(kPlain));
  });
  for (const auto& round : rounds) EXPECT_GT(round[0] + round[1], 0);
}

TEST(Ordering, IndependentReadersAgreeOnTheOrderOfTwoWrites) {
  const auto rounds = litmus([](int role, Word& x, Word& y) {
    if (role < 2) return store(role == 0 ? x : y);
    return role == 2 ? load_both(x, y) : load_both(y, x);
  });
  for (const auto& round : rounds) EXPECT_FALSE(round[2] == 10 && round[3] == 10);
}

TEST(Ordering, AFenceOrdersPostedWritesToTwoGpusOfOneNode) {
  constexpr uint64_t kLast = 3000;
  const Symmetric<Word> memory(2, UMA_POSTED);
  Word& data = memory[2][0];
  Word& flag = memory[3][0];
  if (uma_rank() == 0) {
    // The flag's port gets a packet first, which the later flags must not join.
    for (uint64_t value = 1; value <= kLast; ++value) {
      check(uma_put(&memory[3][1], &value, sizeof value));
      check(uma_put(&data, &value, sizeof value));
      check(uma_fence());
      check(uma_put(&flag, &value, sizeof value));
    }
  }
  // Nothing but the puts themselves sends the last of them.
  for (uint64_t seen = 0; uma_rank() == 2 && seen != kLast; std::this_thread::yield()) {
    seen = flag.load(std::memory_order_acquire);
    ASSERT_GE(data.load(kPlain), seen);
  }
}

TEST(Ordering, CopiesNeverTearAnAlignedWord) {
  constexpr size_t kWords = 20000;
  const Symmetric<uint64_t> memory(kWords, coherent_mode());
  std::vector<char> unaligned(kWords * sizeof(uint64_t) + 1);
  char* buffer = unaligned.data() + 1;
  for (int round = 0; round < 10; ++round) {
    if (uma_rank() % 2 == 0) {
      std::ranges::fill(unaligned, static_cast<char>(round % 2 == 0 ? 0xFF : 0));
      check(uma_copy(memory[0], buffer, kWords * sizeof(uint64_t)));
      continue;
    }
    check(uma_copy(buffer, memory[0], kWords * sizeof(uint64_t)));
    size_t torn = 0;
    for (size_t i = 0; i < kWords; ++i)
      torn += std::count(buffer + 8 * i, buffer + 8 * i + 8, 0) % 8 != 0;
    ASSERT_EQ(torn, 0U);
  }
}

}  // namespace
}  // namespace uma::test
