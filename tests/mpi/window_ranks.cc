// Shared windows in each memory mode: their layout, every kind of epoch, and one-sided calls.
#include "tests/mpi/support.h"

namespace uma::test {
namespace {

class SharedWindow {
 public:
  SharedWindow(MPI_Aint ints, std::initializer_list<std::pair<const char*, const char*>> keys,
               MPI_Comm comm = MPI_COMM_WORLD) {
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    for (const auto& [key, value] : keys) MPI_Info_set(info, key, value);
    code = MPI_Win_allocate_shared(ints * MPI_Aint{sizeof(int)}, sizeof(int), info, comm,
                                   static_cast<void*>(&own), &win);
    MPI_Info_free(&info);
  }
  SharedWindow(const SharedWindow&) = delete;
  SharedWindow& operator=(const SharedWindow&) = delete;
  ~SharedWindow() {
    if (code != MPI_SUCCESS) return;
    EXPECT_EQ(MPI_Win_free(&win), MPI_SUCCESS);
    EXPECT_EQ(win, MPI_WIN_NULL);
  }

  int* of(int rank) const {
    MPI_Aint bytes = 0;
    int unit = 0;
    int* base = nullptr;
    MPI_Win_shared_query(win, rank, &bytes, &unit, static_cast<void*>(&base));
    return base;
  }

  int code;
  int* own = nullptr;
  MPI_Win win = MPI_WIN_NULL;
};

unsigned mode_at(const void* pointer) {
  uma_pointer_info info{.size = sizeof info};
  EXPECT_EQ(uma_pointer_query(pointer, &info), UMA_OK) << uma_last_error();
  return info.flags & UMA_MODE_MASK;
}

template <class Value>
Value attribute(MPI_Win win, int key) {
  Value value{};
  int found = 0;
  MPI_Win_get_attr(win, key, static_cast<void*>(&value), &found);
  EXPECT_EQ(found, 1);
  return value;
}

TEST(Window, IsManagedAndContiguousByDefault) {
  const SharedWindow window(MPI_Aint{701} * rank_in(), {});
  EXPECT_EQ(mode_at(window.of(1)), UMA_MANAGED);
  EXPECT_EQ(window.of(MPI_PROC_NULL), window.of(1));
  EXPECT_EQ(window.of(rank_in()), window.own);
  for (int rank = 2; rank < size_of(); ++rank) {
    EXPECT_EQ(window.of(rank) - window.of(rank - 1), 701 * (rank - 1));
  }
  EXPECT_EQ(attribute<int*>(window.win, MPI_WIN_BASE), window.own);
  EXPECT_EQ(*attribute<MPI_Aint*>(window.win, MPI_WIN_SIZE), 701 * 4 * rank_in());
  EXPECT_EQ(*attribute<int*>(window.win, MPI_WIN_DISP_UNIT), 4);
  EXPECT_EQ(*attribute<int*>(window.win, MPI_WIN_CREATE_FLAVOR), MPI_WIN_FLAVOR_SHARED);
  EXPECT_EQ(*attribute<int*>(window.win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
  MPI_Group group = MPI_GROUP_NULL;
  int rank = -1;
  MPI_Win_get_group(window.win, &group);
  MPI_Group_rank(group, &rank);
  MPI_Group_free(&group);
  EXPECT_EQ(rank, rank_in());
}

TEST(Window, MayBePaddedEmptyOrOfOneRank) {
  const SharedWindow padded(3, {{"alloc_shared_noncontig", "true"}, {"uma_mode", "posted"}});
  EXPECT_EQ(padded.of(1) - padded.of(0), 1024);
  EXPECT_EQ(mode_at(padded.own), UMA_POSTED);
  MPI_Info info = MPI_INFO_NULL;
  char mode[16] = {};
  int found = 0;
  MPI_Win_get_info(padded.win, &info);
  MPI_Info_get(info, "uma_mode", sizeof mode - 1, mode, &found);
  MPI_Info_free(&info);
  EXPECT_STREQ(mode, "posted");

  const SharedWindow empty(0, {});
  EXPECT_EQ(MPI_Win_fence(0, empty.win), MPI_SUCCESS);
  const SharedWindow alone(1, {{"uma_mode", "direct"}}, MPI_COMM_SELF);
  EXPECT_EQ(mode_at(alone.own), UMA_DIRECT);
}

TEST(Window, TheLibrarysOwnStillWork) {
  const SharedWindow beside(1, {});
  int* own = nullptr;
  MPI_Win win = MPI_WIN_NULL;
  // MPICH 4.0 misplaces parts that are no multiple of 16 bytes.
  MPI_Win_allocate(64, 4, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&own), &win);
  const int value = rank_in();
  MPI_Win_fence(0, win);
  MPI_Put(&value, 1, MPI_INT, next(), 0, 1, MPI_INT, win);
  MPI_Win_fence(0, win);
  EXPECT_EQ(*own, previous());
  MPI_Win_free(&win);
}

TEST(Window, OneRanksMistakeFailsAtAll) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const bool errs = rank_in() == 1;
  EXPECT_EQ(SharedWindow(errs ? -1 : 1, {}, comm).code, MPI_ERR_SIZE);
  EXPECT_EQ(SharedWindow(1, {{"uma_mode", errs ? "fast" : "direct"}}, comm).code,
            MPI_ERR_INFO_VALUE);
  EXPECT_EQ(SharedWindow(1, {{"uma_mode", errs ? "posted" : "direct"}}, comm).code,
            MPI_ERR_INFO_VALUE);
  EXPECT_EQ(SharedWindow(errs ? MPI_Aint{1} << 40 : 1, {{"uma_mode", "direct"}}, comm).code,
            MPI_ERR_NO_MEM);
  MPI_Comm_free(&comm);

  const SharedWindow window(2, {{"uma_mode", "direct"}});
  MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
  const int values[2] = {};
  EXPECT_EQ(MPI_Win_unlock(0, window.win), MPI_ERR_RMA_SYNC);
  EXPECT_EQ(MPI_Win_complete(window.win), MPI_ERR_RMA_SYNC);
  MPI_Win_fence(0, window.win);
  EXPECT_EQ(MPI_Put(values, 2, MPI_INT, 0, 1, 2, MPI_INT, window.win), MPI_ERR_RMA_RANGE);
  EXPECT_EQ(MPI_Put(values, 2, MPI_INT, 0, 0, 1, MPI_INT, window.win), MPI_ERR_TRUNCATE);
  EXPECT_EQ(MPI_Put(values, 1, MPI_INT, size_of(), 0, 1, MPI_INT, window.win), MPI_ERR_RANK);
  EXPECT_EQ(MPI_Put(values, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window.win), MPI_SUCCESS);
  MPI_Win_fence(0, window.win);
}

// Rank 1's send ends only if rank 0's library answers it, while rank 0 does nothing but poll.
TEST(Window, MpiMovesWhileARankPolls) {
  const SharedWindow window(2, {{"uma_mode", "direct"}});
  const MPI_Win win = window.win;
  volatile int* flags = window.of(0);
  int seen = 0;
  const auto get = [&] { MPI_Get(&seen, 1, MPI_INT, 0, 1, 1, MPI_INT, win); };
  const std::function<void()> polls[] = {
      [&] { MPI_Win_sync(win), seen = flags[1]; }, [&] { get(), MPI_Win_flush(0, win); },
      [&] { get(), MPI_Win_flush_local(0, win); },
      [&] { get(), MPI_Win_unlock_all(win), MPI_Win_lock_all(0, win); },
      [&] {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Rget(&seen, 1, MPI_INT, 0, 1, 1, MPI_INT, win, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
      }};
  MPI_Win_lock_all(0, win);
  for (int turn = 1; turn <= std::ssize(polls); ++turn) {
    if (rank_in() == 0) {
      int received = 0;
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Irecv(&received, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
      flags[0] = turn;
      while (seen != turn) polls[turn - 1]();
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      EXPECT_EQ(received, turn);
    } else if (rank_in() == 1) {
      while (flags[0] != turn) MPI_Win_sync(win);
      MPI_Ssend(&turn, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
      flags[1] = turn;
    }
  }
  MPI_Win_unlock_all(win);
}

// The layer sees no call between the message's arrival and MPI_Win_free.
TEST(Window, AFreedReceiveEndsBeforeItsWindow) {
  const SharedWindow window(1, {{"uma_mode", "direct"}});
  const int value = 7;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(window.own, 1, MPI_INT, previous(), 0, MPI_COMM_WORLD, &request);
  MPI_Request_free(&request);
  PMPI_Barrier(MPI_COMM_WORLD);
  PMPI_Ssend(&value, 1, MPI_INT, next(), 0, MPI_COMM_WORLD);
  PMPI_Barrier(MPI_COMM_WORLD);
}

// jobs.sh looks for the warning.
TEST(Warned, OfALibraryWindowOverFabricMemory) {
  const SharedWindow window(1024, {{"uma_mode", "direct"}});
  MPI_Win win = MPI_WIN_NULL;
  ASSERT_EQ(MPI_Win_create(window.own, 64, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_SUCCESS);
  MPI_Win_free(&win);
}

// Rank 0's puts set off the loss of node 2, whose rank holds a lock. The job cannot end in order.
TEST(Lost, ANodeLeavesNobodyWaitingForALock) {
  const Ints block(4096);
  const SharedWindow window(std::ssize(block), {{"uma_mode", "direct"}});
  const MPI_Win win = window.win;
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  if (rank_in() == 2) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
  PMPI_Barrier(MPI_COMM_WORLD);
  if (rank_in() != 0) PMPI_Barrier(MPI_COMM_WORLD);

  const int count = static_cast<int>(block.size());
  const auto put = [&] { return MPI_Put(block.data(), count, MPI_INT, 2, 0, count, MPI_INT, win); };
  const auto add = [&] {
    return MPI_Accumulate(&count, 1, MPI_INT, 1, 0, 1, MPI_INT, MPI_SUM, win);
  };
  for (const int rank : {1, 2}) MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win);
  while (put() == MPI_SUCCESS && add() == MPI_SUCCESS) {
  }
  for (const int rank : {2, 1}) MPI_Win_unlock(rank, win);
  EXPECT_EQ(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win), MPI_SUCCESS);
  EXPECT_EQ(add(), MPI_SUCCESS);
  EXPECT_EQ(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_ERR_OTHER);
  if (!HasFailure()) std::fputs("rank 0 went on\n", stderr);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

// Parts are small, so ranks on different nodes write the same page.
class InEachMode : public testing::TestWithParam<const char*> {
 protected:
  // Each rank stores into the next one's part, and once `meet` returns, loads what the others have.
  void expect_stores_seen(const std::function<void()>& meet) const {
    for (int turn = 1; turn <= 3; ++turn) {
      window_.of(next())[0] = 100 * turn + next();
      meet();
      for (int rank = 0; rank < size_of(); ++rank)
        EXPECT_EQ(window_.of(rank)[0], 100 * turn + rank);
      meet();
    }
  }

  const SharedWindow window_{8, {{"uma_mode", GetParam()}}};
  const MPI_Win win_ = window_.win;
};

INSTANTIATE_TEST_SUITE_P(Window, InEachMode,
                         testing::Values("direct", "posted", "cached", "managed"),
                         [](const auto& mode) { return std::string(mode.param); });

TEST_P(InEachMode, FenceAndSyncOrderLoadsAndStores) {
  expect_stores_seen([&] { MPI_Win_fence(0, win_); });
  MPI_Win_lock_all(MPI_MODE_NOCHECK, win_);
  // The library's barrier orders nothing on the fabric.
  expect_stores_seen([&] {
    MPI_Win_sync(win_);
    PMPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(win_);
  });
  MPI_Win_unlock_all(win_);
}

TEST_P(InEachMode, PostStartCompleteWait) {
  const int origin = previous();
  const int target = next();
  MPI_Group all, origins, targets;
  MPI_Win_get_group(win_, &all);
  MPI_Group_incl(all, 1, &origin, &origins);
  MPI_Group_incl(all, 1, &target, &targets);
  for (int turn = 1; turn <= 4; ++turn) {
    window_.own[0] = turn;
    MPI_Win_post(origins, 0, win_);
    MPI_Win_start(targets, 0, win_);
    window_.of(target)[1] = 10 * window_.of(target)[0];
    MPI_Put(&turn, 1, MPI_INT, target, 2, 1, MPI_INT, win_);
    MPI_Win_complete(win_);
    if (turn % 2 == 0) MPI_Win_wait(win_);
    for (int done = 0; turn % 2 == 1 && done == 0;) MPI_Win_test(win_, &done);
    EXPECT_EQ(Ints(window_.own, window_.own + 3), (Ints{turn, 10 * turn, turn}));
  }
  for (MPI_Group* group : {&all, &origins, &targets}) MPI_Group_free(group);
}

TEST_P(InEachMode, LocksExclude) {
  constexpr int kTurns = 10;
  volatile int* pair = window_.of(1);
  for (int turn = 0; turn < kTurns; ++turn) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win_);
    pair[0] = pair[0] + 1;
    pair[1] = pair[1] - 1;
    MPI_Win_unlock(1, win_);
    MPI_Win_lock_all(0, win_);
    EXPECT_EQ(pair[0] + pair[1], 0);
    MPI_Win_unlock_all(win_);
  }
  MPI_Win_fence(0, win_);
  EXPECT_EQ(pair[0], kTurns * size_of());
}

// The page is on another node, so rank 1's first put may leave it a copy in which the second
// changes nothing.
TEST_P(InEachMode, AGappedPutOverwritesWhatItHasNotSeen) {
  const Shape gapped(Shape::kGapped);
  const int zero = 0;
  const int five = 5;
  int value = -1;
  MPI_Win_lock_all(0, win_);
  PMPI_Barrier(MPI_COMM_WORLD);
  if (rank_in() == 1) MPI_Put(&five, 1, MPI_INT, 1, 0, 1, gapped.type, win_);
  PMPI_Barrier(MPI_COMM_WORLD);
  if (rank_in() == 2) {
    MPI_Put(&five, 1, MPI_INT, 1, 2, 1, MPI_INT, win_);
    MPI_Win_flush(1, win_);
  }
  PMPI_Barrier(MPI_COMM_WORLD);
  if (rank_in() == 1) MPI_Put(&zero, 1, MPI_INT, 1, 2, 1, gapped.type, win_);
  MPI_Win_flush(1, win_);
  PMPI_Barrier(MPI_COMM_WORLD);
  MPI_Get(&value, 1, MPI_INT, 1, 2, 1, MPI_INT, win_);
  MPI_Win_unlock_all(win_);
  EXPECT_EQ(value, 0);
}

TEST_P(InEachMode, OneSidedCalls) {
  const Shape gapped(Shape::kGapped);
  const Ints own = counting(10 * rank_in(), 2);
  Ints got(2);
  MPI_Request request;
  MPI_Win_lock_all(0, win_);
  MPI_Rput(own.data(), 2, MPI_INT, next(), 0, 2, gapped.type, win_, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Win_flush(next(), win_);
  PMPI_Barrier(MPI_COMM_WORLD);
  MPI_Get(got.data(), 2, MPI_INT, rank_in(), 0, 2, gapped.type, win_);
  MPI_Win_flush_local_all(win_);
  EXPECT_EQ(got, counting(10 * previous(), 2));

  const int one[] = {1, 1};
  const int zero = 0;
  const int name = rank_in() + 1;
  int ticket = 0;
  int holder = 0;
  for (int turn = 0; turn < 5; ++turn)
    MPI_Accumulate(one, 2, MPI_INT, 0, 4, 2, gapped.type, MPI_SUM, win_);
  MPI_Fetch_and_op(one, &ticket, MPI_INT, 0, 5, MPI_SUM, win_);
  MPI_Compare_and_swap(&name, &zero, &holder, MPI_INT, 0, 7, win_);
  MPI_Win_flush_all(win_);
  int sums[] = {1 << ticket, holder == 0 ? 1 : 0};
  PMPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_EQ(sums[0], (1 << size_of()) - 1) << "each ticket is given once";
  EXPECT_EQ(sums[1], 1) << "one rank wins";
  MPI_Get_accumulate(nullptr, 0, MPI_DATATYPE_NULL, got.data(), 2, MPI_INT, 0, 4, 2, gapped.type,
                     MPI_NO_OP, win_);
  MPI_Win_flush(0, win_);
  EXPECT_EQ(got, Ints(2, 5 * size_of()));
  MPI_Fetch_and_op(&name, &ticket, MPI_INT, next(), 2, MPI_REPLACE, win_);
  MPI_Win_unlock_all(win_);
  MPI_Win_fence(0, win_);
  EXPECT_EQ(ticket, own[1]);
  EXPECT_EQ(window_.own[2], previous() + 1);
}

}  // namespace
}  // namespace uma::test
