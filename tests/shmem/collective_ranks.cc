// OpenSHMEM's teams, and its collectives on teams and on active sets, against plain loops.
#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <thread>

#include "tests/shmem/support.h"

namespace uma::test {
namespace {

// Small whole numbers, of either sign, so that floating-point results are exact in any order.
template <class T>
T operand(int pe, size_t index) {
  const int value = static_cast<int>((index * 7 + index / 251 + size_t{13} * pe) % 9) - 4;
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<T>(value);
  } else {
    T number = value;
    __imag__ number = pe % 2;
    return number;
  }
}

template <class T, class Combine>
void expect_reduction(int (*reduce)(shmem_team_t, T*, const T*, size_t), Combine combine,
                      size_t count = 37) {
  T* block = static_cast<T*>(shmem_calloc(count + 1, sizeof(T)));
  for (size_t i = 0; i < count; ++i) block[i] = operand<T>(shmem_my_pe(), i);
  ASSERT_EQ(reduce(SHMEM_TEAM_WORLD, block, block, count), 0);
  for (size_t i = 0; i < count; ++i) {
    T expected = operand<T>(0, i);
    for (int pe = 1; pe < shmem_n_pes(); ++pe)
      expected = static_cast<T>(combine(expected, operand<T>(pe, i)));
    if (block[i] != expected) FAIL() << __PRETTY_FUNCTION__ << " at " << i;
  }
  EXPECT_TRUE(block[count] == T{});
  shmem_free(block);
}

constexpr auto kMin = [](auto left, auto right) { return std::min(left, right); };
constexpr auto kMax = [](auto left, auto right) { return std::max(left, right); };
constexpr auto kWrappingProduct = [](auto left, auto right) { return uint64_t{left} * right; };

template <class... T>
void expect_ordered() {
  (expect_reduction<T>(shmem_min_reduce, kMin), ...);
  (expect_reduction<T>(shmem_max_reduce, kMax), ...);
  (expect_reduction<T>(shmem_sum_reduce, std::plus()), ...);
}

TEST_F(Shmem, ReductionsMatchALoop) {
  expect_ordered<int8_t, uint8_t, short, unsigned short, int, unsigned, long, size_t, float, double,
                 long double>();
  expect_reduction<int8_t>(shmem_and_reduce, std::bit_and());
  expect_reduction<uint16_t>(shmem_or_reduce, std::bit_or());
  expect_reduction<int64_t>(shmem_xor_reduce, std::bit_xor());
  expect_reduction<int8_t>(shmem_prod_reduce, std::multiplies());
  expect_reduction<uint16_t>(shmem_prod_reduce, kWrappingProduct);
  expect_reduction<int>(shmem_prod_reduce, std::multiplies());
  expect_reduction<float>(shmem_prod_reduce, std::multiplies());
  expect_reduction<long double>(shmem_prod_reduce, std::multiplies());
  expect_reduction<uma_shmem_complexf>(shmem_sum_reduce, std::plus());
  expect_reduction<uma_shmem_complexf>(shmem_prod_reduce, std::multiplies());
  expect_reduction<uma_shmem_complexd>(shmem_sum_reduce, std::plus());
  expect_reduction<uma_shmem_complexd>(shmem_prod_reduce, std::multiplies());
  // More than one piece, with a short last one.
  expect_reduction<long>(shmem_prod_reduce, std::multiplies(), 140001);
  expect_reduction<short>(shmem_sum_reduce, std::plus(), 270001);
  expect_reduction<double>(shmem_prod_reduce, std::multiplies(), 0);

  static long double edges[2];
  edges[0] = me_ == pes_ / 2 ? NAN : 1;
  edges[1] = me_ == pes_ / 2 ? -0.0L : 0.0L;
  shmem_min_reduce(SHMEM_TEAM_WORLD, edges, edges, 2);
  EXPECT_TRUE(std::isnan(edges[0]) && std::signbit(edges[1]));
}

// The same collectives in either form, for the PEs start, start + stride and so on.
struct Collectives {
  int start, log_stride, size;
  shmem_team_t team;  // SHMEM_TEAM_INVALID for an active set

  static constexpr int kRoom = 128;
  static inline int source[kRoom];
  static inline int dest[kRoom];

  void check(long* sync) const {
    const int own = (shmem_my_pe() - start) >> log_stride;
    const auto expect = [&](auto on_team, auto on_set, const std::vector<int>& wanted,
                            auto... how) {
      for (int i = 0; i < kRoom; ++i) source[i] = 1000 * own + i;
      std::fill_n(dest, kRoom, -1);
      if (team != SHMEM_TEAM_INVALID) {
        shmem_sync(team);
        EXPECT_EQ(on_team(team, dest, source, how...), 0);
      } else {
        shmem_barrier(start, log_stride, size, sync);
        on_set(dest, source, how..., start, log_stride, size, sync);
      }
      EXPECT_EQ(std::vector(dest, dest + wanted.size()), wanted);
      EXPECT_EQ(dest[wanted.size()], -1);
    };
    std::vector<int> equal, unequal, transposed, strided;
    for (int pe = 0; pe < size; ++pe) {
      for (int i = 0; i < pe; ++i) unequal.push_back(1000 * pe + i);
      for (int i = 0; i < 2; ++i) {
        equal.push_back(1000 * pe + i);
        transposed.push_back(1000 * pe + 2 * own + i);
        strided.insert(strided.end(), {1000 * pe + 3 * (2 * own + i), -1});
      }
    }
    const int root = size - 1;
    const bool gets_it = own != root || team != SHMEM_TEAM_INVALID;
    expect(shmem_int_broadcast, shmem_broadcast32, {gets_it ? 1000 * root : -1}, 1, root);
    expect(shmem_int_fcollect, shmem_fcollect32, equal, 2);
    expect(shmem_int_collect, shmem_collect32, unequal, own);
    expect(shmem_int_alltoall, shmem_alltoall32, transposed, 2);
    expect(shmem_int_alltoalls, shmem_alltoalls32, strided, 2, 3, 2);
    const auto max_to_all = [](int* to, const int* from, int count, int first, int log, int pes,
                               long* array) {
      static int work[SHMEM_REDUCE_MIN_WRKDATA_SIZE + 1];
      shmem_int_max_to_all(to, from, count, first, log, pes, work, array);
    };
    expect(shmem_int_max_reduce, max_to_all, {1000 * root}, 1);
  }
};

TEST_F(Shmem, TeamsAndActiveSetsGiveTheSameResults) {
  long* sync = zeroed<long>(SHMEM_SYNC_SIZE);
  for (const auto& [start, log_stride] :
       {std::pair{0, 0}, {1 % pes_, 0}, {0, 1}, {1 % pes_, 1}, {0, 2}}) {
    const int size = ((pes_ - 1 - start) >> log_stride) + 1;
    shmem_team_t team = SHMEM_TEAM_INVALID;
    ASSERT_EQ(
        shmem_team_split_strided(SHMEM_TEAM_WORLD, start, 1 << log_stride, size, nullptr, 0, &team),
        0);
    if (team != SHMEM_TEAM_INVALID) {
      Collectives{start, log_stride, size, team}.check(sync);
      Collectives{start, log_stride, size, SHMEM_TEAM_INVALID}.check(sync);
      EXPECT_EQ(std::count(sync, sync + SHMEM_SYNC_SIZE, SHMEM_SYNC_VALUE), SHMEM_SYNC_SIZE);
    }
    shmem_team_destroy(team);
    shmem_barrier_all();
  }
}

// Each pSync array counts as a set of its own here. PE 0 is in more than the others, so its table
// is full first.
TEST_F(ShmemThreads, ActiveSetsWorkAtOnceAndBeyondThoseKept) {
  constexpr size_t kArrays = 70;
  long* syncs = zeroed<long>(kArrays * SHMEM_SYNC_SIZE);
  int* sums = zeroed<int>(kArrays * 2);
  const auto sum = [&](size_t array) {
    int* value = &sums[2 * array];
    *value = static_cast<int>(array);
    shmem_int_sum_to_all(value, value, 1, 0, 0, pes_, value + 1, syncs + array * SHMEM_SYNC_SIZE);
    EXPECT_EQ(*value, pes_ * static_cast<int>(array));
  };
  {
    const std::jthread other(sum, 1);
    sum(2);
  }
  for (size_t array = 10; array < kArrays && me_ == 0; ++array) {
    shmem_barrier(0, 0, 1, syncs + array * SHMEM_SYNC_SIZE);
  }
  for (int round = 0; round < 2; ++round) {
    for (size_t array = 0; array < 7; ++array) sum(array);
  }
}

TEST_F(Shmem, RandomTeamsNumberTheirPes) {
  static int from_team_zero;
  std::mt19937 random(11);
  for (int round = 0; round < 6; ++round) {
    shmem_team_t team = SHMEM_TEAM_WORLD;
    std::vector<int> members(pes_);
    for (int pe = 0; pe < pes_; ++pe) members[pe] = pe;
    std::mt19937 choices(random());
    for (int depth = 0; depth < 2 && team != SHMEM_TEAM_INVALID; ++depth) {
      const int size = static_cast<int>(members.size());
      const int stride = std::array{1, -1, 2, -2}[choices() % 4];
      const int start = std::clamp(stride > 0 ? int(choices() % 2) : size - 1, 0, size - 1);
      std::vector<int> chosen;
      for (int i = start; i >= 0 && i < size; i += stride) chosen.push_back(members[i]);
      members = chosen;
      const int count = static_cast<int>(members.size());
      ASSERT_EQ(shmem_team_split_strided(team, start, stride, count, nullptr, 0, &team), 0);
      const auto own = std::ranges::find(members, me_);
      ASSERT_EQ(shmem_team_my_pe(team), own != members.end() ? own - members.begin() : -1);
    }
    if (team == SHMEM_TEAM_INVALID) continue;
    shmem_ctx_t context = SHMEM_CTX_INVALID;
    ASSERT_EQ(shmem_team_create_ctx(team, 0, &context), 0);
    for (int index = 0; index < shmem_team_n_pes(team); ++index) {
      EXPECT_EQ(shmem_team_translate_pe(team, index, SHMEM_TEAM_WORLD), members[index]);
      if (members[0] == me_) shmem_p(context, &from_team_zero, 100 * round + index + 1, index);
    }
    shmem_wait_until(&from_team_zero, SHMEM_CMP_EQ, 100 * round + shmem_team_my_pe(team) + 1);
    shmem_team_destroy(team);
  }
}

TEST_F(Shmem, GridsAndRefusedSplits) {
  shmem_team_t row = SHMEM_TEAM_WORLD;
  shmem_team_t column = SHMEM_TEAM_WORLD;
  shmem_team_config_t config{5};
  for (const int width : {1, 4, 100}) {
    ASSERT_EQ(shmem_team_split_2d(SHMEM_TEAM_WORLD, width, &config, SHMEM_TEAM_NUM_CONTEXTS, &row,
                                  nullptr, 0, &column),
              0);
    EXPECT_EQ(shmem_team_my_pe(row), me_ % width);
    EXPECT_EQ(shmem_team_my_pe(column), me_ / width);
    EXPECT_EQ(shmem_team_n_pes(row), std::min(width, pes_ - me_ / width * width));
  }
  config = {};
  EXPECT_EQ(shmem_team_get_config(row, SHMEM_TEAM_NUM_CONTEXTS, &config), 0);
  EXPECT_EQ(config.num_contexts, 5);
  for (const auto& [start, stride, size] : {std::array{0, 1, pes_ + 1},
                                            {0, 0, 2},
                                            {0, -1, 2},
                                            {-1, 1, 1},
                                            {0, 1, 0},
                                            {0, INT32_MAX, 3}}) {
    EXPECT_NE(shmem_team_split_strided(SHMEM_TEAM_WORLD, start, stride, size, nullptr, 0, &row), 0);
    EXPECT_EQ(row, SHMEM_TEAM_INVALID);
  }
  EXPECT_NE(shmem_sync(row), 0);
  EXPECT_EQ(shmem_team_n_pes(row), -1);
}

}  // namespace
}  // namespace uma::test
