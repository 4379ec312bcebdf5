// Also the entries of the collectives that always run in the library.
#include "compat/mpi/layer/collective_buffers.h"

#include "compat/mpi/layer/communicator.h"

namespace uma::mpi::buffers {
namespace {

// The two buffers of one call. Each way of adding one skips MPI_IN_PLACE and ordinary memory.
class Sides {
 public:
  Sides(Staging& staging, MPI_Comm handle, Argument sent, Argument received)
      : comm(sent.may_be_fabric() || received.may_be_fabric() ? handle : MPI_COMM_NULL),
        result(sent.is_in_place() ? kBoth : kReceived),
        staging_(staging) {
    staging.comm = handle;
  }

  void add(Direction direction, Argument buffer, MPI_Count count, MPI_Datatype type) const {
    if (concerns(buffer)) staging_.add_blocks(direction, buffer, {{buffer.get(), count, type}});
  }

  // Places count in extents of the type.
  void add(Direction direction, Argument buffer, int blocks, Numbers counts, Numbers places,
           MPI_Datatype handle) const {
    if (!concerns(buffer) || !counts || !places) return;
    const Datatype type(handle);
    add_each(direction, buffer, blocks, [&](int i) {
      return Typed(offset_by(buffer.get(), places[i] * type.extent), counts[i], type);
    });
  }

  // Places count in bytes.
  void add(Direction direction, Argument buffer, int blocks, Numbers counts, Numbers places,
           const MPI_Datatype* types) const {
    if (!concerns(buffer) || !counts || !places || types == nullptr) return;
    add_each(direction, buffer, blocks, [&](int i) {
      return Typed(offset_by(buffer.get(), places[i]), counts[i],
                   counts[i] != 0 ? Datatype(types[i]) : Datatype());
    });
  }

  struct Degrees {
    int in = 0;
    int out = 0;
  };

  Degrees neighbours() const {
    int topology = MPI_UNDEFINED;
    int count = 0;
    Degrees degrees;
    if (comm.size != 0) PMPI_Topo_test(comm.handle, &topology);
    if (topology == MPI_CART) {
      PMPI_Cartdim_get(comm.handle, &count);
      degrees = {2 * count, 2 * count};
    } else if (topology == MPI_GRAPH) {
      PMPI_Graph_neighbors_count(comm.handle, comm.rank, &count);
      degrees = {count, count};
    } else if (topology == MPI_DIST_GRAPH) {
      PMPI_Dist_graph_neighbors_count(comm.handle, &degrees.in, &degrees.out, &count);
    }
    return degrees;
  }

  const Communicator comm;  // with no ranks if there is nothing to stage
  const Direction result;   // of the receive buffer

 private:
  bool concerns(Argument buffer) const { return comm.size != 0 && buffer.may_be_fabric(); }

  template <class Block>
  void add_each(Direction direction, Argument buffer, int count, Block block) const {
    std::vector<Typed> blocks;
    blocks.reserve(count);
    for (int i = 0; i < count; ++i) blocks.push_back(block(i));
    staging_.add_blocks(direction, buffer, std::move(blocks));
  }

  Staging& staging_;
};

// MPI_Exscan leaves rank 0's result as it was, so that goes in as well as out.
void scan(Staging& staging, Argument sent, Argument received, MPI_Count count, MPI_Datatype type,
          MPI_Op /*op*/, MPI_Comm handle) {
  const Sides sides(staging, handle, sent, received);
  sides.add(kSent, sent, count, type);
  sides.add(sides.comm.rank == 0 ? kBoth : sides.result, received, count, type);
}

void gather(Staging& staging, Argument sent, MPI_Count send_count, MPI_Datatype send_type,
            Argument received, MPI_Count count, MPI_Datatype type, int root, MPI_Comm handle) {
  const Sides sides(staging, handle, sent, received);
  if (sides.comm.is_member(root)) sides.add(kSent, sent, send_count, send_type);
  if (sides.comm.is_root(root)) sides.add(sides.result, received, count * sides.comm.peers, type);
}

void gatherv(Staging& staging, Argument sent, MPI_Count send_count, MPI_Datatype send_type,
             Argument received, Numbers counts, Numbers places, MPI_Datatype type, int root,
             MPI_Comm handle) {
  const Sides sides(staging, handle, sent, received);
  if (sides.comm.is_member(root)) sides.add(kSent, sent, send_count, send_type);
  if (sides.comm.is_root(root)) {
    sides.add(sides.result, received, sides.comm.peers, counts, places, type);
  }
}

void scatter(Staging& staging, Argument sent, MPI_Count send_count, MPI_Datatype send_type,
             Argument received, MPI_Count count, MPI_Datatype type, int root, MPI_Comm handle) {
  const Sides sides(staging, handle, sent, received);
  if (sides.comm.is_root(root)) sides.add(kSent, sent, send_count * sides.comm.peers, send_type);
  if (sides.comm.is_member(root)) sides.add(kReceived, received, count, type);
}

void scatterv(Staging& staging, Argument sent, Numbers counts, Numbers places,
              MPI_Datatype send_type, Argument received, MPI_Count count, MPI_Datatype type,
              int root, MPI_Comm handle) {
  const Sides sides(staging, handle, sent, received);
  if (sides.comm.is_root(root)) sides.add(kSent, sent, sides.comm.peers, counts, places, send_type);
  if (sides.comm.is_member(root)) sides.add(kReceived, received, count, type);
}

void allgatherv(Staging& staging, Argument sent, MPI_Count send_count, MPI_Datatype send_type,
                Argument received, Numbers counts, Numbers places, MPI_Datatype type,
                MPI_Comm handle) {
  const Sides sides(staging, handle, sent, received);
  sides.add(kSent, sent, send_count, send_type);
  sides.add(sides.result, received, sides.comm.peers, counts, places, type);
}

void alltoallw(Staging& staging, Argument sent, Numbers send_counts, Numbers send_places,
               const MPI_Datatype* send_types, Argument received, Numbers counts, Numbers places,
               const MPI_Datatype* types, MPI_Comm handle) {
  const Sides sides(staging, handle, sent, received);
  sides.add(kSent, sent, sides.comm.peers, send_counts, send_places, send_types);
  sides.add(sides.result, received, sides.comm.peers, counts, places, types);
}

// At the edge of a grid a neighbour's block stays as it was, so these results go in as well as out.

void neighbour_allgather(Staging& staging, Argument sent, MPI_Count send_count,
                         MPI_Datatype send_type, Argument received, MPI_Count count,
                         MPI_Datatype type, MPI_Comm handle) {
  const Sides sides(staging, handle, sent, received);
  sides.add(kSent, sent, send_count, send_type);
  sides.add(kBoth, received, count * sides.neighbours().in, type);
}

void neighbour_allgatherv(Staging& staging, Argument sent, MPI_Count send_count,
                          MPI_Datatype send_type, Argument received, Numbers counts, Numbers places,
                          MPI_Datatype type, MPI_Comm handle) {
  const Sides sides(staging, handle, sent, received);
  sides.add(kSent, sent, send_count, send_type);
  sides.add(kBoth, received, sides.neighbours().in, counts, places, type);
}

void neighbour_alltoall(Staging& staging, Argument sent, MPI_Count send_count,
                        MPI_Datatype send_type, Argument received, MPI_Count count,
                        MPI_Datatype type, MPI_Comm handle) {
  const Sides sides(staging, handle, sent, received);
  const auto [in, out] = sides.neighbours();
  sides.add(kSent, sent, send_count * out, send_type);
  sides.add(kBoth, received, count * in, type);
}

// With one datatype, or one for each neighbour.
template <class Types>
void neighbour_alltoallv(Staging& staging, Argument sent, Numbers send_counts, Numbers send_places,
                         Types send_types, Argument received, Numbers counts, Numbers places,
                         Types types, MPI_Comm handle) {
  const Sides sides(staging, handle, sent, received);
  const auto [in, out] = sides.neighbours();
  sides.add(kSent, sent, out, send_counts, send_places, send_types);
  sides.add(kBoth, received, in, counts, places, types);
}

void add_scattered_reduction(const Sides& sides, Argument sent, Argument received, MPI_Count total,
                             MPI_Count own, MPI_Datatype type) {
  sides.add(kSent, sent, total, type);
  sides.add(sides.result, received, sent.is_in_place() ? total : own, type);
}

}  // namespace

void bcast(Staging& staging, Argument buffer, MPI_Count count, MPI_Datatype type, int root,
           MPI_Comm handle) {
  const Sides sides(staging, handle, buffer, buffer);
  if (sides.comm.is_root(root)) {
    sides.add(kSent, buffer, count, type);
  } else if (sides.comm.is_member(root)) {
    sides.add(kReceived, buffer, count, type);
  }
}

void reduce(Staging& staging, Argument sent, Argument received, MPI_Count count, MPI_Datatype type,
            MPI_Op /*op*/, int root, MPI_Comm handle) {
  const Sides sides(staging, handle, sent, received);
  if (sides.comm.is_member(root)) sides.add(kSent, sent, count, type);
  if (sides.comm.is_root(root)) sides.add(sides.result, received, count, type);
}

void allreduce(Staging& staging, Argument sent, Argument received, MPI_Count count,
               MPI_Datatype type, MPI_Op /*op*/, MPI_Comm handle) {
  const Sides sides(staging, handle, sent, received);
  sides.add(kSent, sent, count, type);
  sides.add(sides.result, received, count, type);
}

void reduce_scatter(Staging& staging, Argument sent, Argument received, Numbers counts,
                    MPI_Datatype type, MPI_Op /*op*/, MPI_Comm handle) {
  const Sides sides(staging, handle, sent, received);
  if (sides.comm.size == 0 || !counts) return;
  MPI_Count total = 0;
  for (int rank = 0; rank < sides.comm.size; ++rank) total += counts[rank];
  add_scattered_reduction(sides, sent, received, total, counts[sides.comm.rank], type);
}

void reduce_scatter_block(Staging& staging, Argument sent, Argument received, MPI_Count count,
                          MPI_Datatype type, MPI_Op /*op*/, MPI_Comm handle) {
  const Sides sides(staging, handle, sent, received);
  add_scattered_reduction(sides, sent, received, count * sides.comm.size, count, type);
}

void allgather(Staging& staging, Argument sent, MPI_Count send_count, MPI_Datatype send_type,
               Argument received, MPI_Count count, MPI_Datatype type, MPI_Comm handle) {
  const Sides sides(staging, handle, sent, received);
  sides.add(kSent, sent, send_count, send_type);
  sides.add(sides.result, received, count * sides.comm.peers, type);
}

void alltoall(Staging& staging, Argument sent, MPI_Count send_count, MPI_Datatype send_type,
              Argument received, MPI_Count count, MPI_Datatype type, MPI_Comm handle) {
  const Sides sides(staging, handle, sent, received);
  sides.add(kSent, sent, send_count * sides.comm.peers, send_type);
  sides.add(sides.result, received, count * sides.comm.peers, type);
}

void alltoallv(Staging& staging, Argument sent, Numbers send_counts, Numbers send_places,
               MPI_Datatype send_type, Argument received, Numbers counts, Numbers places,
               MPI_Datatype type, MPI_Comm handle) {
  const Sides sides(staging, handle, sent, received);
  sides.add(kSent, sent, sides.comm.peers, send_counts, send_places, send_type);
  sides.add(sides.result, received, sides.comm.peers, counts, places, type);
}

}  // namespace uma::mpi::buffers

namespace uma::mpi {
namespace {

template <auto kDescribe, Form kForm>
struct ByLibrary {
  int operator()(Call& call, auto library, auto... arguments) const {
    count_call(Row::kOtherCollective, Path::kNotOffloaded);
    return Staged<kDescribe, kForm>{}(call, library, arguments...);
  }
};

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): `describe` is a template argument.
#if MPI_VERSION >= 4
#define UMA_NON_BLOCKING(name, immediate, describe)                           \
  UMA_MPI_COUNTED(immediate, ByLibrary<buffers::describe, Form::kImmediate>), \
      UMA_MPI_COUNTED(name##_init, ByLibrary<buffers::describe, Form::kPersistent>)
#else
#define UMA_NON_BLOCKING(name, immediate, describe) \
  UMA_MPI_COUNTED(immediate, ByLibrary<buffers::describe, Form::kImmediate>)
#endif
#define UMA_EVERY_FORM(name, immediate, describe)                       \
  UMA_MPI_COUNTED(name, ByLibrary<buffers::describe, Form::kBlocking>), \
      UMA_NON_BLOCKING(name, immediate, describe)
// NOLINTEND(bugprone-macro-parentheses)

std::span<const Entry> library_collective_entries() {
  static const Entry entries[] = {
      UMA_NON_BLOCKING(Bcast, Ibcast, bcast),
      UMA_NON_BLOCKING(Reduce, Ireduce, reduce),
      UMA_NON_BLOCKING(Allreduce, Iallreduce, allreduce),
      UMA_NON_BLOCKING(Reduce_scatter, Ireduce_scatter, reduce_scatter),
      UMA_NON_BLOCKING(Reduce_scatter_block, Ireduce_scatter_block, reduce_scatter_block),
      UMA_NON_BLOCKING(Allgather, Iallgather, allgather),
      UMA_NON_BLOCKING(Alltoall, Ialltoall, alltoall),
      UMA_NON_BLOCKING(Alltoallv, Ialltoallv, alltoallv),
      UMA_EVERY_FORM(Scan, Iscan, scan),
      UMA_EVERY_FORM(Exscan, Iexscan, scan),
      UMA_EVERY_FORM(Gather, Igather, gather),
      UMA_EVERY_FORM(Gatherv, Igatherv, gatherv),
      UMA_EVERY_FORM(Scatter, Iscatter, scatter),
      UMA_EVERY_FORM(Scatterv, Iscatterv, scatterv),
      UMA_EVERY_FORM(Allgatherv, Iallgatherv, allgatherv),
      UMA_EVERY_FORM(Alltoallw, Ialltoallw, alltoallw),
      UMA_EVERY_FORM(Neighbor_allgather, Ineighbor_allgather, neighbour_allgather),
      UMA_EVERY_FORM(Neighbor_allgatherv, Ineighbor_allgatherv, neighbour_allgatherv),
      UMA_EVERY_FORM(Neighbor_alltoall, Ineighbor_alltoall, neighbour_alltoall),
      UMA_EVERY_FORM(Neighbor_alltoallv, Ineighbor_alltoallv, neighbour_alltoallv<MPI_Datatype>),
      UMA_EVERY_FORM(Neighbor_alltoallw, Ineighbor_alltoallw,
                     neighbour_alltoallv<const MPI_Datatype*>),
  };
  return entries;
}

}  // namespace uma::mpi
