// A shared window in fabric memory: its parts, its epochs, and one-sided access to it.
//
// The library knows it only as an empty window of one rank, which gives it a handle, a name,
// attributes and an error handler.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "compat/mpi/layer/communicator.h"
#include "compat/mpi/layer/datatype.h"

namespace uma::mpi {

inline constexpr const char* kModeChoices = "direct, posted, cached or managed";
std::optional<unsigned> mode_named(std::string_view name);
const char* name_of_mode(unsigned mode);

// The standard's order of arguments for the other side of a one-sided call.
struct Target {
  int rank;
  MPI_Aint displacement;
  MPI_Count count;
  MPI_Datatype type;
};

class Window {
 public:
  struct Part {
    MPI_Aint bytes;
    MPI_Aint unit;
    int mode;  // -1 if the info names none that exists
    int is_padded;
    int device;
    void* base;
  };

  // Collective, as is free(). What one rank gets wrong fails at all of them.
  Window(MPI_Comm parent, Part own);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  void free();

  const Communicator& comm() const { return comm_; }
  // Throws if there is no such rank.
  const Part& part(int rank) const;
  // What MPI_Win_get_attr gives for a predefined key; nothing if the library's answer stands.
  std::optional<void*> attribute(int key);

  // window_epochs.cc. Opening an epoch acquires, and closing one releases.
  void fence() { comm_.barrier(); }
  void post(MPI_Group origins, int assertions);
  void start(MPI_Group targets, int assertions);
  void complete();
  bool finish_exposure(bool wait);
  void lock(int type, int rank, int assertions);
  void unlock(int rank);
  void lock_all(int assertions);
  void unlock_all() { unlock_first(comm_.size); }
  // A release and an acquire.
  static void synchronize();

  // window_access.cc
  void put(const Typed& origin, Target target) const;
  void get(const Typed& origin, Target target) const;
  // `result` may be null.
  void accumulate(const Typed& origin, const Typed* result, Target target, MPI_Op op) const;
  void compare_and_swap(const void* desired, const void* expected, void* result,
                        Target target) const;

 private:
  // Each rank's, in direct memory whatever the window's mode.
  struct Locks {
    uint64_t epoch;   // kExclusive, or how many share it
    uint64_t update;  // makes accumulations atomic
  };
  enum class Hold : uint8_t { kNone, kUnchecked, kShared, kExclusive };

  void check_parts() const;
  void allocate();
  void* allocate_at_first_rank(size_t bytes, unsigned flags) const;
  std::vector<int> ranks_in(MPI_Group group) const;
  Typed locate(Target target) const;
  void take_lock(uint64_t* word, bool exclusive) const;
  void unlock_first(int ranks);
  void check_ranks() const;
  // Runs `update` while no other accumulation on that rank's part does.
  void exclusively(int rank, const std::function<void()>& update) const;

  Communicator comm_;  // a private copy
  std::vector<Part> parts_;
  int own_unit_ = 0;
  Locks* locks_ = nullptr;
  std::vector<Hold> holds_;
  std::optional<std::vector<int>> targets_;           // from start() to complete()
  std::optional<std::vector<MPI_Request>> exposure_;  // from post() until the origins are done
};

}  // namespace uma::mpi
