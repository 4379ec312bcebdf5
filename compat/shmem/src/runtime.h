// All that a PE has between shmem_init and shmem_finalize, and how it finds symmetric objects.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "compat/shmem/src/active_sets.h"
#include "compat/shmem/src/ending.h"
#include "compat/shmem/src/heap.h"
#include "compat/shmem/src/unfinished.h"

namespace uma::shmem {

// For start-up, which can report an error: throws a Failure.
void require(uma_status status, const std::string& context = "");

class Runtime {
 public:
  // Collective, within uma_init and uma_finalize. Throws a Failure.
  Runtime(uma_team all, int level);

  // Null outside shmem_init and shmem_finalize, and in a forked child.
  static Runtime* current() { return current_.load(std::memory_order_acquire); }
  static void set_current(Runtime* job) { current_.store(job, std::memory_order_release); }

  // The world's number for a PE of the call's context.
  int target(const Call& call, int pe) const {
    const Members members = call.context == SHMEM_CTX_DEFAULT
                                ? Members{0, 1, size}
                                : created_context(call, call.context).members;
    if (members.has_index(pe)) return members.at(pe);
    call.fail("there is no PE %d; the team has PEs 0 to %d", pe, members.size - 1);
  }

  // The fabric's pointer to these bytes on a PE of the world; null unless they are symmetric.
  std::byte* find(const void* address, size_t bytes, int pe) const {
    std::byte* place = heap.find(address, bytes, pe);
    return place != nullptr ? place : variables.find(address, bytes, pe);
  }
  std::byte* writable(const Call& call, const void* address, size_t bytes, int pe) const {
    if (std::byte* place = find(address, bytes, pe)) return place;
    if (is_own_private(address, pe)) return static_cast<std::byte*>(const_cast<void*>(address));
    refuse(call, address, bytes);
  }
  // Constants are the same on every PE, so this PE's own stand for them all.
  const std::byte* readable(const Call& call, const void* address, size_t bytes, int pe) const {
    if (const std::byte* place = find(address, bytes, pe)) return place;
    if (variables.is_constant(address, bytes) || is_own_private(address, pe))
      return static_cast<const std::byte*>(address);
    refuse(call, address, bytes);
  }
  // For a buffer that may be anywhere. By this name for a variable, libuma knows that it is HBM,
  // and has the node read or write it in place.
  template <class T>
  T* local(T* address, size_t bytes) const {
    std::byte* place = variables.find(address, bytes, own);
    return place != nullptr ? reinterpret_cast<T*>(place) : address;
  }

  const uma_team world;
  const int own;
  const int size;
  const int thread_level;
  Variables variables;
  Heap heap;
  Teams teams;
  ActiveSets active_sets;
  Ending ending;
  // Both are null unless is_watched(). A fence orders puts, and leaves gets alone.
  const std::unique_ptr<Unfinished> puts;
  const std::unique_ptr<Unfinished> gets;

 private:
  // NVSHMEM lets a PE name any of its own memory.
  bool is_own_private(const void* address, int pe) const {
    return kDialect.is_for_kernels && pe == own && address != nullptr &&
           !heap.range().holds(address, 1);
  }
  [[noreturn]] void refuse(const Call& call, const void* address, size_t bytes) const;

  static inline constinit std::atomic<Runtime*> current_{nullptr};
};

[[noreturn]] void fail_without_runtime(const Call& call);

inline Runtime& runtime(const Call& call) {
  if (Runtime* job = Runtime::current()) return *job;
  fail_without_runtime(call);
}

}  // namespace uma::shmem
