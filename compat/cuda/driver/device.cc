// The driver's calls that start CUDA and describe its devices.
#include <cstdio>
#include <cstring>

#include "compat/cuda/core/devices.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

namespace {

void give_text(char* place, int length, const std::string& value) {
  require(place != nullptr && length > 0, "there is no room for the text");
  std::snprintf(place, length, "%s", value.c_str());
}

CUresult give_error_words(const char** place, CUresult error, const char* words) {
  if (place == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *place = driver_error_name(error) != nullptr ? words : nullptr;
  return *place != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

CUresult cuInit(unsigned int flags) {
  return driver_call([&] {
    require_flags(flags, 0);
    start();
  });
}

CUresult cuDriverGetVersion(int* version) {
  return driver_call([&] { given(version) = kCudaVersion; });
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  return give_error_words(name, error, driver_error_name(error));
}
CUresult cuGetErrorString(CUresult error, const char** text) {
  return give_error_words(text, error, error_text(error));
}

// UMA profiles whole runs.
CUresult cuProfilerStart() {
  return driver_call([] { this_node(); });
}
CUresult cuProfilerStop() {
  return driver_call([] { this_node(); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return driver_call([&] { given(device) = device_at(ordinal).ordinal; });
}

CUresult cuDeviceGetCount(int* count) {
  return driver_call([&] {
    given(count) = 0;
    *count = static_cast<int>(this_node().devices.size());
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return driver_call([&] {
    device_at(device);
    give_text(name, length, this_node().model.name);
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return driver_call([&] {
    const auto bytes = gpu_uuid(this_node().id, device_at(device).index);
    std::memcpy(given(uuid).bytes, bytes.data(), bytes.size());
  });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return driver_call([&] {
    device_at(device);
    given(bytes) = this_node().capacity;
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return driver_call([&] { given(value) = device_attribute(device_at(device), attribute); });
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  return driver_call([&] {
    device_at(device);
    given(major) = this_node().model.major;
    given(minor) = this_node().model.minor;
  });
}

CUresult cuDeviceGetPCIBusId(char* text, int length, CUdevice device) {
  return driver_call([&] {
    const PciAddress address = gpu_pci_address(device_at(device).index);
    give_text(text, length, api::text("%04X:%02X:00.0", address.domain, address.bus));
  });
}

CUresult cuDeviceGetByPCIBusId(CUdevice* device, const char* text) {
  return driver_call([&] {
    const std::optional<int> index = find_gpu_at(&given(text), this_node().gpus);
    for (const Device& each : this_node().devices) {
      if (each.index != index) continue;
      given(device) = each.ordinal;
      return;
    }
    fail(cudaErrorInvalidDevice, "this process sees no GPU at %s", text);
  });
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  return driver_call([&] {
    check(uma_can_access_peer(device_at(device).number, device_at(peer).number, &given(can)));
    if (device == peer) *can = 0;
  });
}

CUresult cuDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute attribute, CUdevice device,
                                 CUdevice peer) {
  return driver_call([&] {
    if (device == peer) fail(cudaErrorInvalidDevice, "a device is not its own peer");
    require(attribute >= CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK &&
                attribute <= CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED,
            "there is no such attribute");
    check(cuDeviceCanAccessPeer(value, device, peer));
    if (attribute != CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED &&
        attribute != CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED)
      *value = 0;
  });
}
