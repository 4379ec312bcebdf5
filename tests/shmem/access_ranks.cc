// OpenSHMEM's memory, puts, gets, atomics, waits and locks, on any number of PEs.
#include <sys/wait.h>
#include <unistd.h>

#include <map>
#include <numeric>
#include <random>
#include <thread>

#include "tests/shmem/support.h"

extern "C" int try_generics();

namespace uma::test {
namespace {

long initialized = 77;
int large[1 << 20];
const int kConstants[] = {3, 1, 4};

TEST_F(Shmem, HasTheC11Generics) { EXPECT_EQ(try_generics(), 0); }

TEST_F(Shmem, VariablesAreSymmetricAndOutliveTheLibrary) {
  EXPECT_EQ(shmem_g(&initialized, next_), 77);
  EXPECT_EQ(shmem_g(&kConstants[2], next_), 4);
  std::vector<int> values(std::size(large));
  std::iota(values.begin(), values.end(), me_);
  shmem_barrier_all();
  shmem_p(&initialized, me_, next_);
  shmem_put(large, values.data(), values.size(), next_);
  shmem_finalize();
  std::iota(values.begin(), values.end(), previous_);
  EXPECT_TRUE(std::equal(values.begin(), values.end(), large));
  EXPECT_EQ(initialized, previous_);
  EXPECT_EQ(shmem_my_pe(), me_);
}

TEST_F(Shmem, PointersReachEveryPe) {
  static int variable[16];
  int* block = zeroed<int>(pes_);
  for (int pe = 0; pe < pes_; ++pe) {
    static_cast<int*>(shmem_ptr(block, pe))[me_] = 10 + me_;
    static_cast<int*>(shmem_ptr(variable, pe))[me_] = 20 + me_;
  }
  shmem_sync_all();
  for (int pe = 0; pe < pes_; ++pe) {
    EXPECT_EQ(block[pe], 10 + pe);
    EXPECT_EQ(variable[pe], 20 + pe);
    EXPECT_EQ(*static_cast<int*>(shmem_team_ptr(SHMEM_TEAM_SHARED, &variable[1 % pes_], pe)),
              20 + 1 % pes_);
  }
  EXPECT_EQ(shmem_ptr(variable, me_), variable);
  EXPECT_EQ(shmem_ptr(variable, pes_), nullptr);
  EXPECT_EQ(shmem_ptr(&next_, next_), nullptr);
  EXPECT_TRUE(shmem_addr_accessible(block, next_) && !shmem_addr_accessible(&next_, next_));
  EXPECT_TRUE(shmem_pe_accessible(next_) && !shmem_pe_accessible(-1));
}

TEST_F(Shmem, AChildHasItsOwnVariables) {
  static volatile int word;
  word = 1;
  int gate[2];
  ASSERT_EQ(pipe(gate), 0);
  const pid_t child = fork();
  if (child == 0) {
    char byte = 0;
    const bool kept = read(gate[0], &byte, 1) == 1 && word == 1;
    word = 3;
    _exit(kept ? 0 : 1);
  }
  word = 2;
  ASSERT_EQ(write(gate[1], "", 1), 1);
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(WEXITSTATUS(system("exit 7")), 7);
  shmem_barrier_all();
  EXPECT_EQ(shmem_g(const_cast<int*>(&word), next_), 2);
  for (const int end : gate) close(end);
}

// Each block is filled by the previous PE, so blocks that overlap, or differ between PEs, show.
TEST_F(Shmem, RandomAllocationsStayApartAndSymmetric) {
  std::mt19937 random(5);
  std::map<char*, std::pair<size_t, char>> blocks;
  for (int step = 0; step < 80; ++step) {
    const size_t bytes = 1 + random() % (random() % 2 != 0 ? 100 : 50000);
    const unsigned choice = random() % (blocks.empty() ? 2 : 4);
    char* block = nullptr;
    if (choice == 0) {
      block = zeroed<char>(bytes);
      ASSERT_EQ(std::string(block, bytes), std::string(bytes, 0));
    } else if (choice == 1) {
      const size_t alignment = size_t{8} << random() % 19;
      block = static_cast<char*>(shmem_align(alignment, bytes));
      ASSERT_EQ(reinterpret_cast<uintptr_t>(block) % alignment, 0U);
    } else {
      const auto old =
          blocks.extract(std::next(blocks.begin(), static_cast<int>(random() % blocks.size())));
      block = static_cast<char*>(shmem_realloc(old.key(), choice == 2 ? bytes : 0));
      if (choice == 3) continue;
      const size_t kept = std::min(bytes, old.mapped().first);
      ASSERT_EQ(std::string(block, kept), std::string(kept, old.mapped().second));
    }
    const auto letter = static_cast<char>(1 + step);
    shmem_barrier_all();
    shmem_putmem(block, std::string(bytes, letter).data(), bytes, next_);
    shmem_barrier_all();
    blocks[block] = {bytes, letter};
  }
  for (const auto& [block, what] : blocks) {
    ASSERT_EQ(std::string(block, what.first), std::string(what.first, what.second));
    shmem_free(block);
  }
  EXPECT_EQ(shmem_malloc(0), nullptr);
  EXPECT_EQ(shmem_calloc(SIZE_MAX / 2 + 2, 2), nullptr);
}

TEST_F(Shmem, AlignsBeyondAHugePageOnEveryPe) {
  constexpr size_t kAlignment = 8 << 20;
  ASSERT_NE(shmem_malloc(1), nullptr);
  void* block = shmem_align(kAlignment, 1);
  ASSERT_NE(block, nullptr);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(block) % kAlignment, 0U);
  EXPECT_EQ(shmem_align(size_t{1} << 40, 1), nullptr);
}

TEST_F(Shmem, StridesMatchALoop) {
  constexpr size_t kCount = 300;
  auto* block = zeroed<int64_t>(kCount * 600);
  std::vector<int64_t> values(kCount * 3);
  std::iota(values.begin(), values.end(), 1000 * me_);
  // Dense, several spans, and too sparse for a span.
  for (const ptrdiff_t stride : {1, 2, 200, 600}) {
    shmem_iput64(block, values.data(), stride, 3, kCount, next_);
    shmem_barrier_all();
    std::vector<int64_t> back(kCount * 2, -1);
    shmem_iget(back.data(), block, 2, stride, kCount, next_);
    for (size_t i = 0; i < kCount; ++i) {
      ASSERT_EQ(block[i * stride], 1000 * previous_ + 3 * static_cast<int>(i));
      ASSERT_TRUE(back[2 * i] == values[3 * i] && back[2 * i + 1] == -1) << stride << " " << i;
    }
    shmem_barrier_all();
  }
}

TEST_F(Shmem, ASignalFollowsItsData) {
  constexpr size_t kCount = 50000;
  static uint64_t signal;
  int* block = zeroed<int>(kCount);
  for (int round = 1; round <= 5; ++round) {
    const std::vector<int> values(kCount, round);
    shmem_put_signal(block, values.data(), kCount, &signal, 1, SHMEM_SIGNAL_ADD, next_);
    EXPECT_EQ(shmem_signal_wait_until(&signal, SHMEM_CMP_GE, round), static_cast<uint64_t>(round));
    EXPECT_TRUE(std::equal(values.begin(), values.end(), block));
    shmem_barrier_all();
  }
  shmem_putmem_signal(nullptr, nullptr, 0, &signal, 9, SHMEM_SIGNAL_SET, next_);
  shmem_barrier_all();
  EXPECT_EQ(shmem_signal_fetch(&signal), 9U);
}

TEST_F(Shmem, WaitsKnowSignsAndEmptySets) {
  static short shorts[3];
  static unsigned large_word;
  const int none[] = {1, 1, 1};
  size_t indices[3];
  shmem_p(&shorts[1], short{-2}, next_);
  shmem_atomic_set(&large_word, 1U << 31, next_);
  EXPECT_EQ(shmem_wait_until_any(shorts, 3, nullptr, SHMEM_CMP_LT, 0), 1U);
  shmem_wait_until(&shorts[1], SHMEM_CMP_LE, -2);
  shmem_wait_until(&large_word, SHMEM_CMP_GT, 1U);
  EXPECT_TRUE(shmem_test(&large_word, SHMEM_CMP_GT, 1U));
  EXPECT_EQ(shmem_wait_until_any(shorts, 3, none, SHMEM_CMP_EQ, 9), SIZE_MAX);
  EXPECT_EQ(shmem_wait_until_some(shorts, 0, indices, nullptr, SHMEM_CMP_EQ, 9), 0U);
  EXPECT_TRUE(shmem_test_all(shorts, 3, none, SHMEM_CMP_EQ, 9));
  std::map<size_t, int> turns;
  for (int i = 0; i < 64; ++i) ++turns[shmem_test_any(shorts, 3, nullptr, SHMEM_CMP_EQ, 0)];
  EXPECT_TRUE(turns[0] > 0 && turns[2] > 0 && turns[0] + turns[2] == 64);
}

TEST_F(ShmemThreads, LocksExcludeAndAtomicsAddUp) {
  constexpr int kThreads = 2;
  constexpr int kRounds = 15;
  static long lock;
  static int guarded;
  static int narrow[2];
  static long wide;
  const auto work = [&] {
    shmem_ctx_t context = SHMEM_CTX_INVALID;
    ASSERT_EQ(shmem_ctx_create(SHMEM_CTX_PRIVATE, &context), 0);
    for (int round = 0; round < kRounds; ++round) {
      if (round % 3 != 0 || shmem_test_lock(&lock) != 0) shmem_set_lock(&lock);
      shmem_p(&guarded, shmem_g(&guarded, pes_ - 1) + 1, pes_ - 1);
      shmem_clear_lock(&lock);
      shmem_atomic_add(context, &narrow[0], -1, pes_ - 1);
      shmem_atomic_fetch_add(context, &wide, 1L << 32, pes_ - 1);
    }
    shmem_ctx_destroy(context);
  };
  {
    std::vector<std::jthread> threads(kThreads);
    for (std::jthread& thread : threads) thread = std::jthread(work);
  }
  shmem_barrier_all();
  const int total = pes_ * kThreads * kRounds;
  EXPECT_EQ(lock, 0);
  if (me_ != pes_ - 1) return;
  EXPECT_EQ(guarded, total);
  EXPECT_TRUE(narrow[0] == -total && narrow[1] == 0);
  EXPECT_EQ(wide, long{total} << 32);
}

}  // namespace
}  // namespace uma::test
