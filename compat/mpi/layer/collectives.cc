// The collectives that run on the fabric.
//
// Each picks its path from what the standard makes equal at every rank: the communicator, the bytes
// in a block, and a reduction's operation and datatype. The other datatypes may differ from rank to
// rank, so they never decide: a rank whose own is not dense packs it.
#include "compat/mpi/layer/collective_buffers.h"
#include "compat/mpi/layer/communicator.h"

namespace uma::mpi {
namespace {

// Typed data as the plain bytes that the fabric takes: the data itself, or a packed copy.
class Flat {
 public:
  Flat(Typed data, Direction direction) : data_(std::move(data)) {
    if (data_.type.dense) return;
    copy_ = make_buffer(data_.bytes());
    if ((direction & kSent) != 0) data_.pack(copy_.get());
  }

  void* get() const { return copy_ ? copy_.get() : data_.base; }
  void store() const {
    if (copy_) data_.unpack(copy_.get(), data_.bytes());
  }

 private:
  Typed data_;
  Buffer copy_;
};

// The same for a block of each rank, with sizes and offsets in bytes.
class FlatBlocks {
 public:
  FlatBlocks(const void* base, int ranks, Numbers counts, Numbers places, Datatype type,
             Direction direction)
      : base_(const_cast<void*>(base)), counts_(counts), places_(places), type_(std::move(type)) {
    size_t total = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      sizes.push_back(static_cast<size_t>(counts[rank] * type_.size));
      offsets.push_back(type_.dense ? static_cast<size_t>(places[rank] * type_.size) : total);
      total += sizes.back();
    }
    if (type_.dense) return;
    copy_ = make_buffer(total);
    for (int rank = 0; rank < ranks && (direction & kSent) != 0; ++rank) {
      block(rank).pack(copy_.get() + offsets[rank]);
    }
  }

  void* get() const { return copy_ ? copy_.get() : base_; }
  void store() const {
    for (int rank = 0; copy_ && rank < std::ssize(sizes); ++rank) {
      block(rank).unpack(copy_.get() + offsets[rank], sizes[rank]);
    }
  }

  std::vector<size_t> sizes;
  std::vector<size_t> offsets;

 private:
  Typed block(int rank) const {
    return {offset_by(base_, places_[rank] * type_.extent), counts_[rank], type_};
  }

  void* base_;
  Numbers counts_;
  Numbers places_;
  Datatype type_;
  Buffer copy_;
};

// A reduction in the switch's terms.
struct Reduction {
  Reduction(MPI_Datatype datatype, MPI_Op operation) {
    const auto is_one_of = [&](std::initializer_list<MPI_Datatype> types) {
      return datatype != MPI_DATATYPE_NULL && std::ranges::find(types, datatype) != types.end();
    };
    const std::pair<MPI_Op, uma_op> operations[] = {{MPI_SUM, UMA_SUM}, {MPI_MIN, UMA_MIN},
                                                    {MPI_MAX, UMA_MAX}, {MPI_BAND, UMA_AND},
                                                    {MPI_BOR, UMA_OR},  {MPI_BXOR, UMA_XOR}};
    const auto* known = std::ranges::find(operations, operation, &std::pair<MPI_Op, uma_op>::first);
    if (known == std::end(operations)) return;
    op = known->second;
    path = Path::kDatatype;

    std::pair<uma_type, uma_type> by_width;
    if (is_one_of({MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_INT32_T, MPI_INT64_T, MPI_AINT, MPI_OFFSET,
                   MPI_COUNT, MPI_INTEGER})) {
      by_width = {UMA_I32, UMA_I64};
    } else if (is_one_of({MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT32_T,
                          MPI_UINT64_T})) {
      by_width = {UMA_U32, UMA_U64};
    } else if (op <= UMA_MAX &&
               is_one_of({MPI_DOUBLE, MPI_FLOAT, MPI_DOUBLE_PRECISION, MPI_REAL})) {
      by_width = {UMA_F32, UMA_F64};
    } else if (op == UMA_SUM &&
               is_one_of({MPI_C_DOUBLE_COMPLEX, MPI_C_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX,
                          MPI_CXX_FLOAT_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX})) {
      by_width = {UMA_F32, UMA_F64};
      lanes = 2;
    } else {
      return;
    }
    PMPI_Type_size(datatype, &element_bytes);
    if (element_bytes != 4 * lanes && element_bytes != 8 * lanes) return;
    type = element_bytes == 4 * lanes ? by_width.first : by_width.second;
    path = Path::kFabric;
  }

  size_t numbers_in(MPI_Count elements) const { return static_cast<size_t>(elements * lanes); }

  Path path = Path::kOperation;
  uma_type type = UMA_I32;
  uma_op op = UMA_SUM;
  int lanes = 1;  // numbers in an element
  int element_bytes = 0;
};

// The last step of choosing a path. Bad arguments go to the library, which reports them.
Path join(Communicator& comm, bool is_valid, bool has_data) {
  if (!is_valid) return Path::kBadArgument;
  return has_data ? comm.join() : Path::kNoData;
}

Path join(Communicator& comm, const Reduction& reduction, bool is_valid, MPI_Count count) {
  if (reduction.path != Path::kFabric) return reduction.path;
  return join(comm, is_valid && count >= 0, count != 0);
}

const void* operand(const void* sent, const void* received) {
  return sent == MPI_IN_PLACE ? received : sent;
}

// The sum of the counts; negative if one of them is.
MPI_Count total_of(Numbers counts, int ranks) {
  MPI_Count total = counts ? 0 : -1;
  for (int rank = 0; rank < ranks && total >= 0; ++rank) {
    total = counts[rank] >= 0 ? total + counts[rank] : -1;
  }
  return total;
}

// Each of these runs the call on the fabric, or says why the library must.

Path bcast(Communicator& comm, void* buffer, MPI_Count count, MPI_Datatype type, int root) {
  const Typed data(buffer, count, type);
  const bool is_valid = data.valid() && comm.is_member(root) && buffer != MPI_IN_PLACE;
  if (const Path path = join(comm, is_valid, data.bytes() != 0); path != Path::kFabric) return path;
  const Flat flat(data, comm.is_root(root) ? kSent : kReceived);
  check(uma_broadcast(comm.team, flat.get(), flat.get(), data.bytes(), root));
  if (!comm.is_root(root)) flat.store();
  return Path::kFabric;
}

Path reduce(Communicator& comm, const void* sent, void* received, MPI_Count count,
            MPI_Datatype type, MPI_Op op, int root) {
  const Reduction reduction(type, op);
  const bool is_root = comm.is_root(root);
  const bool is_valid = comm.is_member(root) && (is_root ? received : sent) != MPI_IN_PLACE;
  if (const Path path = join(comm, reduction, is_valid, count); path != Path::kFabric) return path;
  check(uma_reduce(comm.team, is_root ? received : nullptr, operand(sent, received),
                   reduction.numbers_in(count), reduction.type, reduction.op, root));
  return Path::kFabric;
}

Path allreduce(Communicator& comm, const void* sent, void* received, MPI_Count count,
               MPI_Datatype type, MPI_Op op) {
  const Reduction reduction(type, op);
  const bool is_valid = received != MPI_IN_PLACE;
  if (const Path path = join(comm, reduction, is_valid, count); path != Path::kFabric) return path;
  check(uma_allreduce(comm.team, received, operand(sent, received), reduction.numbers_in(count),
                      reduction.type, reduction.op));
  return Path::kFabric;
}

Path reduce_scatter_block(Communicator& comm, const void* sent, void* received, MPI_Count count,
                          MPI_Datatype type, MPI_Op op) {
  const Reduction reduction(type, op);
  const bool is_valid = received != MPI_IN_PLACE;
  if (const Path path = join(comm, reduction, is_valid, count); path != Path::kFabric) return path;
  check(uma_reduce_scatter(comm.team, received, operand(sent, received),
                           reduction.numbers_in(count), reduction.type, reduction.op));
  return Path::kFabric;
}

Path reduce_scatter(Communicator& comm, const void* sent, void* received, Numbers counts,
                    MPI_Datatype type, MPI_Op op) {
  const MPI_Count total = total_of(counts, comm.size);
  bool is_even = total >= 0;
  for (int rank = 1; rank < comm.size && is_even; ++rank) is_even = counts[rank] == counts[0];
  if (is_even) return reduce_scatter_block(comm, sent, received, counts[0], type, op);

  // The switch scatters equal blocks only, so each rank takes its own from the whole result.
  const Reduction reduction(type, op);
  const bool is_valid = received != MPI_IN_PLACE;
  if (const Path path = join(comm, reduction, is_valid, total); path != Path::kFabric) return path;
  const Buffer whole = make_buffer(total * reduction.element_bytes);
  check(uma_allreduce(comm.team, whole.get(), operand(sent, received), reduction.numbers_in(total),
                      reduction.type, reduction.op));
  check(uma_copy(received, whole.get() + total_of(counts, comm.rank) * reduction.element_bytes,
                 counts[comm.rank] * reduction.element_bytes));
  return Path::kFabric;
}

// The two sides of an all-gather or an all-to-all, each as one rank's block.
struct Exchange {
  Exchange(const void* sent, MPI_Count send_count, MPI_Datatype send_type, void* received,
           MPI_Count count, MPI_Datatype type)
      : is_in_place(sent == MPI_IN_PLACE),
        in(received, count, type),
        out(is_in_place ? in : Typed(sent, send_count, send_type)) {}

  Path join_if_valid(Communicator& comm) const {
    const bool is_valid =
        in.valid() && out.valid() && in.base != MPI_IN_PLACE && in.bytes() == out.bytes();
    return join(comm, is_valid, in.bytes() != 0);
  }

  bool is_in_place;
  Typed in;
  Typed out;
};

Typed repeated(const Typed& block, int times) {
  return {block.base, block.count * times, block.type};
}

Path allgather(Communicator& comm, const void* sent, MPI_Count send_count, MPI_Datatype send_type,
               void* received, MPI_Count count, MPI_Datatype type) {
  Exchange blocks(sent, send_count, send_type, received, count, type);
  if (const Path path = blocks.join_if_valid(comm); path != Path::kFabric) return path;
  if (blocks.is_in_place) {
    blocks.out.base = offset_by(received, comm.rank * count * blocks.in.type.extent);
  }
  const Flat out(blocks.out, kSent);
  const Flat in(repeated(blocks.in, comm.size), kReceived);
  check(uma_allgather(comm.team, in.get(), out.get(), blocks.in.bytes()));
  in.store();
  return Path::kFabric;
}

Path alltoall(Communicator& comm, const void* sent, MPI_Count send_count, MPI_Datatype send_type,
              void* received, MPI_Count count, MPI_Datatype type) {
  const Exchange blocks(sent, send_count, send_type, received, count, type);
  if (const Path path = blocks.join_if_valid(comm); path != Path::kFabric) return path;
  if (const Path path = comm.alltoall_path(); path != Path::kFabric) return path;
  const Flat out(repeated(blocks.out, comm.size), kSent);
  const Flat in(repeated(blocks.in, comm.size), kReceived);
  check(uma_alltoall(comm.team, in.get(), out.get(), blocks.in.bytes()));
  in.store();
  return Path::kFabric;
}

// No rank knows whether the others have data, so an empty call runs on the fabric too.
Path alltoallv(Communicator& comm, const void* sent, Numbers send_counts, Numbers send_places,
               MPI_Datatype send_type, void* received, Numbers counts, Numbers places,
               MPI_Datatype type) {
  if (sent == MPI_IN_PLACE && received != MPI_IN_PLACE) {
    return alltoallv(comm, received, counts, places, type, received, counts, places, type);
  }
  const MPI_Count sent_total = total_of(send_counts, comm.size);
  const MPI_Count total = total_of(counts, comm.size);
  // MPICH lets a side with no data have no datatype.
  const Datatype out_type(sent_total != 0 ? send_type : MPI_BYTE);
  const Datatype in_type(total != 0 ? type : MPI_BYTE);
  const bool is_valid = out_type.valid && in_type.valid && sent_total >= 0 && total >= 0 &&
                        send_places && places && received != MPI_IN_PLACE;
  if (const Path path = join(comm, is_valid, true); path != Path::kFabric) return path;
  if (const Path path = comm.alltoall_path(); path != Path::kFabric) return path;
  const FlatBlocks out(sent, comm.size, send_counts, send_places, out_type, kSent);
  const FlatBlocks in(received, comm.size, counts, places, in_type, kReceived);
  check(uma_alltoallv(comm.team, in.get(), in.sizes.data(), in.offsets.data(), out.get(),
                      out.sizes.data(), out.offsets.data()));
  in.store();
  return Path::kFabric;
}

// `kRun` takes the communicator, and then the arguments that come before it.
template <Row kRow, auto kRun, auto kDescribe>
struct Offloaded {
  int operator()(Call& call, auto library, auto... arguments) const {
    constexpr size_t kLast = sizeof...(arguments) - 1;
    const std::tuple all(arguments...);
    Communicator comm(call.comm = std::get<kLast>(all));
    const auto run = [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return kRun(comm, std::get<kIndex>(all)...);
    };
    const Path path =
        comm.path() == Path::kFabric ? run(std::make_index_sequence<kLast>{}) : comm.path();
    count_call(kRow, path);
    return path == Path::kFabric ? MPI_SUCCESS : Staged<kDescribe>{}(call, library, arguments...);
  }
};

struct Barrier {
  int operator()(Call& call, auto library, MPI_Comm handle) const {
    Communicator comm(call.comm = handle);
    if (comm.size == 0) return library(handle);
    count_call(Row::kBarrier, comm.program_barrier());
    return MPI_SUCCESS;
  }
};

}  // namespace

std::span<const Entry> collective_entries() {
  static const Entry entries[] = {
      UMA_MPI_ENTRY(Barrier, Barrier),
      UMA_MPI_COUNTED(Bcast, Offloaded<Row::kBcast, bcast, buffers::bcast>),
      UMA_MPI_COUNTED(Reduce, Offloaded<Row::kReduce, reduce, buffers::reduce>),
      UMA_MPI_COUNTED(Allreduce, Offloaded<Row::kAllreduce, allreduce, buffers::allreduce>),
      UMA_MPI_COUNTED(Reduce_scatter,
                      Offloaded<Row::kReduceScatter, reduce_scatter, buffers::reduce_scatter>),
      UMA_MPI_COUNTED(
          Reduce_scatter_block,
          Offloaded<Row::kReduceScatterBlock, reduce_scatter_block, buffers::reduce_scatter_block>),
      UMA_MPI_COUNTED(Allgather, Offloaded<Row::kAllgather, allgather, buffers::allgather>),
      UMA_MPI_COUNTED(Alltoall, Offloaded<Row::kAlltoall, alltoall, buffers::alltoall>),
      UMA_MPI_COUNTED(Alltoallv, Offloaded<Row::kAlltoallv, alltoallv, buffers::alltoallv>),
  };
  return entries;
}

}  // namespace uma::mpi
