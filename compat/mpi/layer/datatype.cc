#include "compat/mpi/layer/datatype.h"

#include <uma/recovery.h>

#include <climits>
#include <cstring>
#include <vector>

#include "compat/mpi/layer/life_cycle.h"

namespace uma::mpi {
namespace {

// How a datatype was made. MPI 4 refuses the older calls for types that were made with large
// counts.
struct Recipe {
#if MPI_VERSION >= 4
  explicit Recipe(MPI_Datatype type) : type_(type) {
    check_mpi(
        PMPI_Type_get_envelope_c(type, &integers_, &addresses_, &counts_, &types_, &combiner));
  }
#else
  explicit Recipe(MPI_Datatype type) : type_(type) {
    check_mpi(PMPI_Type_get_envelope(type, &integers_, &addresses_, &types_, &combiner));
  }
#endif

  bool is_predefined() const { return types_ == 0; }

  // What `ask` says of the first type that it was made from.
  template <class Ask>
  auto of_first_part(Ask ask) const {
    std::vector<int> integers(integers_ + 1);
    std::vector<MPI_Aint> addresses(addresses_ + 1);
    std::vector<MPI_Datatype> parts(types_);
#if MPI_VERSION >= 4
    std::vector<MPI_Count> counts(counts_ + 1);
    check_mpi(PMPI_Type_get_contents_c(type_, integers_, addresses_, counts_, types_,
                                       integers.data(), addresses.data(), counts.data(),
                                       parts.data()));
#else
    check_mpi(PMPI_Type_get_contents(type_, integers_, addresses_, types_, integers.data(),
                                     addresses.data(), parts.data()));
#endif
    auto answer = ask(Datatype(parts[0]));
    for (MPI_Datatype& part : parts) {
      if (!Recipe(part).is_predefined()) PMPI_Type_free(&part);
    }
    return answer;
  }

  int combiner = MPI_COMBINER_NAMED;

 private:
  MPI_Datatype type_;
#if MPI_VERSION >= 4
  MPI_Count integers_ = 0, addresses_ = 0, counts_ = 0, types_ = 0;
#else
  int integers_ = 0, addresses_ = 0, types_ = 0;
#endif
};

// Having no gaps is not enough: a type may list its bytes out of order.
bool is_dense(const Datatype& type) {
  if (type.size != type.extent || type.true_begin != 0) return false;
  const Recipe recipe(type.handle);
  if (recipe.is_predefined()) return true;
  return (recipe.combiner == MPI_COMBINER_CONTIGUOUS || recipe.combiner == MPI_COMBINER_DUP) &&
         recipe.of_first_part([](const Datatype& part) { return part.dense; });
}

// Takes over a new datatype, and frees it with the last copy of the pointer.
std::shared_ptr<MPI_Datatype> commit(MPI_Datatype type) {
  std::shared_ptr<MPI_Datatype> held(new MPI_Datatype(type), [](MPI_Datatype* own) {
    PMPI_Type_free(own);
    delete own;
  });
  check_mpi(PMPI_Type_commit(held.get()));
  return held;
}

// The same data, counted from its first byte: MPICH 4.0 will not pack at MPI_BOTTOM.
Typed anchored(const Typed& data) {
  const MPI_Aint back = -data.type.true_begin;
  MPI_Datatype moved = MPI_DATATYPE_NULL;
  check_mpi(PMPI_Type_create_hindexed_block(1, 1, &back, data.type.handle, &moved));
  Typed same(offset_by(data.base, -back), data.count, data.type);
  same.type.held = commit(moved);
  same.type.handle = *same.type.held;
  same.type.true_begin = 0;
  return same;
}

// MPI_Pack and MPI_Unpack count in int, so `convert` is given a run of elements at a time. They run
// in user space, where libuma serves their accesses to remote memory.
template <class Convert>
void convert_in_runs(const Typed& data, MPI_Count elements, Convert convert) {
  const Datatype& type = data.type;
  if (type.size > INT_MAX) {
    throw Error{MPI_ERR_TYPE, "one element of a datatype that needs packing has 2 GiB or more"};
  }
  // Like a copy, they must meet what the home has. Through a stale cache, a load would see old
  // data, and a store of the value that is cached would never be written back.
  if (data.is_in_fabric()) check(uma_fence_acquire());
  int code = MPI_SUCCESS;
  auto body = [&] {
    const MPI_Count most = INT_MAX / type.size;
    for (MPI_Count done = 0; done < elements && code == MPI_SUCCESS; done += most) {
      const int run = static_cast<int>(std::min(most, elements - done));
      code = convert(offset_by(data.base, done * type.extent), run, done * type.size,
                     static_cast<int>(run * type.size));
    }
  };
  check(uma_try([](void* run) { (*static_cast<decltype(body)*>(run))(); }, &body));
  check_mpi(code);
}

}  // namespace

Datatype::Datatype(MPI_Datatype type) : handle(type) {
  MPI_Count begin = 0;
  valid = type != MPI_DATATYPE_NULL && type != MPI_Datatype{} &&
          PMPI_Type_size_x(type, &size) == MPI_SUCCESS &&
          PMPI_Type_get_extent_x(type, &begin, &extent) == MPI_SUCCESS &&
          PMPI_Type_get_true_extent_x(type, &true_begin, &true_extent) == MPI_SUCCESS;
  dense = valid && is_dense(*this);
}

Datatype Datatype::basic() const {
  const Recipe recipe(handle);
  if (recipe.is_predefined()) return *this;
  return recipe.of_first_part([](const Datatype& part) { return part.basic(); });
}

// MPI_Type_dup would run the program's attribute callbacks.
void Datatype::hold() {
  if (dense) return;
  check_mpi(PMPI_Type_contiguous(1, handle, &handle));
  held = commit(handle);
  handle = *held;
}

uintptr_t Typed::begin() const {
  const MPI_Count backward = std::min<MPI_Count>(0, (count - 1) * type.extent);
  return reinterpret_cast<uintptr_t>(offset_by(base, type.true_begin + backward));
}

uintptr_t Typed::end() const {
  return begin() + static_cast<uintptr_t>((count - 1) * std::abs(type.extent) + type.true_extent);
}

bool Typed::is_in_fabric() const {
  return valid() && bytes() != 0 &&
         (uma_is_fabric(reinterpret_cast<void*>(begin())) != 0 ||
          uma_is_fabric(reinterpret_cast<void*>(end() - 1)) != 0);
}

void Typed::pack(std::byte* packed) const {
  if (bytes() == 0) return;
  if (type.dense) return check(uma_copy(packed, base, bytes()));
  if (base == MPI_BOTTOM && type.true_begin != 0) return anchored(*this).pack(packed);
  convert_in_runs(*this, count, [&](void* first, int run, MPI_Count offset, int run_bytes) {
    int position = 0;
    return PMPI_Pack(first, run, type.handle, packed + offset, run_bytes, &position, layer().self);
  });
}

void Typed::unpack(const std::byte* packed, size_t packed_bytes) const {
  const auto used = static_cast<MPI_Count>(std::min(packed_bytes, bytes()));
  if (used == 0) return;
  if (type.dense) return check(uma_copy(base, packed, used));
  if (base == MPI_BOTTOM && type.true_begin != 0) return anchored(*this).unpack(packed, used);
  const MPI_Count whole = used / type.size;
  convert_in_runs(*this, whole, [&](void* first, int run, MPI_Count offset, int run_bytes) {
    int position = 0;
    return PMPI_Unpack(packed + offset, run_bytes, &position, first, run, type.handle,
                       layer().self);
  });
  if (const MPI_Count rest = used % type.size; rest != 0) {
    const Typed last(offset_by(base, whole * type.extent), 1, type);
    const Buffer element = make_buffer(last.bytes());
    last.pack(element.get());
    std::memcpy(element.get(), packed + whole * type.size, rest);
    last.unpack(element.get(), last.bytes());
  }
  // Done on return in every mode, as a copy is.
  if (is_in_fabric()) check(uma_fence_release());
}

void Typed::copy_to(const Typed& to) const {
  if (bytes() == 0) return;
  if (type.dense && to.type.dense) return check(uma_copy(to.base, base, bytes()));
  const Buffer packed = make_buffer(bytes());
  pack(packed.get());
  to.unpack(packed.get(), bytes());
}

}  // namespace uma::mpi
