// Fabric pointers as the buffers of point-to-point calls. Each rank sends to the next.
#include "tests/mpi/support.h"

namespace uma::test {
namespace {

const MPI_Comm kWorld = MPI_COMM_WORLD;

Ints own_message(size_t count, int turn = 0) { return counting(1000 * rank_in() + turn, count); }
Ints incoming(size_t count, int turn = 0) { return counting(1000 * previous() + turn, count); }

TEST(Messages, ExchangesMatchTheLibrarys) {
  Dice dice;
  for (const int n : {2, 4, 6, 8, 10, 12, 100'000, 100'002, 100'004}) {
    const int kinds = n < 100 ? Shape::kCount : Shape::kGapped;
    const Shape s(dice.own(kinds));
    const Shape r(dice.own(kinds));
    const size_t room = size_t{2} * n + 8;
    // It asks for more than comes.
    expect_same(dice, dice.ints(room), dice.ints(room),
                BOTH_WAYS(Sendrecv, out, n / s.each, s.type, next(), 0, in, n / r.each + 2, r.type,
                          previous(), 0, kWorld, MPI_STATUS_IGNORE));
    expect_same(dice, {}, dice.ints(room),
                BOTH_WAYS(Sendrecv_replace, in, n / r.each, r.type, next(), 0, previous(), 0,
                          kWorld, MPI_STATUS_IGNORE));
  }
}

TEST(Messages, AShortMessageMayEndWithinAnElement) {
  const Memory out(Space::kFar, own_message(3));
  const Memory in(Space::kFar, Ints(6, -1));
  const Shape swapped(Shape::kSwapped);
  MPI_Status status;
  MPI_Sendrecv(out.get(), 3, MPI_INT, next(), 7, in.get(), 3, swapped.type, MPI_ANY_SOURCE,
               MPI_ANY_TAG, kWorld, &status);
  const Ints sent = incoming(3);
  EXPECT_EQ(in.read(), (Ints{sent[1], sent[0], -1, sent[2], -1, -1}));
  int elements = 0;
  MPI_Get_elements(&status, swapped.type, &elements);
  EXPECT_EQ(elements, 3);
  EXPECT_EQ(status.MPI_TAG, 7);
  MPI_Barrier(kWorld);
}

TEST(Messages, EveryWayToSendAndReceive) {
  constexpr int kCount = 20'000;
  std::vector<char> room(2 * (kCount * sizeof(int) + MPI_BSEND_OVERHEAD));
  MPI_Buffer_attach(room.data(), static_cast<int>(room.size()));
  const Memory out(Space::kFar, own_message(kCount));
  const auto around = [&](const std::function<void()>& send) {
    const Memory in(Space::kFarPosted, Ints(kCount));
    MPI_Request request;
    MPI_Irecv(in.get(), kCount, MPI_INT, previous(), 0, kWorld, &request);
    MPI_Barrier(kWorld);
    send();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_TRUE(in.read() == incoming(kCount));
  };
  MPI_Request request;
  for (const auto send : {MPI_Send, MPI_Bsend, MPI_Ssend, MPI_Rsend}) {
    around([&] { send(out.get(), kCount, MPI_INT, next(), 0, kWorld); });
  }
  for (const auto start : {MPI_Isend, MPI_Ibsend, MPI_Issend, MPI_Irsend}) {
    around([&] {
      start(out.get(), kCount, MPI_INT, next(), 0, kWorld, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    });
  }
  void* detached = nullptr;
  int bytes = 0;
  MPI_Buffer_detach(static_cast<void*>(&detached), &bytes);

  for (int way = 0; way < 3; ++way) {
    const Memory in(Space::kFar, Ints(kCount));
    MPI_Message message;
    MPI_Request received = MPI_REQUEST_NULL;
    MPI_Isend(out.get(), kCount, MPI_INT, next(), 0, kWorld, &request);
    if (way == 0) MPI_Recv(in.get(), kCount, MPI_INT, previous(), 0, kWorld, MPI_STATUS_IGNORE);
    if (way > 0) MPI_Mprobe(previous(), 0, kWorld, &message, MPI_STATUS_IGNORE);
    if (way == 1) MPI_Mrecv(in.get(), kCount, MPI_INT, &message, MPI_STATUS_IGNORE);
    if (way == 2) MPI_Imrecv(in.get(), kCount, MPI_INT, &message, &received);
    MPI_Wait(&received, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_TRUE(in.read() == incoming(kCount)) << "way " << way;
  }
}

// Each completes all four requests.
std::vector<std::function<void(MPI_Request*)>> ways_to_complete() {
  const auto until_done = [](auto step) {
    return [step](MPI_Request* requests) {
      for (int left = 4; left > 0;) left -= step(requests, 4 - left);
    };
  };
  const auto some = [&](auto call) {
    return until_done([call](MPI_Request* requests, int) {
      int done = 0;
      int indices[4];
      call(4, requests, &done, indices, MPI_STATUSES_IGNORE);
      return done;
    });
  };
  return {
      [](MPI_Request* requests) { MPI_Waitall(4, requests, MPI_STATUSES_IGNORE); },
      until_done([](MPI_Request* requests, int index) {
        return MPI_Waitany(4, requests, &index, MPI_STATUS_IGNORE), 1;
      }),
      until_done([](MPI_Request* requests, int index) {
        int done = 0;
        return MPI_Test(&requests[index], &done, MPI_STATUS_IGNORE), done;
      }),
      until_done([](MPI_Request* requests, int index) {
        int done = 0;
        return MPI_Testany(4, requests, &index, &done, MPI_STATUS_IGNORE), done;
      }),
      until_done([](MPI_Request* requests, int) {
        int done = 0;
        MPI_Status statuses[4];
        return MPI_Testall(4, requests, &done, statuses), 4 * done;
      }),
      some(MPI_Waitsome),
      some(MPI_Testsome),
  };
}

TEST(Messages, EveryWayToCompletePlainAndPersistentRequests) {
  const Memory out(Space::kFar, Ints(2));
  const Memory in(Space::kFarCached, Ints(4));
  for (const bool is_persistent : {false, true}) {
    MPI_Request requests[4];
    const auto prepare = [&] {
      // The datatype is freed while the requests still need it.
      const Shape gapped(Shape::kGapped);
      for (int i = 0; i < 2; ++i) {
        (is_persistent ? MPI_Recv_init : MPI_Irecv)(in.get() + ptrdiff_t{2} * i, 1, gapped.type,
                                                    previous(), i, kWorld, &requests[i]);
        (is_persistent ? MPI_Send_init : MPI_Isend)(out.get() + i, 1, MPI_INT, next(), i, kWorld,
                                                    &requests[2 + i]);
      }
    };
    if (is_persistent) prepare();
    int turn = 0;
    for (const auto& complete : ways_to_complete()) {
      out.write(own_message(2, ++turn));
      if (!is_persistent) prepare();
      if (is_persistent) MPI_Start(requests), MPI_Startall(3, requests + 1);
      complete(requests);
      EXPECT_EQ(in.read(), (Ints{incoming(2, turn)[0], 0, incoming(2, turn)[1], 0})) << turn;
    }
    // Waiting for an inactive request brings nothing again.
    in.write(Ints(4));
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    EXPECT_EQ(in.read(), Ints(4));
    for (int i = 0; i < 4 && is_persistent; ++i) MPI_Request_free(&requests[i]);
  }
}

TEST(Messages, RequestsThatArePolledFreedOrCancelled) {
  const Memory out(Space::kFar, own_message(3));
  const Memory in(Space::kFar, Ints(3, -1));
  MPI_Request polled, freed, cancelled, sent;
  MPI_Irecv(in.get(), 1, MPI_INT, previous(), 0, kWorld, &polled);
  MPI_Irecv(in.get() + 1, 1, MPI_INT, previous(), 1, kWorld, &freed);
  MPI_Irecv(in.get() + 2, 1, MPI_INT, previous(), 2, kWorld, &cancelled);
  MPI_Request_free(&freed);
  EXPECT_EQ(freed, MPI_REQUEST_NULL);
  MPI_Cancel(&cancelled);
  MPI_Wait(&cancelled, MPI_STATUS_IGNORE);
  MPI_Recv(in.get() + 2, 1, MPI_INT, MPI_PROC_NULL, 2, kWorld, MPI_STATUS_IGNORE);
  MPI_Issend(out.get() + 1, 1, MPI_INT, next(), 1, kWorld, &sent);
  MPI_Request_free(&sent);
  MPI_Send(out.get(), 1, MPI_INT, next(), 0, kWorld);
  for (int done = 0; done == 0;) MPI_Request_get_status(polled, &done, MPI_STATUS_IGNORE);
  EXPECT_EQ(in.read(), (Ints{incoming(2)[0], incoming(2)[1], -1}));
  in.write({5});
  MPI_Wait(&polled, MPI_STATUS_IGNORE);
  EXPECT_EQ(in.read()[0], 5);
}

TEST(Messages, ALongMessageIsCutAtTheEndOfTheBuffer) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(kWorld, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const Memory out(Space::kFar, own_message(4));
  const Memory in(Space::kFar, Ints(4, -1));
  MPI_Request sent;
  MPI_Isend(out.get(), 4, MPI_INT, next(), 0, comm, &sent);
  EXPECT_EQ(class_of(MPI_Recv(in.get(), 2, MPI_INT, previous(), 0, comm, MPI_STATUS_IGNORE)),
            MPI_ERR_TRUNCATE);
  MPI_Wait(&sent, MPI_STATUS_IGNORE);
  const Ints after = in.read();
  EXPECT_EQ(Ints(after.begin() + 2, after.end()), Ints(2, -1));
  MPI_Comm_free(&comm);
}

#if MPI_VERSION >= 4
TEST(Messages, TheCallsOfMpi4) {
  const Memory out(Space::kFar, own_message(2));
  const Memory in(Space::kFar, Ints(2));
  MPI_Request request;
  MPI_Isendrecv_c(out.get(), 2, MPI_INT, next(), 0, in.get(), 2, MPI_INT, previous(), 0, kWorld,
                  &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(in.read(), incoming(2));

  MPI_Allreduce_init(out.get(), in.get(), 2, MPI_INT, MPI_SUM, kWorld, MPI_INFO_NULL, &request);
  for (int turn = 1; turn <= 2; ++turn) {
    out.write(Ints(2, turn));
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_EQ(in.read(), Ints(2, turn * size_of()));
  }
  MPI_Request_free(&request);
}
#endif

}  // namespace
}  // namespace uma::test
