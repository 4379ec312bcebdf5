// Every collective gives what the MPI library gives. Ranks pick their own memory and datatypes.
//
// The summary shows that all of Offloaded ran on the fabric, and why the rest did not.
#include <climits>
#include <cstring>
#include <numeric>

#include "tests/mpi/support.h"

namespace uma::test {
namespace {

// The world, its ranks backward, and all but its first.
void on_each_communicator(const std::function<void(MPI_Comm)>& body) {
  body(MPI_COMM_WORLD);
  for (const int color : {0, rank_in() == 0 ? MPI_UNDEFINED : 0}) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, color, -rank_in(), &comm);
    if (comm == MPI_COMM_NULL) continue;
    body(comm);
    MPI_Comm_free(&comm);
  }
}

// Blocks of any size in any order, with gaps. `pair` is symmetric, as it must be in place.
struct Ragged {
  Ragged(MPI_Comm comm, int unit, int each, const std::function<int(int peer)>& pairs) {
    counts.resize(size_of(comm));
    places.resize(counts.size());
    for (int peer = size_of(comm) - 1, next = 0; peer >= 0; --peer) {
      counts[peer] = pairs(peer) % 3 * unit / each;
      places[peer] = next;
      next += counts[peer] + 1;
    }
  }

  Ints counts;
  Ints places;
};

// Calls body(comm, ints in a block, room for all blocks, the shapes that it sends and receives).
template <class Body>
void in_many_shapes(Dice& dice, Body body) {
  on_each_communicator([&](MPI_Comm comm) {
    // The last is past one round, and past what the switch transposes. Gaps cost a packet each.
    for (const int block : {2, 6, 30, 18'000}) {
      const int kinds = block < 100 ? Shape::kCount : Shape::kGapped;
      const size_t room = size_t{4} * (block + 1) * size_of(comm);
      SCOPED_TRACE(testing::Message() << block << " ints on " << size_of(comm) << " ranks");
      body(comm, block, room, Shape(dice.own(kinds)), Shape(dice.own(kinds)));
    }
  });
}

TEST(Offloaded, Bcast) {
  Dice dice;
  in_many_shapes(dice, [&](MPI_Comm comm, int n, size_t room, const Shape&, const Shape& r) {
    const int root = n / 2 % size_of(comm);
    expect_same(dice, {}, dice.ints(room), BOTH_WAYS(Bcast, in, n / r.each, r.type, root, comm));
  });
}

TEST(Offloaded, Allgather) {
  Dice dice;
  in_many_shapes(dice, [&](MPI_Comm comm, int n, size_t room, const Shape& s, const Shape& r) {
    expect_same(dice, dice.ints(room), dice.ints(room),
                BOTH_WAYS(Allgather, out, n / s.each, s.type, in, n / r.each, r.type, comm));
    expect_same(
        dice, {}, dice.ints(room),
        BOTH_WAYS(Allgather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, n / r.each, r.type, comm));
  });
}

TEST(Offloaded, Alltoall) {
  Dice dice;
  in_many_shapes(dice, [&](MPI_Comm comm, int n, size_t room, const Shape& s, const Shape& r) {
    expect_same(dice, dice.ints(room), dice.ints(room),
                BOTH_WAYS(Alltoall, out, n / s.each, s.type, in, n / r.each, r.type, comm));
    expect_same(
        dice, {}, dice.ints(room),
        BOTH_WAYS(Alltoall, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, n / r.each, r.type, comm));
  });
}

TEST(Offloaded, Alltoallv) {
  Dice dice;
  in_many_shapes(dice, [&](MPI_Comm comm, int n, size_t room, const Shape& s, const Shape& r) {
    const int own = rank_in(comm);
    const Ragged to(comm, n, s.each, [&](int peer) { return own + 2 * peer + 1; });
    const Ragged from(comm, n, r.each, [&](int peer) { return peer + 2 * own + 1; });
    const Ragged both(comm, n, r.each, [&](int peer) { return own + peer; });
    expect_same(dice, dice.ints(room), dice.ints(room),
                BOTH_WAYS(Alltoallv, out, to.counts.data(), to.places.data(), s.type, in,
                          from.counts.data(), from.places.data(), r.type, comm));
    expect_same(dice, {}, dice.ints(room),
                BOTH_WAYS(Alltoallv, MPI_IN_PLACE, nullptr, nullptr, MPI_DATATYPE_NULL, in,
                          both.counts.data(), both.places.data(), r.type, comm));
  });
}

// All four reductions, apart and in place. The operands fill `room` ints.
void compare_reductions(Dice& dice, MPI_Comm comm, int n, MPI_Datatype type, MPI_Op op,
                        const Ints& operands) {
  MPI_Aint begin = 0;
  MPI_Aint extent = 0;
  MPI_Type_get_extent(type, &begin, &extent);
  const auto ints_in = [&](int count) { return count * extent / sizeof(int); };
  const int own = rank_in(comm);
  const int root = n % size_of(comm);
  const Ints junk = dice.ints(operands.size());
  expect_same(dice, operands, junk, BOTH_WAYS(Allreduce, out, in, n, type, op, comm));
  expect_same(dice, {}, operands, BOTH_WAYS(Allreduce, MPI_IN_PLACE, in, n, type, op, comm));
  expect_same(dice, operands, junk,
              BOTH_WAYS(Reduce, out, own == root ? in : nullptr, n, type, op, root, comm));
  expect_same(dice, operands, operands,
              BOTH_WAYS(Reduce, own == 0 ? MPI_IN_PLACE : out, in, n, type, op, 0, comm));
  expect_same(dice, operands, junk, BOTH_WAYS(Reduce_scatter_block, out, in, n, type, op, comm));
  expect_same(dice, {}, operands,
              BOTH_WAYS(Reduce_scatter_block, MPI_IN_PLACE, in, n, type, op, comm), ints_in(n));
  Ints uneven(size_of(comm), n);
  uneven[0] = n / 2;
  for (const Ints& counts : {Ints(size_of(comm), n), uneven}) {
    expect_same(dice, operands, junk,
                BOTH_WAYS(Reduce_scatter, out, in, counts.data(), type, op, comm));
    expect_same(dice, {}, operands,
                BOTH_WAYS(Reduce_scatter, MPI_IN_PLACE, in, counts.data(), type, op, comm),
                ints_in(counts[own]));
  }
}

TEST(Offloaded, Reductions) {
  Dice dice;
  on_each_communicator([&](MPI_Comm comm) {
    for (const int n : {1, 18'001}) {
      compare_reductions(dice, comm, n, MPI_INT, MPI_BXOR,
                         dice.ints(size_t{1} * n * size_of(comm)));
    }
  });
}

// Whole numbers, so that a sum is the same in any order.
template <class Number>
void compare_arithmetic(Dice& dice, MPI_Datatype type, const std::vector<MPI_Op>& ops) {
  std::vector<Number> numbers(12);
  Ints operands(numbers.size() * sizeof(Number) / sizeof(int));
  int bytes = 0;
  MPI_Type_size(type, &bytes);
  const int n = static_cast<int>(operands.size() * sizeof(int)) / bytes;
  for (const MPI_Op op : ops) {
    for (Number& number : numbers) {
      number = static_cast<Number>(dice.own(2001) - (std::is_signed_v<Number> ? 1000 : 0));
    }
    std::memcpy(operands.data(), numbers.data(), operands.size() * sizeof(int));
    expect_same(dice, operands, operands,
                BOTH_WAYS(Allreduce, out, in, n, type, op, MPI_COMM_WORLD));
  }
}

TEST(Offloaded, EveryTypeAndOperation) {
  Dice dice;
  const std::vector<MPI_Op> ordered{MPI_SUM, MPI_MIN, MPI_MAX};
  const std::vector<MPI_Op> all{MPI_SUM, MPI_MIN, MPI_MAX, MPI_BAND, MPI_BOR, MPI_BXOR};
  for (auto type : {MPI_INT, MPI_INT32_T, MPI_INTEGER}) compare_arithmetic<int>(dice, type, all);
  for (auto type : {MPI_UNSIGNED, MPI_UINT32_T}) compare_arithmetic<unsigned>(dice, type, all);
  for (auto type : {MPI_LONG, MPI_LONG_LONG, MPI_INT64_T, MPI_AINT, MPI_COUNT}) {
    compare_arithmetic<int64_t>(dice, type, all);
  }
  for (auto type : {MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T}) {
    compare_arithmetic<uint64_t>(dice, type, all);
  }
  for (auto type : {MPI_FLOAT, MPI_REAL}) compare_arithmetic<float>(dice, type, ordered);
  for (auto type : {MPI_DOUBLE, MPI_DOUBLE_PRECISION})
    compare_arithmetic<double>(dice, type, ordered);
  for (auto type : {MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX}) {
    compare_arithmetic<float>(dice, type, {MPI_SUM});
  }
  for (auto type : {MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX}) {
    compare_arithmetic<double>(dice, type, {MPI_SUM});
  }
}

// Some libraries get these wrong, so they are no reference.
TEST(Offloaded, SignsAreTheStandards) {
  unsigned long large = rank_in() == 0 ? 1 : ULONG_MAX;
  MPI_Offset negative = rank_in() == 0 ? 1 : -1;
  MPI_Allreduce(MPI_IN_PLACE, &large, 1, MPI_UNSIGNED_LONG, MPI_MAX, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &negative, 1, MPI_OFFSET, MPI_MAX, MPI_COMM_WORLD);
  EXPECT_EQ(large, ULONG_MAX);
  EXPECT_EQ(negative, 1);
}

TEST(Offloaded, AbsoluteAddressesMixMemories) {
  int header = rank_in();
  const Memory body(Space::kFar, counting(100 * rank_in(), 5));
  const int lengths[] = {1, 5};
  MPI_Aint addresses[2];
  MPI_Get_address(&header, &addresses[0]);
  MPI_Get_address(body.get(), &addresses[1]);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed(2, lengths, addresses, MPI_INT, &type);
  MPI_Type_commit(&type);
  MPI_Bcast(MPI_BOTTOM, 1, type, 1, MPI_COMM_WORLD);
  MPI_Type_free(&type);
  EXPECT_EQ(header, 1);
  EXPECT_EQ(body.read(), counting(100, 5));
}

TEST(Offloaded, BarrierReleasesAndAcquires) {
  std::vector<void*> words(size_of());
  ASSERT_EQ(uma_alloc_all(UMA_WORLD, 8, UMA_CACHED, words.data()), UMA_OK);
  for (int turn = 1; turn <= 2 * size_of(); ++turn) {
    auto* word = static_cast<volatile int*>(words[0]);
    if (turn % size_of() == rank_in()) *word = turn;
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_EQ(*word, turn);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  ASSERT_EQ(uma_free_all(UMA_WORLD, words.data()), UMA_OK);
}

#if MPI_VERSION >= 4
TEST(Offloaded, LargeCountFormsMatchThePlainOnes) {
  MPI_Datatype pair = MPI_DATATYPE_NULL;
  MPI_Type_contiguous_c(2, MPI_INT, &pair);
  MPI_Type_commit(&pair);
  Ints values = counting(10 * rank_in(), 2);
  if (rank_in() % 2 == 0) MPI_Bcast_c(values.data(), 1, pair, 1, MPI_COMM_WORLD);
  if (rank_in() % 2 == 1) MPI_Bcast(values.data(), 2, MPI_INT, 1, MPI_COMM_WORLD);
  MPI_Type_free(&pair);
  EXPECT_EQ(values, counting(10, 2));

  Dice dice;
  const std::vector<MPI_Count> counts(size_of(), 1);
  std::vector<MPI_Aint> places(size_of());
  std::iota(places.rbegin(), places.rend(), 0);
  expect_same(dice, dice.ints(size_of()), dice.ints(size_of()),
              BOTH_WAYS(Alltoallv_c, out, counts.data(), places.data(), MPI_INT, in, counts.data(),
                        places.data(), MPI_INT, MPI_COMM_WORLD));
}
#endif

// Rank 1 arrives only after rank 0's library has answered it, while rank 0 waits on the fabric.
TEST(Offloaded, MpiMovesWhileARankWaits) {
  const std::function<void()> waits[] = {[] { MPI_Barrier(MPI_COMM_WORLD); },
                                         [] { EXPECT_EQ(uma_barrier(UMA_WORLD), UMA_OK); }};
  for (const auto& wait : waits) {
    Ints values = counting(rank_in(), 300'000);
    const int count = static_cast<int>(values.size());
    MPI_Request request = MPI_REQUEST_NULL;
    wait();
    if (rank_in() == 0) MPI_Irecv(values.data(), count, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    wait();
    if (rank_in() == 1) MPI_Ssend(values.data(), count, MPI_INT, 0, 0, MPI_COMM_WORLD);
    wait();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_EQ(values[0], std::max(rank_in(), 1));
  }
}

TEST(ByLibrary, OperationsAndTypesThatTheSwitchLacks) {
  Dice dice;
  const auto first_wins = [](void* in, void* in_out, int* count, MPI_Datatype*) {
    for (int i = 0; i < 2 * *count; i += 2) static_cast<int*>(in_out)[i] = static_cast<int*>(in)[i];
  };
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create(first_wins, 0, &op);
  const Shape gapped(Shape::kGapped);
  const Ints operands = dice.ints(size_t{12} * size_of());
  compare_reductions(dice, MPI_COMM_WORLD, 6, gapped.type, op, operands);
  MPI_Op_free(&op);
  compare_reductions(dice, MPI_COMM_WORLD, 6, MPI_2INT, MPI_MAXLOC, operands);
  compare_reductions(dice, MPI_COMM_WORLD, 4, MPI_SHORT, MPI_MAX, operands);
  compare_reductions(dice, MPI_COMM_SELF, 6, MPI_INT, MPI_MAX, operands);
  expect_same(dice, operands, operands, BOTH_WAYS(Bcast, in, 0, MPI_INT, 0, MPI_COMM_WORLD));
}

TEST(ByLibrary, OtherCollectives) {
  Dice dice;
  const MPI_Comm comm = MPI_COMM_WORLD;
  const int own = rank_in();
  for (int round = 0; round < 3; ++round) {
    const Shape s(dice.own(Shape::kCount));
    const Shape r(dice.own(Shape::kCount));
    const int root = dice.common(size_of());
    const Ints a = dice.ints(size_t{32} * size_of());
    const Ints b = dice.ints(a.size());
    const Ragged from(comm, 4, r.each, [](int peer) { return peer + 1; });
    const Ragged to(comm, 4, s.each, [](int peer) { return peer + 1; });
    const int* counts = from.counts.data();
    const int* places = from.places.data();
    const auto same = [&](const Collective& call) { expect_same(dice, a, b, call); };
    same(BOTH_WAYS(Gather, out, 4 / s.each, s.type, in, 4 / r.each, r.type, root, comm));
    same(BOTH_WAYS(Gather, own == root ? MPI_IN_PLACE : out, 4, MPI_INT, in, 4, MPI_INT, root,
                   comm));
    same(BOTH_WAYS(Scatter, out, 4 / s.each, s.type, in, 4 / r.each, r.type, root, comm));
    same(BOTH_WAYS(Gatherv, out, to.counts[own], s.type, in, counts, places, r.type, root, comm));
    same(BOTH_WAYS(Scatterv, out, to.counts.data(), to.places.data(), s.type, in, counts[own],
                   r.type, root, comm));
    same(BOTH_WAYS(Allgatherv, out, to.counts[own], s.type, in, counts, places, r.type, comm));
    same(BOTH_WAYS(Allgatherv, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, places, r.type,
                   comm));
    same(BOTH_WAYS(Scan, out, in, 5, MPI_INT, MPI_BXOR, comm));
    same(BOTH_WAYS(Exscan, out, in, 5, MPI_INT, MPI_BXOR, comm));

    const Ints sent(size_of(), 4 / s.each);
    const Ints received(size_of(), 4 / r.each);
    const std::vector<MPI_Datatype> send_types(size_of(), s.type);
    const std::vector<MPI_Datatype> types(size_of(), r.type);
    Ints bytes = counting(0, size_of());
    for (int& place : bytes) place *= 40;
    same(BOTH_WAYS(Alltoallw, out, sent.data(), bytes.data(), send_types.data(), in,
                   received.data(), bytes.data(), types.data(), comm));
  }
}

#define WAITED_FOR(name, ...)                                          \
  [&](bool through_layer, [[maybe_unused]] int* out, int* in) {        \
    MPI_Request request = MPI_REQUEST_NULL;                            \
    (through_layer ? MPI_##name : PMPI_##name)(__VA_ARGS__, &request); \
    return MPI_Wait(&request, MPI_STATUS_IGNORE);                      \
  }

TEST(ByLibrary, NonBlockingCollectivesAndNeighbours) {
  Dice dice;
  const int ranks = size_of();
  const int is_periodic = 0;
  MPI_Comm line = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &is_periodic, 0, &line);
  const Ints a = dice.ints(size_t{16} * ranks);
  const Ints b = dice.ints(a.size());
  const auto same = [&](const Collective& call) { expect_same(dice, a, b, call); };
  const Shape r(Shape::kGapped);
  for (const MPI_Comm comm : {line, MPI_COMM_SELF}) {
    same(WAITED_FOR(Ibcast, in, 4, r.type, 0, comm));
    same(WAITED_FOR(Iallreduce, out, in, 4, MPI_INT, MPI_BXOR, comm));
    same(WAITED_FOR(Ialltoall, out, 4, MPI_INT, in, 4, r.type, comm));
  }
  const int counts[] = {2, 2};
  const int places[] = {5, 1};
  const MPI_Aint bytes[] = {40, 4};
  const MPI_Datatype types[] = {MPI_INT, r.type};
  same(BOTH_WAYS(Neighbor_allgather, out, 3, MPI_INT, in, 3, r.type, line));
  same(BOTH_WAYS(Neighbor_allgatherv, out, 2, MPI_INT, in, counts, places, r.type, line));
  same(WAITED_FOR(Ineighbor_alltoall, out, 3, MPI_INT, in, 3, r.type, line));
  same(BOTH_WAYS(Neighbor_alltoallv, out, counts, places, MPI_INT, in, counts, places, r.type,
                 line));
  same(BOTH_WAYS(Neighbor_alltoallw, out, counts, bytes, types, in, counts, bytes, types, line));
  MPI_Comm_free(&line);
}

TEST(ByLibrary, InterCommunicators) {
  Dice dice;
  const bool is_first = rank_in() == 0;
  MPI_Comm side = MPI_COMM_NULL;
  MPI_Comm inter = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, is_first ? 0 : 1, 0, &side);
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, is_first ? 1 : 0, 0, &inter);
  const int root = is_first ? 0 : rank_in() == 1 ? MPI_ROOT : MPI_PROC_NULL;
  const Ints a = dice.ints(size_t{4} * size_of());
  const auto same = [&](const Collective& call) {
    expect_same(dice, a, counting(0, a.size()), call);
  };
  same(BOTH_WAYS(Bcast, in, 4, MPI_INT, root, inter));
  same(BOTH_WAYS(Reduce, out, in, 4, MPI_INT, MPI_BXOR, root, inter));
  same(BOTH_WAYS(Allgather, out, 4, MPI_INT, in, 4, MPI_INT, inter));
  same(BOTH_WAYS(Alltoall, out, 4, MPI_INT, in, 4, MPI_INT, inter));
  EXPECT_EQ(MPI_Barrier(inter), MPI_SUCCESS);
  MPI_Comm_free(&inter);
  MPI_Comm_free(&side);
}

}  // namespace
}  // namespace uma::test
