// Stands ordinary memory in for fabric buffers, for the length of an operation of the MPI library.
//
// The library hands buffers to the kernel and to NICs, which cannot take libuma's traps.
#pragma once

#include <tuple>
#include <vector>

#include "compat/mpi/layer/datatype.h"

namespace uma::mpi {

enum Direction { kSent = 1, kReceived = 2, kBoth = kSent | kReceived };

// Arguments of the program's call, which staging may change before the library sees them.
class BufferArgument {
 public:
  BufferArgument(void*& buffer) : buffer_(&buffer) {}
  BufferArgument(const void*& buffer) : buffer_(const_cast<void**>(&buffer)) {}

  void* get() const { return *buffer_; }
  void set(void* buffer) const { *buffer_ = buffer; }
  bool is_in_place() const { return get() == MPI_IN_PLACE; }
  // The one test that ordinary buffers pay for.
  bool may_be_fabric() const { return get() == MPI_BOTTOM || uma_is_fabric(get()) != 0; }

 private:
  void** buffer_;
};

class CountArgument {
 public:
  CountArgument(int& count) : narrow_(&count) {}
  CountArgument(MPI_Count& count) : wide_(&count) {}

  MPI_Count get() const { return narrow_ != nullptr ? *narrow_ : *wide_; }
  void set(size_t count) const;

 private:
  int* narrow_ = nullptr;
  MPI_Count* wide_ = nullptr;
};

class Staging {
 public:
  // A message travels packed, so the status tells how much of it came.
  void add_message(Direction direction, BufferArgument buffer, CountArgument count,
                   MPI_Datatype& type);
  // A collective keeps its types and displacements: these blocks get a stand-in of the same shape.
  void add_blocks(Direction direction, BufferArgument buffer, std::vector<Typed> blocks);

  bool empty() const { return stand_ins_.empty(); }
  bool needs_status() const;
  // For an operation that outlasts its call.
  void hold_datatypes();

  // Before the operation starts, and once it has ended with that code.
  void load() const;
  void store(int code, const MPI_Status* status) const;

  MPI_Comm comm = MPI_COMM_WORLD;

 private:
  struct StandIn {
    Direction direction;
    std::vector<Typed> blocks;
    Buffer memory;
    bool is_packed;
    MPI_Count shift;  // from a block to its stand-in, unless that is packed
  };

  void add(StandIn stand_in);

  std::vector<StandIn> stand_ins_;
  int device_ = -1;  // of the call that named the buffers, whichever thread ends the operation
};

enum class Form { kBlocking, kImmediate, kPersistent };

// Keeps the staging until the request ends; see requests.cc.
void track(MPI_Request request, Staging staging, Form form);

// A handler for a call that the library runs. `kDescribe` takes a Staging and the call's first
// arguments, and adds the buffers.
template <auto kDescribe, Form kForm = Form::kBlocking>
class Staged {
 public:
  int operator()(Call& call, auto library, auto... arguments) const {
    Staging staging;
    try {
      describe(kDescribe, staging, std::tie(arguments...));
    } catch (...) {
      call.comm = staging.comm;
      throw;
    }
    if (staging.empty()) return library(arguments...);
    call.comm = staging.comm;
    if (kForm != Form::kPersistent) staging.load();

    auto& last = std::get<sizeof...(arguments) - 1>(std::tie(arguments...));
    MPI_Status own{};
    MPI_Status* status = nullptr;
    if constexpr (std::is_same_v<decltype(last), MPI_Status*&>) {
      status = last = last != MPI_STATUS_IGNORE ? last : &own;
    }
    const int code = library(arguments...);
    if constexpr (kForm == Form::kBlocking) {
      staging.store(code, status);
    } else if (code == MPI_SUCCESS) {
      track(*last, std::move(staging), kForm);
    }
    return code;
  }

 private:
  template <class... Parameters>
  static void describe(void (*function)(Staging&, Parameters...), Staging& staging, auto all) {
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      function(staging, std::get<kIndex>(all)...);
    }(std::index_sequence_for<Parameters...>{});
  }
};

}  // namespace uma::mpi
