// What the layer keeps for each communicator: its error handler, its team, and its use by threads.
#include <thread>

#include "tests/mpi/support.h"

namespace uma::test {
namespace {

Ints raised;
void note_error(MPI_Comm* /*comm*/, int* code, ...) { raised.push_back(class_of(*code)); }

TEST(Errors, ReachTheCommunicatorsHandlerOnce) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(note_error, &handler);
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, handler);
  Ints values(2, 1);
  int* freed = Memory(Space::kFar, values).get();
  const Ints returned{
      class_of(MPI_Bcast(values.data(), 1, MPI_INT, size_of(), comm)),
      class_of(MPI_Bcast(values.data(), -1, MPI_INT, 0, comm)),
      class_of(MPI_Bcast(values.data(), rank_in() == 0 ? 1 : 2, MPI_INT, 0, comm)),
      class_of(MPI_Send(freed, 1, MPI_INT, 0, 0, comm)),
      class_of(MPI_Send(freed, 2, Shape(Shape::kGapped).type, 0, 0, comm)),
  };
  EXPECT_EQ(returned,
            (Ints{MPI_ERR_ROOT, MPI_ERR_COUNT, MPI_ERR_OTHER, MPI_ERR_BUFFER, MPI_ERR_BUFFER}));
  EXPECT_EQ(raised, returned);
  EXPECT_EQ(MPI_Allreduce(MPI_IN_PLACE, values.data(), 2, MPI_INT, MPI_SUM, comm), MPI_SUCCESS);
  EXPECT_EQ(values, Ints(2, size_of()));
  MPI_Comm_free(&comm);
  MPI_Errhandler_free(&handler);
}

TEST(Threads, EachUsesACommunicatorOfItsOwn) {
  std::vector<MPI_Comm> comms(3);
  for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  const int ranks = size_of();
  const int own = rank_in();
  const auto work = [&](int thread) {
    const Memory out(Space::kFar, {0});
    const Memory in(Space::kFar, {0});
    for (int turn = 0; turn < 20; ++turn) {
      int sum = 100 * thread + turn;
      MPI_Request requests[2];
      out.write({sum + own});
      MPI_Irecv(in.get(), 1, MPI_INT, (own + 1) % ranks, 0, comms[thread], &requests[0]);
      MPI_Isend(out.get(), 1, MPI_INT, (own + ranks - 1) % ranks, 0, comms[thread], &requests[1]);
      MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comms[thread]);
      MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
      EXPECT_EQ(sum, (100 * thread + turn) * ranks);
      EXPECT_EQ(in.read()[0], 100 * thread + turn + (own + 1) % ranks);
    }
  };
  {
    const std::jthread second(work, 1);
    const std::jthread third(work, 2);
    work(0);
  }
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

// Until a node is killed.
TEST(Forever, Allreduce) {
  for (int value = 0;;) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
}

// With room for two teams on each node.
TEST(FullTable, LaterCommunicatorsUseTheLibraryAndFreedOnesMakeRoom) {
  for (int round = 0; round < 2; ++round) {
    std::vector<MPI_Comm> comms(3);
    for (MPI_Comm& comm : comms) {
      MPI_Comm_dup(MPI_COMM_WORLD, &comm);
      const Memory value(Space::kFar, {rank_in()});
      MPI_Bcast(value.get(), 1, MPI_INT, 1, comm);
      EXPECT_EQ(value.read(), Ints{1});
    }
    for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
    PMPI_Barrier(MPI_COMM_WORLD);
  }
}

}  // namespace
}  // namespace uma::test
