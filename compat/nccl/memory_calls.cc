// The calls that allocate and register buffers.
#include <cuda.h>

#include "compat/nccl/device.h"
#include "compat/nccl/entry.h"

namespace uma::nccl {
namespace {

struct Allocations {
  std::mutex mutex;
  std::map<void*, size_t> sizes;
};
Allocations& allocations = *new Allocations;

void check_driver(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  const char* sentence = "an unknown CUDA error";
  cuGetErrorString(result, &sentence);
  throw Error{ncclUnhandledCudaError, sentence};
}

void open_to_peers(CUdeviceptr address, size_t bytes, int device) {
  int count = 0;
  check(cudaGetDeviceCount(&count));
  for (int peer = 0; peer < count; ++peer) {
    int can_access = 1;
    if (peer != device) check(cudaDeviceCanAccessPeer(&can_access, peer, device));
    const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, peer},
                                 CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    if (can_access != 0) check_driver(cuMemSetAccess(address, bytes, &access, 1));
  }
}

// As in NCCL, it is VMM memory that can be exported, and that the node's other GPUs reach.
void allocate_buffer(void** pointer, size_t bytes) {
  require_pointer(pointer, "the pointer");
  *pointer = nullptr;
  if (bytes == 0) return;
  const int device = current_device();
  check(cudaFree(nullptr));  // makes the device's context current
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
  properties.requestedHandleTypes = static_cast<CUmemAllocationHandleType>(
      CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR | CU_MEM_HANDLE_TYPE_FABRIC);
  size_t unit = 0;
  check_driver(
      cuMemGetAllocationGranularity(&unit, &properties, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED));
  if (bytes > SIZE_MAX - unit) check(cudaErrorMemoryAllocation);
  bytes = (bytes + unit - 1) / unit * unit;
  CUmemGenericAllocationHandle memory = 0;
  check_driver(cuMemCreate(&memory, bytes, &properties, 0));
  CUdeviceptr address = 0;
  const std::optional<Error> error = attempt([&] {
    check_driver(cuMemAddressReserve(&address, bytes, unit, 0, 0));
    check_driver(cuMemMap(address, bytes, 0, memory, 0));
    open_to_peers(address, bytes, device);
  });
  cuMemRelease(memory);
  if (error) {
    cuMemUnmap(address, bytes);
    cuMemAddressFree(address, bytes);
    throw Error(*error);
  }
  *pointer = reinterpret_cast<void*>(address);
  const std::lock_guard lock(allocations.mutex);
  allocations.sizes[*pointer] = bytes;
}

void free_buffer(void* pointer) {
  if (pointer == nullptr) return;
  std::unique_lock lock(allocations.mutex);
  const auto entry = allocations.sizes.extract(pointer);
  lock.unlock();
  if (entry.empty()) throw Error{ncclInvalidArgument, "the pointer is not from ncclMemAlloc"};
  const auto address = reinterpret_cast<CUdeviceptr>(pointer);
  check_driver(cuMemUnmap(address, entry.mapped()));
  check_driver(cuMemAddressFree(address, entry.mapped()));
}

template <class Handle>
void register_buffer(ncclComm_t comm, const void* buffer, size_t bytes, Handle* handle) {
  require_pointer(handle, "the handle");
  if (bytes != 0) require_pointer(buffer, "the buffer");
  *handle = static_cast<Handle>(Communicator::find_ready(comm)->add_registration());
}

void register_window(ncclComm_t comm, const void* buffer, size_t bytes, ncclWindow_t* window,
                     int /*flags*/) {
  register_buffer(comm, buffer, bytes, window);
}

void deregister(ncclComm_t comm, void* handle) {
  Communicator::find(comm)->remove_registration(handle);
}

}  // namespace

std::span<const Entry> memory_entries() {
  static const Entry entries[] = {UMA_NCCL_ENTRY(ncclMemAlloc, allocate_buffer),
                                  UMA_NCCL_ENTRY(ncclMemFree, free_buffer),
                                  UMA_NCCL_ENTRY(ncclCommRegister, register_buffer<void*>),
                                  UMA_NCCL_ENTRY(ncclCommDeregister, deregister),
                                  UMA_NCCL_ENTRY(ncclCommWindowRegister, register_window),
                                  UMA_NCCL_ENTRY(ncclCommWindowDeregister, deregister)};
  return entries;
}

}  // namespace uma::nccl
