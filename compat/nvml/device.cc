// NVML's calls that describe one GPU.
#include <uma/pools.h>

#include <cstddef>
#include <cstdio>
#include <cstring>

#include "compat/nvml/session.h"

using namespace uma::cuda;
using namespace uma::nvml;

namespace {

nvmlReturn_t not_implemented(const char* name = __builtin_FUNCTION()) {
  std::fprintf(stderr, "uma: %s: NVML_ERROR_NOT_SUPPORTED: it is not implemented\n", name);
  return NVML_ERROR_NOT_SUPPORTED;
}

// The names with no version fill the struct of their time, which ended before `busId`.
nvmlReturn_t give_short_pci(nvmlReturn_t result, const nvmlPciInfo_t& whole, nvmlPciInfo_t* pci) {
  if (result != NVML_SUCCESS) return result;
  return nvml_call([&] { std::memcpy(&given(pci), &whole, offsetof(nvmlPciInfo_t, busId)); });
}

}  // namespace

nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned int* index) {
  return nvml_call([&] { given(index) = gpu_at(device).index; });
}

nvmlReturn_t nvmlDeviceGetMinorNumber(nvmlDevice_t device, unsigned int* number) {
  return nvml_call([&] { given(number) = gpu_at(device).index; });
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* name, unsigned int length) {
  return nvml_call([&] { give_text(name, length, gpu_at(device).model().name); });
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned int length) {
  return nvml_call([&] {
    const Gpu gpu = gpu_at(device);
    give_text(uuid, length, gpu_uuid_text(gpu.node.node, gpu.index));
  });
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  return nvml_call([&] {
    const Gpu gpu = gpu_at(device);
    const PciAddress address = gpu_pci_address(gpu.index);
    // Nothing is written after the end of busId's text: NCCL passes the older, shorter struct.
    given(pci).domain = address.domain;
    pci->bus = address.bus;
    pci->device = 0;
    pci->pciDeviceId = gpu.model().pci_id;
    pci->pciSubSystemId = 0;
    std::snprintf(pci->busIdLegacy, sizeof pci->busIdLegacy, "%04X:%02X:00.0",
                  address.domain & 0xFFFF, address.bus & 0xFF);
    std::snprintf(pci->busId, sizeof pci->busId, "%08X:%02X:00.0", address.domain, address.bus);
  });
}

// Both models sit on 16 lanes of PCIe 5.
nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t device, unsigned int* generation) {
  return nvml_call([&] {
    gpu_at(device);
    given(generation) = 5;
  });
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t device, unsigned int* lanes) {
  return nvml_call([&] {
    gpu_at(device);
    given(lanes) = 16;
  });
}

nvmlReturn_t nvmlDeviceGetArchitecture(nvmlDevice_t device,
                                       nvmlDeviceArchitecture_t* architecture) {
  return nvml_call([&] {
    given(architecture) = gpu_at(device).node.model == UMA_GPU_GB200 ? NVML_DEVICE_ARCH_BLACKWELL
                                                                     : NVML_DEVICE_ARCH_HOPPER;
  });
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int* major, int* minor) {
  return nvml_call([&] {
    const GpuModel& model = gpu_at(device).model();
    given(major) = model.major;
    given(minor) = model.minor;
  });
}

nvmlReturn_t nvmlDeviceGetComputeMode(nvmlDevice_t device, nvmlComputeMode_t* mode) {
  return nvml_call([&] {
    gpu_at(device);
    given(mode) = NVML_COMPUTEMODE_DEFAULT;
  });
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
  return nvml_call([&] {
    uma_memory_info info{sizeof info};
    require(uma_memory_query(gpu_at(device).number(), &info) == UMA_OK, NVML_ERROR_GPU_IS_LOST);
    given(memory) = {info.capacity, info.capacity - info.used, info.used};
  });
}

// Every core is as near to a GPU as any other.
nvmlReturn_t nvmlDeviceSetCpuAffinity(nvmlDevice_t device) {
  return nvml_call([&] { gpu_at(device); });
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t /*device*/, nvmlUtilization_t* /*rates*/) {
  return not_implemented();
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t /*device*/, unsigned int* /*milliwatts*/) {
  return not_implemented();
}

extern "C" {

UMA_API nvmlReturn_t nvmlDeviceGetPciInfo(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  nvmlPciInfo_t whole{};
  return give_short_pci(nvmlDeviceGetPciInfo_v3(device, &whole), whole, pci);
}

UMA_API nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo(nvmlDevice_t device, unsigned int link,
                                                      nvmlPciInfo_t* pci) {
  nvmlPciInfo_t whole{};
  return give_short_pci(nvmlDeviceGetNvLinkRemotePciInfo_v2(device, link, &whole), whole, pci);
}
}
