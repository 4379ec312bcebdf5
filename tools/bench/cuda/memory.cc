#include "tools/bench/cuda/memory.h"

#include <sys/socket.h>
#include <uma/uma.h>
#include <unistd.h>

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace uma::bench {
namespace {

CUmemLocation current_gpu() {
  int device = 0;
  check(cudaGetDevice(&device));
  return {CU_MEM_LOCATION_TYPE_DEVICE, device};
}

// It stays until its parent has closed the socket.
[[noreturn]] void lend_memory(int socket, const char* device, size_t bytes) try {
  setenv("UMA_DEVICE", device, 1);
  choose_own_gpu();
  CUmemFabricHandle handle{};
  check(cuMemExportToShareableHandle(&handle, create_exportable(bytes), CU_MEM_HANDLE_TYPE_FABRIC,
                                     0));
  const bool lent = write(socket, &handle, sizeof handle) > 0 && read(socket, &handle, 1) == 0;
  _exit(lent ? 0 : 1);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  _exit(1);
}

}  // namespace

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorName(error));
}

void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  const char* name = "an unknown error";
  cuGetErrorName(result, &name);
  throw std::runtime_error(name);
}

void choose_own_gpu() {
  uma_device_info own{.size = sizeof own};
  if (uma_init() != UMA_OK || uma_device_query(uma_device(), &own) != UMA_OK)
    throw std::runtime_error(uma_last_error());
  check(cudaSetDevice(own.index));
}

CUmemGenericAllocationHandle create_exportable(size_t bytes) {
  const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .requestedHandleTypes = CU_MEM_HANDLE_TYPE_FABRIC,
                                       .location = current_gpu()};
  CUmemGenericAllocationHandle memory = 0;
  check(cuMemCreate(&memory, bytes, &properties, 0));
  return memory;
}

void* map_for_device(CUmemGenericAllocationHandle memory, size_t bytes) {
  const CUmemAccessDesc access{current_gpu(), CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr address = 0;
  check(cuMemAddressReserve(&address, bytes, 0, 0, 0));
  check(cuMemMap(address, bytes, 0, memory, 0));
  check(cuMemSetAccess(address, bytes, &access, 1));
  return std::bit_cast<void*>(address);
}

void* borrow_memory(const char* device, size_t bytes) {
  int ends[2] = {-1, -1};
  const pid_t child = socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0 ? fork() : -1;
  close(ends[child == 0 ? 0 : 1]);
  if (child == 0) lend_memory(ends[1], device, bytes);
  CUmemFabricHandle handle{};
  if (read(ends[0], &handle, sizeof handle) != sizeof handle)
    throw std::runtime_error("no peer has lent its memory");
  choose_own_gpu();
  CUmemGenericAllocationHandle memory = 0;
  check(cuMemImportFromShareableHandle(&memory, &handle, CU_MEM_HANDLE_TYPE_FABRIC));
  return map_for_device(memory, bytes);
}

}  // namespace uma::bench
