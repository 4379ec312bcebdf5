// The frame of every MPI call that the layer takes over, and how such a call fails.
#pragma once

#include <mpi.h>
#include <uma/access.h>
#include <uma/interop.h>
#include <uma/memory.h>

#include <algorithm>
#include <atomic>
#include <new>
#include <span>
#include <string>

#include "compat/mpi/layer/cuda_support.h"

namespace uma::mpi {

// Thrown inside the layer only. It ends at the error handler of the call's communicator or window.
struct Error {
  int code;
  std::string sentence;
};

// Each throws unless its argument is a success.
void check(uma_status status);
void check_mpi(int code);

// From MPI_Init until MPI_Finalize has run the program's own clean-up.
inline constinit std::atomic<bool> layer_is_active{false};

class Call {
 public:
  explicit Call(const char* name) : name_(name) { ++depth_; }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { --depth_; }

  // Whether this thread is in a call, and so has the right to use MPI.
  static bool is_open() { return depth_ != 0; }
  int raise(const Error& error) const;

  // Whose error handler answers for the call; the window, if there is one.
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Win win = MPI_WIN_NULL;

 private:
  static inline constinit thread_local int depth_ = 0;
  const char* name_;
  ActingAs acting_{cuda_context_device()};
};

// Finishes the staged requests that the program freed while they were active.
void settle_freed_requests();

template <size_t kSize>
struct Name {
  constexpr Name(const char (&name)[kSize]) { std::copy_n(name, kSize, text); }
  char text[kSize]{};
};

// A Handler is called with the Call, the library's function, and the program's arguments.
template <Name kName, auto kLibrary, class Handler, class... Arguments>
int enter(Arguments... arguments) {
  if (!layer_is_active.load(std::memory_order_acquire)) return kLibrary(arguments...);
  Call call(kName.text);
  try {
    const int code = Handler{}(call, kLibrary, arguments...);
    settle_freed_requests();
    return code;
  } catch (const Error& error) {
    return call.raise(error);
  } catch (const std::bad_alloc&) {
    return call.raise({MPI_ERR_NO_MEM, "this process is out of memory"});
  }
}

struct Entry {
  const char* name;
  void* function;
};

// Takes the argument types from the library's own declaration.
template <Name kName, auto kLibrary, class Handler, class... Arguments>
Entry make_entry(int (* /*library*/)(Arguments...)) {
  return {kName.text, reinterpret_cast<void*>(&enter<kName, kLibrary, Handler, Arguments...>)};
}

#define UMA_MPI_ENTRY(name, ...) make_entry<"MPI_" #name, PMPI_##name, __VA_ARGS__>(PMPI_##name)

// With the large-count form, where the library has it.
#if MPI_VERSION >= 4
#define UMA_MPI_COUNTED(name, ...) \
  UMA_MPI_ENTRY(name, __VA_ARGS__), UMA_MPI_ENTRY(name##_c, __VA_ARGS__)
#else
#define UMA_MPI_COUNTED(name, ...) UMA_MPI_ENTRY(name, __VA_ARGS__)
#endif

// front/entries.cc exports every name that these list.
std::span<const Entry> life_cycle_entries();
std::span<const Entry> communicator_entries();
std::span<const Entry> collective_entries();
std::span<const Entry> library_collective_entries();
std::span<const Entry> message_entries();
std::span<const Entry> request_entries();
std::span<const Entry> window_entries();
std::span<const Entry> cuda_support_entries();

}  // namespace uma::mpi
