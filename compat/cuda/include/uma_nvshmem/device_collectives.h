// NVSHMEM's collectives in kernels. Those with data move it between two barriers, so they need no
// buffers of their own.
#pragma once

#include <uma_nvshmem/device_access.h>

namespace uma_nvshmem {

// A PE's count can include a fast member's arrival at the next barrier in place of a slow one's at
// this. The fast one has then passed this barrier, and its release carries what it acquired there.
static inline __device__ __attribute__((noinline)) void meet(const char* name,
                                                             nvshmem_team_t handle, Group group,
                                                             bool completes) {
  const Call call = {name, 0, group};
  const Team team = call.team(handle);
  if (state().heap_bytes == 0) complain(name, Complaint::kNotSymmetric, 0);
  Barrier* own = reinterpret_cast<Barrier*>(state().heap) + handle;
  call.sync();
  const int rank = static_cast<int>(call.rank());
  if (completes) mark<kQuiet>();
  if (rank < team.size) asm volatile("fence.acq_rel.sys;" ::: "memory");
  for (int member = rank; member < team.size; member += static_cast<int>(call.threads())) {
    void* count = call.on(team.at(member), &own->arrivals, sizeof own->arrivals);
    asm volatile("red.relaxed.sys.add.u64 [%0], 1;" ::"l"(count) : "memory");
  }
  if (rank == 0) {
    const uint64_t expected = own->expected += team.size;
    while (load_acquire(&own->arrivals, sizeof expected) < expected) {
    }
  }
  call.sync();
}

UMA_NVSHMEM_INLINE int barrier(Call call, nvshmem_team_t handle) {
  meet(call.name, handle, call.group, true);
  return 0;
}

// It makes the PE's own stores visible, and promises nothing of its puts.
UMA_NVSHMEM_INLINE int sync(Call call, nvshmem_team_t handle) {
  meet(call.name, handle, call.group, false);
  return 0;
}

// Sends each member `bytes` from `source + step * member`, to `dest`. Each PE starts with another.
UMA_NVSHMEM_INLINE void send_to_all(Call call, const Team& team, void* dest, const void* source,
                                    size_t step, size_t bytes) {
  for (int turn = 1; turn <= team.size && bytes != 0; ++turn) {
    const int member = (team.own + turn) % team.size;
    const char* from = static_cast<const char*>(source) + step * member;
    char* to = call.on(team.at(member), dest, bytes);
    if (to != from) copy(call, to, from, bytes);
  }
}

UMA_NVSHMEM_INLINE int broadcast(Call call, nvshmem_team_t handle, void* dest, const void* source,
                                 size_t count, int root) {
  const Team team = call.team(handle);
  if (root < 0 || root >= team.size) complain(call.name, Complaint::kNoPe, root);
  barrier(call, handle);
  if (team.own == root) send_to_all(call, team, dest, source, 0, call.bytes_in(count));
  return barrier(call, handle);
}

UMA_NVSHMEM_INLINE int gather(Call call, nvshmem_team_t handle, void* dest, const void* source,
                              size_t count) {
  const Team team = call.team(handle);
  const size_t bytes = call.bytes_in(count);
  barrier(call, handle);
  send_to_all(call, team, static_cast<char*>(dest) + bytes * team.own, source, 0, bytes);
  return barrier(call, handle);
}

UMA_NVSHMEM_INLINE void require_apart(Call call, const void* dest, size_t dest_bytes,
                                      const void* source, size_t source_bytes) {
  const uintptr_t to = reinterpret_cast<uintptr_t>(dest);
  const uintptr_t from = reinterpret_cast<uintptr_t>(source);
  if (to < from + source_bytes && from < to + dest_bytes)
    complain(call.name, Complaint::kOverlap, reinterpret_cast<intptr_t>(dest));
}

UMA_NVSHMEM_INLINE int alltoall(Call call, nvshmem_team_t handle, void* dest, const void* source,
                                size_t count) {
  const Team team = call.team(handle);
  const size_t bytes = call.bytes_in(count);
  require_apart(call, dest, bytes * team.size, source, bytes * team.size);
  barrier(call, handle);
  send_to_all(call, team, static_cast<char*>(dest) + bytes * team.own, source, bytes, bytes);
  return barrier(call, handle);
}

// As in the switch, a NaN wins, and -0 is less than +0.
template <class Real>
UMA_NVSHMEM_INLINE Real combine_reals(int op, Real left, Real right) {
  if (op == UMA_NVSHMEM_PRODUCT) return left * right;
  if (op == UMA_NVSHMEM_SUM || left != left || right != right) return left + right;
  const bool is_less = left == right ? __builtin_signbit(left) : left < right;
  return is_less == (op == UMA_NVSHMEM_MIN) ? left : right;
}

// On integers, doubles and floats. Narrow floats have been widened.
UMA_NVSHMEM_INLINE uint64_t combine(Call call, int op, uint64_t left, uint64_t right) {
  if (call.element == UMA_NVSHMEM_REAL + 8) {
    return __builtin_bit_cast(uint64_t, combine_reals(op, __builtin_bit_cast(double, left),
                                                      __builtin_bit_cast(double, right)));
  }
  if (call.kind() == UMA_NVSHMEM_REAL || call.kind() == UMA_NVSHMEM_BFLOAT) {
    return __builtin_bit_cast(uint32_t, combine_reals(op, __builtin_bit_cast(float, uint32_t(left)),
                                                      __builtin_bit_cast(float, uint32_t(right))));
  }
  switch (op) {
    case UMA_NVSHMEM_SUM:
      return left + right;
    case UMA_NVSHMEM_PRODUCT:
      return left * right;
    case UMA_NVSHMEM_AND:
      return left & right;
    case UMA_NVSHMEM_OR:
      return left | right;
    case UMA_NVSHMEM_XOR:
      return left ^ right;
    default:
      return (order_of(call, left) < order_of(call, right)) == (op == UMA_NVSHMEM_MIN) ? left
                                                                                       : right;
  }
}

// The reduction of one element over the team, in its order. Narrow floats are rounded once.
UMA_NVSHMEM_INLINE uint64_t reduce_element(Call call, int op, const Team& team,
                                           const void* element) {
  const bool is_half = call.element == UMA_NVSHMEM_REAL + 2;
  const bool is_bfloat = call.kind() == UMA_NVSHMEM_BFLOAT;
  uint64_t result = 0;
  for (int member = 0; member < team.size; ++member) {
    uint64_t value = load_weak(call.on(team.at(member), element, call.width()), call.width());
    if (is_half) {
      uint32_t wide;
      asm("cvt.f32.f16 %0, %1;" : "=r"(wide) : "h"(uint16_t(value)));
      value = wide;
    }
    if (is_bfloat) value <<= 16;
    result = member == 0 ? value : combine(call, op, result, value);
  }
  uint16_t narrow = 0;
  if (is_half) asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "r"(uint32_t(result)));
  if (is_bfloat) asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow) : "r"(uint32_t(result)));
  return is_half || is_bfloat ? narrow : result;
}

// One PE reads and writes each element, on every member. So it works in place, and all get the
// same bits.
UMA_NVSHMEM_INLINE int reduce(Call call, int op, nvshmem_team_t handle, void* dest,
                              const void* source, size_t count) {
  const Team team = call.team(handle);
  const unsigned width = call.width();
  if (dest != source) require_apart(call, dest, count * width, source, count * width);
  const size_t each = (count + team.size - 1) / team.size;
  const size_t first = each * team.own;
  barrier(call, handle);
  for (size_t i = first + call.rank(); i < first + each && i < count; i += call.threads()) {
    const uint64_t result =
        reduce_element(call, op, team, static_cast<const char*>(source) + i * width);
    for (int member = 0; member < team.size; ++member) {
      store_weak(call.on(team.at(member), static_cast<char*>(dest) + i * width, width), width,
                 result);
    }
  }
  return barrier(call, handle);
}

UMA_NVSHMEM_INLINE int reduce_scatter(Call call, int op, nvshmem_team_t handle, void* dest,
                                      const void* source, size_t count) {
  const Team team = call.team(handle);
  const unsigned width = call.width();
  const char* block = static_cast<const char*>(source) + count * width * team.own;
  if (dest != block) require_apart(call, dest, count * width, source, count * width * team.size);
  barrier(call, handle);
  for (size_t i = call.rank(); i < count; i += call.threads()) {
    store_weak(static_cast<char*>(dest) + i * width, width,
               reduce_element(call, op, team, block + i * width));
  }
  return barrier(call, handle);
}

}  // namespace uma_nvshmem
