// Moves typed data, in any memory, to and from plain bytes.
//
// The packed form is the elements' bytes in order, as MPI_Pack gives between like machines.
#pragma once

#include <memory>

#include "compat/mpi/layer/call.h"

namespace uma::mpi {

using Buffer = std::unique_ptr<std::byte[]>;

inline Buffer make_buffer(size_t bytes) { return Buffer(new std::byte[bytes]); }

// MPI_BOTTOM is null, and a displacement may be any address, so this is no pointer arithmetic.
inline void* offset_by(const void* base, MPI_Count bytes) {
  return reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(base) + static_cast<uintptr_t>(bytes));
}

struct Datatype {
  Datatype() = default;
  // A handle that the library would refuse gives one that is not valid.
  Datatype(MPI_Datatype type);

  // The predefined type of its first element.
  Datatype basic() const;
  // Makes `handle` one that stays valid if the program frees its own.
  void hold();

  MPI_Datatype handle = MPI_DATATYPE_NULL;
  bool valid = false;
  bool dense = false;  // an array of it is its own packed form
  MPI_Count size = 0;
  MPI_Count extent = 0;
  MPI_Count true_begin = 0;
  MPI_Count true_extent = 0;
  std::shared_ptr<MPI_Datatype> held;
};

// A buffer, a count and a datatype.
struct Typed {
  Typed(const void* buffer, MPI_Count elements, Datatype datatype)
      : base(const_cast<void*>(buffer)), count(elements), type(std::move(datatype)) {}

  bool valid() const { return type.valid && count >= 0; }
  size_t bytes() const { return static_cast<size_t>(count * type.size); }
  // The addresses that bound its data, which it must have.
  uintptr_t begin() const;
  uintptr_t end() const;
  bool is_in_fabric() const;

  void pack(std::byte* packed) const;
  // Fills it with as many bytes as there are, which may end within an element.
  void unpack(const std::byte* packed, size_t packed_bytes) const;
  // Writes its bytes into `to`, which has room for them.
  void copy_to(const Typed& to) const;

  void* base;
  MPI_Count count;
  Datatype type;
};

// An array of counts or displacements, of either width.
class Numbers {
 public:
  template <class Number>
  Numbers(const Number* numbers) : numbers_(numbers), is_wide_(sizeof(Number) == sizeof(int64_t)) {}

  explicit operator bool() const { return numbers_ != nullptr; }
  MPI_Count operator[](int index) const {
    return is_wide_ ? static_cast<const int64_t*>(numbers_)[index]
                    : static_cast<const int*>(numbers_)[index];
  }

 private:
  const void* numbers_;
  bool is_wide_;
};

}  // namespace uma::mpi
