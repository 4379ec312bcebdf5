// What the tests of ranges share.
#pragma once

#include <cstring>
#include <random>
#include <vector>

#include "base/bytes.h"
#include "tests/memory/ranks.h"

namespace uma::test {

inline uma_memory_info memory_of(int device) {
  uma_memory_info info{.size = sizeof info};
  check(uma_memory_query(device, &info));
  return info;
}

inline std::vector<int> pool_list() {
  std::vector<int> pools(UMA_MAX_INTERLEAVE);
  int count = 0;
  check(uma_pool_list(pools.data(), static_cast<int>(pools.size()), &count));
  pools.resize(count);
  return pools;
}

inline char* allocate_on(int device, size_t bytes, unsigned flags = 0) {
  void* pointer = nullptr;
  check(uma_alloc(device, bytes, flags, &pointer));
  return static_cast<char*>(pointer);
}

// Over all pools.
inline char* interleave(size_t stripe_bytes, size_t bytes, unsigned flags = 0) {
  void* pointer = nullptr;
  check(uma_alloc_interleaved(nullptr, 0, stripe_bytes, bytes, flags, &pointer));
  return static_cast<char*>(pointer);
}

inline std::vector<char> read_all(const void* pointer, size_t bytes) {
  std::vector<char> data(bytes);
  check(uma_copy(data.data(), pointer, bytes));
  return data;
}

// One instruction each, aligned or not.
using LooseWord [[gnu::aligned(1), gnu::may_alias]] = uint64_t;
inline uint64_t peek(const void* pointer) {
  return *static_cast<const volatile LooseWord*>(pointer);
}
inline void poke(void* pointer, uint64_t value) {
  *static_cast<volatile LooseWord*>(pointer) = value;
}

inline uma_status try_peek(const void* pointer) {
  return uma_try([](void* at) { peek(at); }, const_cast<void*>(pointer));
}
inline uma_status try_poke(void* pointer) {
  return uma_try([](void* at) { poke(at, 1); }, pointer);
}

// Makes the same random changes to `memory` and to `model`, in every way that there is. Most start
// or end near a multiple of `seam_bytes`.
inline void scribble(char* memory, std::vector<char>& model, size_t seam_bytes, uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto place = [&](size_t bytes) {
    const size_t seam = random() % (model.size() / seam_bytes + 1) * seam_bytes;
    return std::min(seam - std::min(seam, random() % (bytes + 2)), model.size() - bytes);
  };
  for (int step = 0; step < 120; ++step) {
    const size_t most = std::min(model.size(), step % 3 == 0 ? 3 * seam_bytes : 300);
    const size_t bytes = 1 + random() % most;
    const size_t to = place(bytes);
    const size_t from = place(bytes);
    const uint64_t value = random();
    std::vector<char> data(bytes);
    // A prime period, so that a piece which lands at the wrong place shows.
    for (size_t i = 0; i < std::min<size_t>(bytes, 251); ++i) data[i] = static_cast<char>(random());
    for (size_t done = 251; done < bytes; done *= 2)
      std::memcpy(&data[done], data.data(), std::min(done, bytes - done));
    switch (random() % 7) {
      case 0:
#ifdef __SANITIZE_ADDRESS__  // its memmove comes before libuma's, and traps for every byte
        check(uma_copy(memory + to, memory + from, bytes));
#else
        std::memmove(memory + to, memory + from, bytes);
#endif
        std::memmove(&model[to], &model[from], bytes);
        break;
      case 1:
        std::memset(memory + to, data[0], bytes);
        std::memset(&model[to], data[0], bytes);
        break;
      case 2:
        std::memcpy(memory + to, data.data(), bytes);
        std::memcpy(&model[to], data.data(), bytes);
        break;
      case 3:
        check(uma_put(memory + to, data.data(), bytes));
        check(uma_quiet());
        std::memcpy(&model[to], data.data(), bytes);
        break;
      case 4:
        check(uma_copy(memory + to, memory + from, bytes));
        std::memmove(&model[to], &model[from], bytes);
        break;
      case 5:
        if (model.size() >= sizeof value) {
          const size_t at = place(sizeof value);
          ASSERT_EQ(peek(memory + at), peek(&model[at])) << "seed " << seed << ", step " << step;
          poke(memory + at, value);
          poke(&model[at], value);
        }
        break;
      default:
        std::memcpy(data.data(), memory + from, bytes);
        ASSERT_EQ(std::memcmp(data.data(), &model[from], bytes), 0)
            << "seed " << seed << ", step " << step;
    }
  }
}

// Each rank in turn scribbles, and all must then read what the model has. The memory starts zeroed.
inline void scribble_in_turn(char* memory, size_t bytes, size_t seam_bytes, uint64_t seed) {
  std::vector<char> model(bytes);
  for (int rank = 0; rank < uma_size(); ++rank) {
    if (rank == uma_rank()) scribble(memory, model, seam_bytes, seed * 100 + rank);
    check(uma_broadcast(UMA_WORLD, model.data(), model.data(), bytes, rank));
    barrier();
    EXPECT_TRUE(read_all(memory, bytes) == model) << "seed " << seed << ", after rank " << rank;
    barrier();
  }
}

}  // namespace uma::test
