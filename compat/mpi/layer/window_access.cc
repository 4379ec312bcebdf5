// One-sided calls on a shared window, which are copies by the origin alone.
#include <climits>
#include <cstring>

#include "compat/mpi/layer/window.h"

namespace uma::mpi {
namespace {

void check_valid(const Typed& data) {
  if (!data.type.valid) throw Error{MPI_ERR_TYPE, "a datatype is not valid"};
  if (data.count < 0) throw Error{MPI_ERR_COUNT, "a count is negative"};
}

void check_fit(const Typed& from, const Typed& to) {
  check_valid(from);
  check_valid(to);
  if (from.bytes() <= to.bytes()) return;
  throw Error{MPI_ERR_TRUNCATE,
              std::to_string(from.bytes()) + " bytes do not fit in " + std::to_string(to.bytes())};
}

Buffer packed(const Typed& data) {
  Buffer bytes = make_buffer(data.bytes());
  data.pack(bytes.get());
  return bytes;
}

// The library's arithmetic takes arrays of the predefined type, which may have padding.
void combine(const std::byte* operand, std::byte* value, size_t bytes, const Datatype& basic,
             MPI_Op op) {
  const MPI_Count count = static_cast<MPI_Count>(bytes) / basic.size;
  const Buffer in = make_buffer(count * basic.extent);
  const Buffer in_out = make_buffer(count * basic.extent);
  Typed(in.get(), count, basic).unpack(operand, bytes);
  Typed(in_out.get(), count, basic).unpack(value, bytes);
  for (MPI_Count done = 0; done < count; done += INT_MAX) {
    const int run = static_cast<int>(std::min<MPI_Count>(INT_MAX, count - done));
    const MPI_Count offset = done * basic.extent;
    check_mpi(PMPI_Reduce_local(in.get() + offset, in_out.get() + offset, run, basic.handle, op));
  }
  Typed(in_out.get(), count, basic).pack(value);
}

}  // namespace

Typed Window::locate(Target target) const {
  const Part& home = part(target.rank);
  Typed data(offset_by(home.base, target.displacement * home.unit), target.count, target.type);
  check_valid(data);
  const auto begin = reinterpret_cast<uintptr_t>(home.base);
  if (data.bytes() == 0 || (data.begin() >= begin && data.end() <= begin + home.bytes)) return data;
  throw Error{MPI_ERR_RMA_RANGE, "the access leaves rank " + std::to_string(target.rank) +
                                     "'s part of the window, which has " +
                                     std::to_string(home.bytes) + " bytes"};
}

void Window::put(const Typed& origin, Target target) const {
  if (target.rank == MPI_PROC_NULL) return;
  const Typed data = locate(target);
  check_fit(origin, data);
  if (!origin.type.dense || !data.type.dense) return origin.copy_to(data);
  check(uma_put(data.base, origin.base, origin.bytes()));
}

void Window::get(const Typed& origin, Target target) const {
  if (target.rank == MPI_PROC_NULL) return;
  const Typed data = locate(target);
  check_fit(data, origin);
  data.copy_to(origin);
}

void Window::accumulate(const Typed& origin, const Typed* result, Target target, MPI_Op op) const {
  if (target.rank == MPI_PROC_NULL) return;
  const Typed data = locate(target);
  if (op == MPI_OP_NULL) throw Error{MPI_ERR_OP, "the operation is MPI_OP_NULL"};
  if (op != MPI_NO_OP) check_fit(origin, data);
  if (result != nullptr) check_fit(data, *result);
  if (data.bytes() == 0) return;
  const Buffer operand = op != MPI_NO_OP ? packed(origin) : nullptr;
  exclusively(target.rank, [&] {
    const Buffer value = op != MPI_REPLACE || result != nullptr ? packed(data) : nullptr;
    if (result != nullptr) result->unpack(value.get(), data.bytes());
    if (op == MPI_NO_OP) return;
    if (op != MPI_REPLACE)
      combine(operand.get(), value.get(), origin.bytes(), data.type.basic(), op);
    data.unpack(op == MPI_REPLACE ? operand.get() : value.get(), origin.bytes());
  });
}

void Window::compare_and_swap(const void* desired, const void* expected, void* result,
                              Target target) const {
  if (target.rank == MPI_PROC_NULL) return;
  const Typed data = locate(target);
  const Buffer operand = packed({desired, 1, data.type});
  const Buffer wanted = packed({expected, 1, data.type});
  exclusively(target.rank, [&] {
    const Buffer value = packed(data);
    Typed(result, 1, data.type).unpack(value.get(), data.bytes());
    if (std::memcmp(value.get(), wanted.get(), data.bytes()) == 0) {
      data.unpack(operand.get(), data.bytes());
    }
  });
}

}  // namespace uma::mpi
