// What the CUDA examples share: an MPI job with a GPU for each rank, and memory that GPUs on
// different nodes can reach. It uses nothing of UMA's, and needs CUDA 12.4 or later and sm_90.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>
#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

// mpirun then ends the other ranks.
[[noreturn]] inline void give_up(const char* call, const char* error) {
  std::fprintf(stderr, "%s failed: %s\n", call, error);
  std::exit(1);
}

inline void check(cudaError_t error, const char* call) {
  if (error != cudaSuccess) give_up(call, cudaGetErrorName(error));
}

inline void check(CUresult result, const char* call) {
  const char* name = "an unknown error";
  if (result == CUDA_SUCCESS) return;
  cuGetErrorName(result, &name);
  give_up(call, name);
}

#define CHECK(call) check(call, #call)

struct Job {
  Job() {
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm node;
    int local_rank = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &local_rank);
    MPI_Comm_free(&node);
    int devices = 0;
    CHECK(cudaGetDeviceCount(&devices));
    device = local_rank % devices;
    CHECK(cudaSetDevice(device));
  }
  ~Job() { MPI_Finalize(); }

  // It also keeps a rank from ending, and taking its memory away, while another still uses that.
  long sum(long own) const {
    MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    return own;
  }

  int rank = 0;
  int size = 0;
  int device = 0;
};

inline size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// Gives memory, or a multicast object, an address that this rank's GPU may use. The mappings of
// these examples last as long as their processes.
inline void* map(const Job& job, CUmemGenericAllocationHandle memory, size_t bytes) {
  CUdeviceptr address = 0;
  CUmemAccessDesc access{};
  access.location = {CU_MEM_LOCATION_TYPE_DEVICE, job.device};
  access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  CHECK(cuMemAddressReserve(&address, bytes, 0, 0, 0));
  CHECK(cuMemMap(address, bytes, 0, memory, 0));
  CHECK(cuMemSetAccess(address, bytes, &access, 1));
  return reinterpret_cast<void*>(address);
}

// Zeroed memory on this rank's GPU that, unlike cudaMalloc's, can be exported to another node.
struct Exportable {
  Exportable(const Job& job, size_t wanted) {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_FABRIC;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, job.device};
    size_t unit = 0;
    CHECK(cuMemGetAllocationGranularity(&unit, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    bytes = round_up(wanted, unit);
    CHECK(cuMemCreate(&memory, bytes, &properties, 0));
    pointer = map(job, memory, bytes);
    CHECK(cudaMemset(pointer, 0, bytes));
    CHECK(cudaDeviceSynchronize());
  }

  CUmemGenericAllocationHandle memory = 0;
  size_t bytes = 0;
  void* pointer = nullptr;
};

// Allocates `count` of T on every rank's GPU, and returns each rank's as this process has mapped
// it.
template <class T>
std::vector<T*> allocate_on_all(const Job& job, size_t count = 1) {
  const Exportable own(job, count * sizeof(T));
  CUmemFabricHandle handle;
  CHECK(cuMemExportToShareableHandle(&handle, own.memory, CU_MEM_HANDLE_TYPE_FABRIC, 0));
  std::vector<CUmemFabricHandle> handles(job.size);
  MPI_Allgather(&handle, sizeof handle, MPI_BYTE, handles.data(), sizeof handle, MPI_BYTE,
                MPI_COMM_WORLD);
  std::vector<T*> pointers(job.size, static_cast<T*>(own.pointer));
  for (int peer = 0; peer < job.size; ++peer) {
    if (peer == job.rank) continue;
    CUmemGenericAllocationHandle memory = 0;
    CHECK(cuMemImportFromShareableHandle(&memory, &handles[peer], CU_MEM_HANDLE_TYPE_FABRIC));
    pointers[peer] = static_cast<T*>(map(job, memory, own.bytes));
  }
  return pointers;
}

template <class T>
struct Multicast {
  T* own;    // this GPU's copy
  T* every;  // stands for all the copies, in multimem instructions
};

// Each rank needs a GPU of its own.
template <class T>
Multicast<T> allocate_multicast(const Job& job) {
  CUmulticastObjectProp properties{};
  properties.numDevices = job.size;
  properties.size = sizeof(T);
  properties.handleTypes = CU_MEM_HANDLE_TYPE_FABRIC;
  size_t unit = 0;
  CHECK(cuMulticastGetGranularity(&unit, &properties, CU_MULTICAST_GRANULARITY_MINIMUM));
  properties.size = round_up(sizeof(T), unit);

  CUmemGenericAllocationHandle object = 0;
  CUmemFabricHandle handle;
  if (job.rank == 0) {
    CHECK(cuMulticastCreate(&object, &properties));
    CHECK(cuMemExportToShareableHandle(&handle, object, CU_MEM_HANDLE_TYPE_FABRIC, 0));
  }
  MPI_Bcast(&handle, sizeof handle, MPI_BYTE, 0, MPI_COMM_WORLD);
  if (job.rank != 0)
    CHECK(cuMemImportFromShareableHandle(&object, &handle, CU_MEM_HANDLE_TYPE_FABRIC));
  CUdevice device = 0;
  CHECK(cuDeviceGet(&device, job.device));
  CHECK(cuMulticastAddDevice(object, device));

  const Exportable own(job, properties.size);
  CHECK(cuMulticastBindMem(object, 0, own.memory, 0, properties.size, 0));
  void* every = map(job, object, properties.size);
  MPI_Barrier(MPI_COMM_WORLD);  // a copy that is not bound yet would miss a store
  return {static_cast<T*>(own.pointer), static_cast<T*>(every)};
}

// Whoever sees this value with load_acquire also sees what was written before it.
__device__ inline void store_release(unsigned* word, unsigned value) {
  asm volatile("st.release.sys.global.u32 [%0], %1;" ::"l"(word), "r"(value) : "memory");
}

__device__ inline unsigned load_acquire(const unsigned* word) {
  unsigned value;
  asm volatile("ld.acquire.sys.global.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
  return value;
}
