// Barriers, and the collectives that only move data.
#include <uma/access.h>

#include <algorithm>
#include <memory>
#include <numeric>

#include "compat/shmem/src/operations.h"
#include "compat/shmem/src/runtime.h"

namespace uma::shmem {
namespace {

// Each of these runs `body(call, group, arguments...)`.
template <class Body, class... Arguments>
int run(const Call& call, shmem_team_t team, Body body, Arguments... arguments) {
  if (team == SHMEM_TEAM_INVALID) return -1;
  body(call, runtime(call).teams.at(call, team), arguments...);
  return 0;
}

template <class Body, class... Arguments>
void run(const Call& call, const ActiveSet& pes, Body body, Arguments... arguments) {
  body(call, runtime(call).active_sets.lease(call, pes).group(), arguments...);
}

void meet(const Call& call, const Group& group) { call.check(uma_barrier(group.fabric)); }

// A barrier of the fabric completes posted writes, which is more than a sync promises. Its other
// collectives do not.
void meet_only(const Call& call, const Group& group) {
  if (runtime(call).puts == nullptr) return meet(call, group);
  uint32_t nothing = 0;
  call.check(uma_allreduce(group.fabric, &nothing, &nothing, 1, UMA_U32, UMA_OR));
  call.check(uma_fence_acquire());
}

// On an active set, the root's `dest` is left alone.
void spread(const Call& call, const Group& group, void* dest, const void* source, size_t count,
            int root, bool to_root) {
  const Runtime& job = runtime(call);
  const size_t bytes = call.bytes_in(count);
  if (group.own == root && !to_root) dest = const_cast<void*>(source);
  call.check(
      uma_broadcast(group.fabric, job.local(dest, bytes), job.local(source, bytes), bytes, root));
}

void gather_equal(const Call& call, const Group& group, void* dest, const void* source,
                  size_t count) {
  const Runtime& job = runtime(call);
  const size_t bytes = call.bytes_in(count);
  call.check(uma_allgather(group.fabric, job.local(dest, call.times(bytes, group.members.size)),
                           job.local(source, bytes), bytes));
}

void gather(const Call& call, const Group& group, void* dest, const void* source, size_t count) {
  const int size = group.members.size;
  std::vector<size_t> counts(size);
  call.check(uma_allgather(group.fabric, counts.data(), &count, sizeof count));
  if (std::ranges::count(counts, count) == size) {
    return gather_equal(call, group, dest, source, count);
  }
  // All PEs are in the call, so their buffers may be written. Each starts with another peer.
  void* place = call.at(dest, 1, std::reduce(counts.begin(), counts.begin() + group.own));
  for (int step = 1; step <= size; ++step) {
    put(call, place, source, count, group.members.at((group.own + step) % size));
  }
  meet(call, group);
}

void transpose(const Call& call, const Group& group, void* dest, const void* source,
               ptrdiff_t dest_stride, ptrdiff_t source_stride, size_t count) {
  const Runtime& job = runtime(call);
  const size_t each = call.bytes_in(count);
  const size_t bytes = call.times(each, group.members.size);
  if (count == 0 || (dest_stride == 1 && source_stride == 1)) {
    return call.check(
        uma_alltoall(group.fabric, job.local(dest, bytes), job.local(source, bytes), each));
  }
  if (dest == nullptr || source == nullptr) call.fail("dest or source is null");
  const std::unique_ptr<std::byte[]> packed(new (std::nothrow) std::byte[bytes]);
  if (!packed) call.fail("there is no memory to pack %zu bytes in", bytes);
  const size_t width = call.element.bytes;
  for (size_t i = 0; i < bytes / width; ++i) {
    std::memcpy(&packed[i * width], call.at(source, source_stride, i), width);
  }
  call.check(uma_alltoall(group.fabric, packed.get(), packed.get(), each));
  for (size_t i = 0; i < bytes / width; ++i) {
    std::memcpy(call.at(dest, dest_stride, i), &packed[i * width], width);
  }
}

}  // namespace

void barrier(const Call& call) {
  finish_nonblocking(call);
  call.check(uma_barrier(runtime(call).world));
}

int barrier(const Call& call, shmem_team_t team) {
  finish_nonblocking(call);
  return run(call, team, meet);
}

void barrier(const Call& call, int start, int log_stride, int size, long* sync) {
  finish_nonblocking(call);
  run(call, {start, log_stride, size, sync}, meet);
}

void synchronize(const Call& call) { meet_only(call, {.fabric = runtime(call).world}); }

int synchronize(const Call& call, shmem_team_t team) { return run(call, team, meet_only); }

void synchronize(const Call& call, int start, int log_stride, int size, long* sync) {
  run(call, {start, log_stride, size, sync}, meet_only);
}

int broadcast(const Call& call, shmem_team_t team, void* dest, const void* source, size_t count,
              int root) {
  return run(call, team, spread, dest, source, count, root, true);
}

void broadcast(const Call& call, void* dest, const void* source, size_t count, int root, int start,
               int log_stride, int size, long* sync) {
  run(call, {start, log_stride, size, sync}, spread, dest, source, count, root, false);
}

int collect(const Call& call, shmem_team_t team, void* dest, const void* source, size_t count) {
  return run(call, team, gather, dest, source, count);
}

void collect(const Call& call, void* dest, const void* source, size_t count, int start,
             int log_stride, int size, long* sync) {
  run(call, {start, log_stride, size, sync}, gather, dest, source, count);
}

int fcollect(const Call& call, shmem_team_t team, void* dest, const void* source, size_t count) {
  return run(call, team, gather_equal, dest, source, count);
}

void fcollect(const Call& call, void* dest, const void* source, size_t count, int start,
              int log_stride, int size, long* sync) {
  run(call, {start, log_stride, size, sync}, gather_equal, dest, source, count);
}

int alltoall(const Call& call, shmem_team_t team, void* dest, const void* source, size_t count) {
  return alltoalls(call, team, dest, source, 1, 1, count);
}

void alltoall(const Call& call, void* dest, const void* source, size_t count, int start,
              int log_stride, int size, long* sync) {
  alltoalls(call, dest, source, 1, 1, count, start, log_stride, size, sync);
}

int alltoalls(const Call& call, shmem_team_t team, void* dest, const void* source,
              ptrdiff_t dest_stride, ptrdiff_t source_stride, size_t count) {
  return run(call, team, transpose, dest, source, dest_stride, source_stride, count);
}

void alltoalls(const Call& call, void* dest, const void* source, ptrdiff_t dest_stride,
               ptrdiff_t source_stride, size_t count, int start, int log_stride, int size,
               long* sync) {
  run(call, {start, log_stride, size, sync}, transpose, dest, source, dest_stride, source_stride,
      count);
}

}  // namespace uma::shmem
