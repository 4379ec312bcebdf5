/* A CUDA program's view of MPI on nodes of two GPUs: its host and, with an argument, what --mpi
 * adds: the query, and device pointers of every kind as buffers. */
#include <cuda.h>
#include <cuda_runtime.h>
#include <mpi-ext.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#if !MPIX_CUDA_AWARE_SUPPORT
#error "programs would refuse to build"
#endif

#define EXPECT(condition) expect(condition, #condition, __LINE__)

enum { kCount = 30000, kBytes = 2 << 20 };
enum Kind { kPlain, kVirtual, kManaged, kPinned, kPooled, kKinds };

static int rank;
static int ranks;
static int numbers[kCount];

static void expect(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "rank %d, line %d: not %s\n", rank, line, condition);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void* map_virtual(int device) {
  const CUmemLocation location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
  const CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                          .location = location};
  const CUmemAccessDesc access = {location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle memory = 0;
  CUdeviceptr address = 0;
  EXPECT(cuMemCreate(&memory, kBytes, &properties, 0) == CUDA_SUCCESS);
  EXPECT(cuMemAddressReserve(&address, kBytes, 0, 0, 0) == CUDA_SUCCESS);
  EXPECT(cuMemMap(address, kBytes, 0, memory, 0) == CUDA_SUCCESS);
  EXPECT(cuMemSetAccess(address, kBytes, &access, 1) == CUDA_SUCCESS);
  return (void*)address;
}

static int* allocate(enum Kind kind, int device) {
  void* memory = NULL;
  if (kind == kPlain) cudaMalloc(&memory, kBytes);
  if (kind == kVirtual) memory = map_virtual(device);
  if (kind == kManaged) cudaMallocManaged(&memory, kBytes, cudaMemAttachGlobal);
  if (kind == kPinned) cudaMallocHost(&memory, kBytes);
  if (kind == kPooled) cudaMallocAsync(&memory, kBytes, NULL);
  EXPECT(cudaDeviceSynchronize() == cudaSuccess && memory != NULL);
  return memory;
}

/* Element i is first + step * i. */
static void fill(int* buffer, int first, int step) {
  for (int i = 0; i < kCount; ++i) numbers[i] = first + step * i;
  EXPECT(cudaMemcpy(buffer, numbers, sizeof numbers, cudaMemcpyDefault) == cudaSuccess);
  EXPECT(cudaDeviceSynchronize() == cudaSuccess);
}

static int has(const int* buffer, int count, int first, int step) {
  EXPECT(cudaMemcpy(numbers, buffer, count * sizeof(int), cudaMemcpyDefault) == cudaSuccess);
  int wrong = 0;
  for (int i = 0; i < count; ++i) wrong += numbers[i] != first + step * i;
  return wrong == 0;
}

static void communicate(int* out, int* in, int device) {
  const int next = (rank + 1) % ranks;
  const int previous = (rank + ranks - 1) % ranks;
  fill(out, rank, 1);
  fill(in, -1, 0);
  MPI_Sendrecv(out, kCount, MPI_INT, next, 0, in, kCount, MPI_INT, previous, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  EXPECT(has(in, kCount, previous, 1));

  MPI_Datatype column;
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Type_vector(100, 1, 7, MPI_INT, &column);
  MPI_Type_commit(&column);
  MPI_Irecv(in, 100, MPI_INT, next, 1, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(out, 1, column, previous, 1, MPI_COMM_WORLD, &requests[1]);
  /* A request stays with the GPU that it was made on. */
  EXPECT(cudaSetDevice(1 - device) == cudaSuccess);
  MPI_Waitall(2, requests, statuses);
  EXPECT(cudaSetDevice(device) == cudaSuccess);
  MPI_Type_free(&column);
  EXPECT(has(in, 100, next, 7));

  MPI_Allreduce(out, in, kCount, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  EXPECT(has(in, kCount, ranks * (ranks - 1) / 2, ranks));
  MPI_Scan(out, in, kCount, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  EXPECT(has(in, kCount, rank * (rank + 1) / 2, rank + 1));
}

static int place_on_host(void) {
  MPI_Comm host;
  int place = -1;
  int neighbours = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_rank(host, &place);
  MPI_Comm_size(host, &neighbours);
  MPI_Comm_free(&host);
  EXPECT(place == rank % 2 && neighbours == 2);
  return place;
}

static void check_host_name(void) {
  char name[MPI_MAX_PROCESSOR_NAME] = {0};
  char other[MPI_MAX_PROCESSOR_NAME] = {0};
  int length = 0;
  MPI_Get_processor_name(name, &length);
  gethostname(other, sizeof other - 1);
  EXPECT(strcmp(name, other) == 0 && length == (int)strlen(name));
  MPI_Bcast(other, sizeof other, MPI_CHAR, 0, MPI_COMM_WORLD);
  EXPECT((strcmp(name, other) == 0) == (rank < 2));
}

int main(int argc, char** argv) {
  int has_started = 0;
  MPI_Initialized(&has_started);
  if (!has_started) MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  /* CUDA that is loaded late cannot take over gethostname. */
  if (!has_started) check_host_name();
  /* Not the GPU that the launcher's order gives the rank. */
  const int device = 1 - place_on_host();
  EXPECT(cudaSetDevice(device) == cudaSuccess);
  if (argc == 1) return MPI_Finalize();
  EXPECT(MPIX_Query_cuda_support() == 1);
#ifdef MPIX_GPU_SUPPORT_CUDA
  int is_supported = 0;
  EXPECT(MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &is_supported) == 0 && is_supported);
#endif
  int* buffers[kKinds];
  for (int kind = 0; kind < kKinds; ++kind) buffers[kind] = allocate(kind, device);
  for (int kind = 0; kind < kKinds; ++kind)
    communicate(buffers[(kind + rank) % kKinds], buffers[(kind + rank + 1) % kKinds], device);
  return MPI_Finalize();
}
