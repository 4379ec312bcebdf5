// Buffers in every kind of memory, and the comparison of a call with the MPI library's own result.
#pragma once

#include <gtest/gtest.h>
#include <mpi.h>
#include <uma/access.h>
#include <uma/memory.h>

#include <functional>
#include <random>
#include <vector>

namespace uma::test {

using Ints = std::vector<int>;

int rank_in(MPI_Comm comm = MPI_COMM_WORLD);
int size_of(MPI_Comm comm = MPI_COMM_WORLD);
int class_of(int code);
// `count` numbers, from `first` up.
Ints counting(int first, size_t count);

enum class Space { kHeap, kOwn, kFar, kFarPosted, kFarCached, kManaged, kCount };

// A copy of some numbers in that kind of memory.
class Memory {
 public:
  Memory(Space space, Ints values);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  int* get() const { return pointer_; }
  void write(const Ints& values) const;
  Ints read() const;

 private:
  Ints heap_;
  int* pointer_;
};

// A datatype for ints, `each` of them in an element. All have the same signature.
class Shape {
 public:
  enum Kind { kPlain, kContiguous, kGapped, kSwapped, kCount };

  explicit Shape(int kind);
  Shape(const Shape&) = delete;
  Shape& operator=(const Shape&) = delete;
  ~Shape();

  MPI_Datatype type = MPI_INT;
  int each = 1;
};

// Choices that are the same at every rank, and others that are not. UMA_SEED varies both.
class Dice {
 public:
  Dice();
  int common(int limit) { return static_cast<int>(common_() % limit); }
  int own(int limit) { return static_cast<int>(own_() % limit); }
  Space space() { return static_cast<Space>(own(static_cast<int>(Space::kCount))); }
  Ints ints(size_t count);

 private:
  std::mt19937 common_;
  std::mt19937 own_;
};

// Runs `call` in the library alone, on the heap, and then through the layer, on any memory. Both
// get the same buffers, and must leave the same in the first `compared` numbers of `in`.
using Collective = std::function<int(bool through_layer, int* out, int* in)>;
void expect_same(Dice& dice, const Ints& out, const Ints& in, const Collective& call,
                 size_t compared = SIZE_MAX);

#define BOTH_WAYS(name, ...)                                        \
  [&](bool through_layer, [[maybe_unused]] int* out, int* in) {     \
    return (through_layer ? MPI_##name : PMPI_##name)(__VA_ARGS__); \
  }

// This rank's neighbours in a ring.
inline int next() { return (rank_in() + 1) % size_of(); }
inline int previous() { return (rank_in() + size_of() - 1) % size_of(); }

}  // namespace uma::test
