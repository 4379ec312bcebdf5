// What libnvshmem shares with its PE's kernels. The library and kernels answer queries from it
// alike.
#pragma once

#include <cuda_runtime.h>
#include <uma_nvshmem/constants.h>

namespace uma_nvshmem {

constexpr int kMaxTeams = 256;

// A team's PEs are evenly spaced in the world.
struct Team {
  int start;
  int stride;
  int size;  // 0 if there is no such team
  int own;
  char* multicast;  // stands for the start of every member's heap; may be null

  __host__ __device__ int at(int index) const { return start + index * stride; }
  // -1 if it is no member.
  __host__ __device__ int index_of(int pe) const {
    const int index = (pe - start) / stride;
    return index >= 0 && index < size && at(index) == pe ? index : -1;
  }
};

// Every heap starts with one of these for each team.
struct alignas(64) Barrier {
  uint64_t arrivals;  // every member adds 1 at each barrier
  uint64_t expected;  // what that came to at this PE's last one
};

// A kernel's request that the job end. The thread that claims it fills it in.
struct Complaint {
  enum Kind : uint32_t {
    kNone,
    kExit,
    kNoPe,
    kNotSymmetric,
    kMisaligned,
    kNoTeam,
    kComparison,
    kSignalOp,
    kOverlap
  };

  uint32_t is_claimed;
  uint32_t kind;  // written last
  const char* routine;
  int64_t value;
  unsigned block[3];
  unsigned thread[3];
};

// Programs are built with this layout, so a change to it needs a new name for the variable.
struct State {
  int own;
  int size;  // 0 outside nvshmem_init and nvshmem_finalize
  char* heap;
  size_t heap_bytes;   // 0 until the heap is open
  char* const* heaps;  // by PE
  const Team* teams;   // by handle
  Complaint complaint;

  // Null if there is none.
  __host__ __device__ const Team* find(nvshmem_team_t team) const {
    return team >= 0 && team < kMaxTeams && teams[team].size != 0 ? &teams[team] : nullptr;
  }
  __host__ __device__ size_t offset_of(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(heap);
  }
  __host__ __device__ int translate(nvshmem_team_t from, int pe, nvshmem_team_t to) const {
    const Team* source = find(from);
    const Team* target = find(to);
    if (source == nullptr || target == nullptr || pe < 0 || pe >= source->size) return -1;
    return target->index_of(source->at(pe));
  }
  __host__ __device__ void* pointer(const void* address, int pe) const {
    const size_t offset = offset_of(address);
    return pe >= 0 && pe < size && offset < heap_bytes ? heaps[pe] + offset : nullptr;
  }
  __host__ __device__ void* multicast_pointer(nvshmem_team_t handle, const void* address) const {
    const Team* team = find(handle);
    const size_t offset = offset_of(address);
    if (team == nullptr || team->multicast == nullptr || offset >= heap_bytes) return nullptr;
    return team->multicast + offset;
  }
};

}  // namespace uma_nvshmem
