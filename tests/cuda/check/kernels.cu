// Bugs within one kernel, or between two that run at once.
#include <cooperative_groups.h>
#include <cuda.h>
#include <cuda_pipeline.h>

#include <cstdio>

#include "tests/cuda/check/cases.h"

namespace cg = cooperative_groups;

#define PTX(text, ...) asm volatile(text : : __VA_ARGS__ : "memory")

namespace {

// ---- Barriers ----

__global__ void reverse(int* out, bool fixed) {
  __shared__ int tile[64];
  tile[63 - threadIdx.x] = 0;
  __syncthreads();
  tile[threadIdx.x] = 1;  // shared_race: any
  if (fixed) __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];
}
CASE(shared_race) { reverse<<<1, 64>>>(unwritten(64), fixed); }

__device__ __forceinline__ void put_own(int* out, unsigned index) { out[index] = 1; }
__global__ void overlap(int* out, unsigned stride) {
  put_own(out, blockIdx.x * stride + threadIdx.x);  // blocks_overlap: last
}
CASE(blocks_overlap) { overlap<<<2, 32>>>(unwritten(64), fixed ? 32 : 31); }

__global__ void hand_over(int* out, bool fixed) {
  __shared__ int word;
  if (threadIdx.x == 0) word = 0;
  __syncthreads();
  if (threadIdx.x < 32) {
    if (fixed && threadIdx.x == 0) word = 1;
    PTX("bar.arrive 1, 64;");
    if (!fixed && threadIdx.x == 0) word = 2;  // named_barrier: first
  } else {
    PTX("bar.sync 1, 64;");
    out[threadIdx.x] = word;  // named_barrier: last
  }
}
CASE(named_barrier) { hand_over<<<1, 64>>>(unwritten(64), fixed); }

__global__ void __cluster_dims__(2, 1, 1) read_neighbour(int* out, bool fixed) {
  __shared__ int word;
  if (threadIdx.x == 0) word = 1;  // relaxed_cluster_barrier: first
  fixed ? __cluster_barrier_arrive() : __cluster_barrier_arrive_relaxed();
  __cluster_barrier_wait();
  const int* other = cg::cluster_group::map_shared_rank(&word, blockIdx.x % 2 == 0 ? 1 : 0);
  if (threadIdx.x == 32) out[blockIdx.x] = *other;  // relaxed_cluster_barrier: last
  cg::cluster_group::sync();
}
CASE(relaxed_cluster_barrier) { read_neighbour<<<4, 64>>>(unwritten(4), fixed); }

// Threads that have returned are not waited for, and the unaligned form may be at two places.
__global__ void diverge(int* out, bool fixed, unsigned split) {
  if (threadIdx.x >= 80) return;
  if (threadIdx.x < split) {
    if (fixed) PTX("barrier.sync 0; // one");
    if (!fixed) PTX("bar.sync 0; // one");  // divergent_warps: first  divergent_lanes: any
    out[threadIdx.x] = 1;
  } else {
    out[threadIdx.x] = 2;
    if (fixed) PTX("barrier.sync 0; // other");
    if (!fixed) PTX("bar.sync 0; // other");  // divergent_warps: last
  }
  __syncthreads();
}
CASE(divergent_warps) { diverge<<<1, 128>>>(unwritten(128), fixed, 32); }
CASE(divergent_lanes) { diverge<<<1, 32>>>(unwritten(32), fixed, 7); }

__global__ void wait_apart(unsigned other) {
  if (threadIdx.x < 32) PTX("barrier.sync 1, 64;");                // barrier_hang: last
  if (threadIdx.x >= 32) PTX("barrier.sync %0, 64;", "r"(other));  // barrier_hang: first
}
CASE(barrier_hang) { wait_apart<<<1, 64>>>(fixed ? 1 : 2); }

__global__ void rotate(int* data, int* out, bool fixed) {
  const cg::grid_group grid = cg::this_grid();
  for (int round = 0; round < 3; ++round) {
    data[grid.thread_rank()] = round;  // missing_grid_sync: any
    grid.sync();
    out[grid.thread_rank()] = data[(grid.thread_rank() + 64) % grid.size()];
    if (fixed) grid.sync();
  }
}
CASE(missing_grid_sync) {
  int* data = unwritten(256);
  int* out = unwritten(256);
  void* arguments[] = {static_cast<void*>(&data), static_cast<void*>(&out), &fixed};
  for (int launch = 0; launch < 2; ++launch)
    must(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(rotate), 4, 64, arguments));
}

// ---- Flags ----

enum Fence { kNone, kBlock, kGpu, kSystem };

__device__ void fence(Fence scope) {
  if (scope == kBlock) __threadfence_block();
  if (scope == kGpu) __threadfence();
  if (scope == kSystem) __threadfence_system();
}

struct Mail {
  int data[32];
  volatile int flag;
};

__device__ void send(Mail* mail, Fence scope) {
  mail->data[threadIdx.x] = 7;  // missing_release: first  block_scope: first  gpu_scope: first
  fence(scope);
  __syncwarp();
  if (threadIdx.x == 0) mail->flag = 1;
}

__device__ void receive(const Mail* mail, int* out, Fence scope) {
  while (mail->flag == 0) continue;
  fence(scope);
  out[threadIdx.x] = mail->data[threadIdx.x];  // missing_acquire: last  gpu_scope: last
}

__global__ void pass(Mail* mail, int* out, Fence release, Fence acquire) {
  blockIdx.x == 1 ? send(mail, release) : receive(mail, out, acquire);
}
void pass_between_blocks(Fence release, Fence acquire) {
  pass<<<2, 32>>>(zeros<Mail>(1), unwritten(32), release, acquire);
}
CASE(missing_release) { pass_between_blocks(fixed ? kGpu : kNone, kGpu); }
CASE(missing_acquire) { pass_between_blocks(kGpu, fixed ? kGpu : kNone); }
CASE(block_scope) { pass_between_blocks(fixed ? kGpu : kBlock, kGpu); }

__global__ void sender(Mail* mail, Fence scope) { send(mail, scope); }
__global__ void receiver(const Mail* mail, int* out) { receive(mail, out, kSystem); }

// The receiver's loads are requests, whose answers come later.
CASE(gpu_scope) {
  Mail* mail = zeros<Mail>(1);
  must(cudaSetDevice(1));
  must(cudaDeviceEnablePeerAccess(0, 0));
  receiver<<<1, 32>>>(mail, unwritten(32));
  must(cudaSetDevice(0));
  sender<<<1, 32>>>(mail, fixed ? kSystem : kGpu);
  must(cudaSetDevice(1));
  must(cudaDeviceSynchronize());
  must(cudaDeviceDisablePeerAccess(0));
  must(cudaSetDevice(0));
}

__global__ void count(int* counter, bool fixed) {
  if (fixed) atomicAdd(counter, 1);
  if (!fixed) atomicAdd_block(counter, 1);  // atomic_scope: first  atomic_scope: last
}
CASE(atomic_scope) { count<<<4, 64>>>(zeros(1), fixed); }

// The last block to finish adds up the others' parts, and a lock guards a total.
__global__ void add_up(int* words, bool fixed) {
  int* parts = words + 3;
  parts[blockIdx.x] = 1;
  __threadfence();
  if (atomicInc(reinterpret_cast<unsigned*>(words), gridDim.x) == gridDim.x - 1) {
    __threadfence();
    for (unsigned block = 1; block < gridDim.x; ++block) parts[0] += parts[block];
  }
  while (atomicCAS(&words[1], 0, 1) != 0) continue;
  __threadfence();
  words[2] += 1;  // unfenced_unlock: first
  if (fixed) __threadfence();
  atomicExch(&words[1], 0);
}
CASE(unfenced_unlock) { add_up<<<130, 1>>>(zeros(133), fixed); }

// The reader is late, so it sees both senders' additions. Its wait asks for one.
__global__ void wait_for_some(int* words, int least) {
  if (blockIdx.x < 2) {
    words[1 + blockIdx.x] = 1;
    __threadfence();
    atomicAdd(words, 1);
    return;
  }
  for (int nap = 0; nap < 20; ++nap) __nanosleep(1'000'000);
  while (*static_cast<volatile int*>(words) < least) continue;
  __threadfence();
  words[3] = words[1] + words[2];  // short_count: any
}
CASE(short_count) { wait_for_some<<<3, 1>>>(zeros(4), fixed ? 2 : 1); }

// The compiler has every thread load the word, and then select.
__global__ void read_if(int* out, unsigned readers) {
  __shared__ int word;
  if (threadIdx.x == 0) word = out[64];
  __syncwarp();
  out[threadIdx.x] = threadIdx.x < readers ? word : 0;  // selected_read: any
}
CASE(selected_read) { read_if<<<1, 64>>>(zeros(65), fixed ? 32 : 33); }

// ---- Asynchronous copies ----

__global__ void prefetch(const int* in, int* out, bool fixed) {
  __shared__ int stages[2][32];
  for (int* stage : stages) {
    __pipeline_memcpy_async(&stage[threadIdx.x], &in[threadIdx.x], 4);  // early_read: first
    __pipeline_commit();
  }
  __pipeline_wait_prior(1);
  out[threadIdx.x] = stages[fixed ? 0 : 1][threadIdx.x];  // early_read: last
}
CASE(early_read) { prefetch<<<1, 32>>>(zeros(32), unwritten(32), fixed); }

__global__ void bulk_load(const int* in, int* out, bool fixed) {
  __shared__ alignas(16) int tile[64];
  __shared__ __mbarrier_t barrier;
  if (threadIdx.x == 0) __mbarrier_init(&barrier, 1);
  PTX("fence.proxy.async;");
  __syncthreads();
  const unsigned at = __nvvm_get_smem_pointer(&barrier);
  if (threadIdx.x == 0) {
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 256;", "r"(at));
    PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];",
        "r"(__nvvm_get_smem_pointer(tile)), "l"(in), "r"(at));
  }
  while (fixed && !__mbarrier_test_wait_parity(&barrier, false)) continue;
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x];  // unawaited_bulk_copy: last
}
CASE(unawaited_bulk_copy) { bulk_load<<<1, 64>>>(zeros(64), unwritten(64), fixed); }

__global__ void bulk_store(int* out, bool fixed) {
  __shared__ alignas(16) int tile[64];
  tile[threadIdx.x] = 1;  // async_proxy: first
  if (fixed) PTX("fence.proxy.async.shared::cta;");
  __syncthreads();
  if (threadIdx.x != 0) return;
  PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;", "l"(out),
      "r"(__nvvm_get_smem_pointer(tile)));
  PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
  tile[0] = 2;
}
CASE(async_proxy) { bulk_store<<<1, 64>>>(unwritten(64), fixed); }

__global__ void produce(int* out, bool fixed) {
  __shared__ int slot;
  __shared__ __mbarrier_t full;
  __shared__ __mbarrier_t empty;
  if (threadIdx.x == 0) {
    __mbarrier_init(&full, 1);
    __mbarrier_init(&empty, 1);
  }
  __syncthreads();
  for (int round = 0; round < 3 && threadIdx.x % 32 == 0; ++round) {
    if (threadIdx.x == 0) {
      slot = round;  // early_arrival: any
      __mbarrier_arrive(&full);
      while (!__mbarrier_test_wait_parity(&empty, round % 2)) continue;
      continue;
    }
    while (!__mbarrier_test_wait_parity(&full, round % 2)) continue;
    if (!fixed) __mbarrier_arrive(&empty);
    out[round] = slot;
    if (fixed) __mbarrier_arrive(&empty);
  }
}
CASE(early_arrival) { produce<<<1, 64>>>(unwritten(3), fixed); }

// ---- Multicast ----

__global__ void fill(int* own) { own[threadIdx.x] = 1; }  // multimem_race: any
__global__ void add_copies(const int* every, int* out) {
  asm volatile("multimem.ld_reduce.relaxed.sys.global.add.s32 %0, [%1];"
               : "=r"(out[threadIdx.x])
               : "l"(&every[threadIdx.x])
               : "memory");
}

int* map(CUmemGenericAllocationHandle memory, size_t bytes, int device) {
  const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, device},
                               CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr address = 0;
  must(cuMemAddressReserve(&address, bytes, 0, 0, 0));
  must(cuMemMap(address, bytes, 0, memory, 0));
  must(cuMemSetAccess(address, bytes, &access, 1));
  return reinterpret_cast<int*>(address);
}

CASE(multimem_race) {
  constexpr size_t kBytes = 2 << 20;
  const CUmulticastObjectProp properties{2, kBytes, 0, 0};
  CUmemGenericAllocationHandle group = 0;
  must(cudaFree(nullptr));
  must(cuMulticastCreate(&group, &properties));
  for (const int device : {0, 1}) must(cuMulticastAddDevice(group, device));
  for (const int device : {1, 0}) {
    CUmemAllocationProp place{};
    place.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    place.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
    CUmemGenericAllocationHandle memory = 0;
    must(cudaSetDevice(device));
    must(cuMemCreate(&memory, kBytes, &place, 0));
    must(cuMulticastBindMem(group, 0, memory, 0, kBytes, 0));
    int* own = map(memory, kBytes, device);
    must(cudaMemset(own, 0, 128));
    must(cudaDeviceSynchronize());
    fill<<<1, 32>>>(own);
    if (fixed) must(cudaDeviceSynchronize());
  }
  add_copies<<<1, 32>>>(map(group, kBytes, 0), unwritten(32));
  must(cudaDeviceSynchronize());
  must(cudaSetDevice(1));
  must(cudaDeviceSynchronize());
  must(cudaSetDevice(0));
}

// ---- Bounds and lifetimes ----

__global__ void set_bytes(char* bytes) {
  bytes[threadIdx.x] = 1;  // overrun: last  pinned_overrun: last  freed: last
}
CASE(overrun) { set_bytes<<<1, fixed ? 99 : 100>>>(unwritten<char>(99)); }

CASE(pinned_overrun) {
  char* bytes = nullptr;
  must(cudaMallocHost(&bytes, 99));
  set_bytes<<<1, fixed ? 99 : 100>>>(bytes);
  if (fixed) must(cudaFreeHost(bytes));
}

__device__ char table[5] = {1, 2, 3};
CASE(variable_overrun) {
  void* bytes = nullptr;
  must(cudaGetSymbolAddress(&bytes, table));
  set_bytes<<<1, fixed ? 5 : 6>>>(static_cast<char*>(bytes));
}

__global__ void set_shared(char* out) {
  extern __shared__ char room[];
  room[threadIdx.x] = 1;  // shared_overrun: last
  __syncthreads();
  out[threadIdx.x] = room[0];
}
CASE(shared_overrun) { set_shared<<<1, 21, fixed ? 21 : 20>>>(unwritten<char>(21)); }

CASE(freed) {
  char* bytes = unwritten<char>(32);
  if (!fixed) must(cudaFree(bytes));  // freed: first
  set_bytes<<<1, 32>>>(bytes);
  if (fixed) must(cudaFree(bytes));
}

__global__ void use_heap(unsigned index) {
  auto* block = static_cast<volatile char*>(malloc(16));
  block[index] = 1;  // heap_overrun: last
  if (blockIdx.x == 0 && threadIdx.x == 0) printf("%s %d\n", "a kernel says", block[index]);
  free(const_cast<char*>(block));
}
CASE(heap_overrun) { use_heap<<<3, 40>>>(fixed ? 15 : 16); }

__global__ void copy_words(int* to, const int* from) {
  to[threadIdx.x] = from[threadIdx.x];  // unwritten_read: last
}
// A copy may move what has not been written.
CASE(unwritten_read) {
  int* half = unwritten(64);
  must(cudaMemset(half, 0, 32 * sizeof(int)));
  must(cudaMemcpy(unwritten(64), half, 64 * sizeof(int), cudaMemcpyDeviceToDevice));
  copy_words<<<1, fixed ? 32 : 33>>>(unwritten(64), half);
}

__global__ void read_shared(int* out, unsigned writers) {
  __shared__ int tile[32];
  if (threadIdx.x < writers) tile[threadIdx.x] = 1;
  __syncthreads();
  out[blockIdx.x * 32 + threadIdx.x] = tile[31 - threadIdx.x];  // unwritten_shared: last
}
CASE(unwritten_shared) { read_shared<<<2, 32>>>(unwritten(64), fixed ? 32 : 31); }

}  // namespace
