// What an emulated GPU says that it is. CUDA and NVML must agree on it.
#pragma once

#include <uma/fabric.h>

#include <array>
#include <optional>
#include <string>

namespace uma::cuda {

inline constexpr int kCudaVersion = 12080;
inline constexpr char kDriverVersion[] = "570.00.00";

struct GpuModel {
  const char* name;
  int major;
  int minor;
  int multiprocessors;
  int clock_khz;
  int memory_clock_khz;
  int memory_bus_bits;
  int l2_bytes;
  unsigned pci_id;  // the device's, above the vendor's
  unsigned link_megabytes_per_second;
};

const GpuModel& gpu_model(uma_gpu_model model);

// `index` counts the GPUs of a node. A UUID is the same in every run, and differs between nodes.
std::array<unsigned char, 16> gpu_uuid(int node, int index);
// "GPU-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx".
std::string gpu_uuid_text(int node, int index);

// As in a real rack, all nodes have the same PCI addresses. The device and function are 0.
struct PciAddress {
  unsigned domain;
  unsigned bus;
};
PciAddress gpu_pci_address(int index);
// The index for "DOMAIN:BUS:DEVICE[.FUNCTION]", if one of that many GPUs is there.
std::optional<int> find_gpu_at(const char* pci_text, int gpus);

}  // namespace uma::cuda
