// What other runtimes build on: teams formed out of band, progress callbacks, and telling pointers.
#include <uma/interop.h>

#include <cstdlib>

#include "tests/collective/ranks/support.h"

namespace uma::test {
namespace {

// Rank r of the new team is rank size - 1 - r of the job.
int exchange_in_reverse(void* all, const void* own, size_t bytes, void* /*argument*/) {
  Data blocks(bytes * size());
  if (uma_allgather(UMA_WORLD, blocks.data(), own, bytes) != UMA_OK) return 1;
  for (size_t r = 0; r < size(); ++r) {
    std::copy_n(&blocks[r * bytes], bytes, static_cast<std::byte*>(all) + (size() - 1 - r) * bytes);
  }
  return 0;
}

uma_status create_reversed(uma_team& team) {
  return uma_team_create(uma_size() - 1 - uma_rank(), uma_size(), exchange_in_reverse, nullptr,
                         &team);
}

TEST(Interop, ACreatedTeamHasTheOrderOfItsExchange) {
  uma_team team = UMA_NO_TEAM;
  ASSERT_OK(create_reversed(team));
  const int own = uma_rank();
  std::vector<int> all(size());
  ASSERT_OK(uma_allgather(team, all.data(), &own, sizeof own));
  for (int r = 0; r < uma_size(); ++r) {
    EXPECT_EQ(all[r], uma_size() - 1 - r);
    EXPECT_EQ(uma_team_translate(team, r, UMA_WORLD), all[r]);
  }
  ASSERT_OK(uma_team_destroy(team));
}

TEST(Interop, CreatingATeamFailsAtEveryRankAlike) {
  uma_team team = UMA_WORLD;
  const auto broken = [](void*, const void*, size_t, void*) { return 7; };
  EXPECT_EQ(uma_team_create(uma_rank(), uma_size(), broken, nullptr, &team), UMA_ERROR_SYSTEM);
  EXPECT_TRUE(error_says("the exchange failed with 7"));
  EXPECT_EQ(team, UMA_NO_TEAM);
  EXPECT_EQ(uma_team_create(2, 2, broken, nullptr, &team), UMA_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(uma_team_create(0, 4097, broken, nullptr, &team), UMA_ERROR_LIMIT);
  if (size() == 1) return;
  EXPECT_EQ(uma_team_create(uma_rank(), uma_size(), exchange_in_reverse, nullptr, &team),
            UMA_ERROR_MISMATCH);
  if (rank() == 0) setenv("UMA_CHANNEL", "another", 1);
  EXPECT_EQ(create_reversed(team), UMA_ERROR_NO_ROUTE);
  unsetenv("UMA_CHANNEL");
}

TEST(Interop, AnAbortEndsTheCallInProgressAndLaterOnes) {
  EXPECT_EQ(uma_team_abort(UMA_WORLD), UMA_ERROR_INVALID_ARGUMENT);
  if (size() == 1) return;
  uma_team team = UMA_NO_TEAM;
  ASSERT_OK(create_reversed(team));
  int value = 1;
  const auto reduce = [&] { return uma_allreduce(team, &value, &value, 1, UMA_I32, UMA_SUM); };
  if (rank() == 0) {
    // It runs only once the call waits, which no other rank joins.
    const uma_progress_callback abort = [](void* which) {
      EXPECT_EQ(uma_team_abort(*static_cast<uma_team*>(which)), UMA_OK);
    };
    ASSERT_OK(uma_add_progress_callback(abort, &team));
    EXPECT_EQ(reduce(), UMA_ERROR_RANK_LOST);
    ASSERT_OK(uma_remove_progress_callback(abort, &team));
  }
  ASSERT_OK(uma_barrier(UMA_WORLD));
  // Rank 0 had given its part of the first call, so that can still beat the news of the abort.
  if (rank() != 0) {
    const uma_status first = reduce();
    EXPECT_TRUE(first == UMA_OK ? std::cmp_equal(value, size()) : first == UMA_ERROR_RANK_LOST)
        << first;
  }
  EXPECT_EQ(reduce(), UMA_ERROR_RANK_LOST);
  ASSERT_OK(uma_team_destroy(team));
}

// Rank 0 waits for something that the last rank does only once rank 0's callback has told it to.
template <class Wait, class End>
void expect_progress_in(Wait wait, End end) {
  std::vector<void*> flags(size());
  ASSERT_OK(uma_alloc_all(UMA_WORLD, 8, UMA_DIRECT, flags.data()));
  auto* go = static_cast<uint64_t*>(flags.back());
  const uma_progress_callback callback = [](void* flag) {
    EXPECT_EQ(uma_store_release_u64(static_cast<uint64_t*>(flag), 1), UMA_OK);
  };
  if (rank() == 0) {
    ASSERT_OK(uma_add_progress_callback(callback, go));
    EXPECT_EQ(wait(static_cast<uint64_t*>(flags[0])), UMA_OK);
    ASSERT_OK(uma_remove_progress_callback(callback, go));
    EXPECT_EQ(uma_remove_progress_callback(callback, go), UMA_ERROR_INVALID_ARGUMENT);
  } else {
    ASSERT_OK(uma_wait_u64(go, UMA_EQ, 1, UMA_FOREVER, nullptr));
    EXPECT_EQ(end(static_cast<uint64_t*>(flags[0])), UMA_OK);
  }
  ASSERT_OK(uma_free_all(UMA_WORLD, flags.data()));
}

TEST(Interop, ProgressCallbacksRunInEveryWaitForRanks) {
  if (size() == 1) return;
  const auto barrier = [](uint64_t*) { return uma_barrier(UMA_WORLD); };
  expect_progress_in(barrier, barrier);
  expect_progress_in(
      [](uint64_t* word) { return uma_wait_u64(word, UMA_EQ, 1, UMA_FOREVER, nullptr); },
      [](uint64_t* word) { return uma_store_release_u64(word, 1); });

  uma_switch_counter counter{};
  if (rank() == 0) ASSERT_OK(uma_switch_counter_create(&counter));
  ASSERT_OK(uma_broadcast(UMA_WORLD, &counter, &counter, sizeof counter, 0));
  expect_progress_in([&](uint64_t*) { return uma_switch_counter_wait(&counter, 1, -1); },
                     [&](uint64_t*) { return uma_switch_counter_add(&counter, 1, nullptr); });
  if (rank() == 0) ASSERT_OK(uma_switch_counter_destroy(&counter));
}

TEST(Interop, FabricPointersAreToldFromOthers) {
  const OnDevice far(far_device(), Data(8));
  const Data near(8);
  EXPECT_EQ(uma_is_fabric(far.get()), 1);
  EXPECT_EQ(uma_is_fabric(near.data()), 0);
  EXPECT_EQ(uma_is_fabric(&near), 0);
  EXPECT_EQ(uma_is_fabric(nullptr), 0);
}

}  // namespace
}  // namespace uma::test
