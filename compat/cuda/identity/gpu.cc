#include "compat/cuda/identity/gpu.h"

#include <cstdio>
#include <cstring>

namespace uma::cuda {

const GpuModel& gpu_model(uma_gpu_model model) {
  static constexpr GpuModel kH100{"Emulated H100", 9,    0,        132,         1'980'000,
                                  2'619'000,       5120, 50 << 20, 0x2330'10DE, 25'000};
  static constexpr GpuModel kGb200{"Emulated GB200", 10,   0,         152,         2'062'000,
                                   4'000'000,        8192, 126 << 20, 0x2941'10DE, 50'000};
  return model == UMA_GPU_GB200 ? kGb200 : kH100;
}

std::array<unsigned char, 16> gpu_uuid(int node, int index) {
  // The first half is scrambled, so that a short prefix names a GPU. Each step can be undone.
  const uint64_t place = (static_cast<uint64_t>(node) + 1) << 16 | static_cast<uint64_t>(index);
  uint64_t scrambled = place * 0x9E37'79B9'7F4A'7C15;
  scrambled ^= scrambled >> 32;
  const uint64_t halves[] = {scrambled, place << 24 | 0x61'6D'75};
  std::array<unsigned char, 16> uuid{};
  std::memcpy(uuid.data(), halves, sizeof halves);
  return uuid;
}

std::string gpu_uuid_text(int node, int index) {
  std::string text = "GPU";
  int place = 0;
  for (const unsigned char byte : gpu_uuid(node, index)) {
    if (place == 0 || (place >= 4 && place <= 10 && place % 2 == 0)) text += '-';
    text += "0123456789abcdef"[byte >> 4];
    text += "0123456789abcdef"[byte & 15];
    ++place;
  }
  return text;
}

// Hosts have no such domain, so nothing in /sys describes another device at these addresses.
PciAddress gpu_pci_address(int index) {
  const auto number = static_cast<unsigned>(index) + 1;
  return {0xF0 + number / 256, number % 256};
}

std::optional<int> find_gpu_at(const char* pci_text, int gpus) {
  unsigned domain = 0;
  unsigned bus = 0;
  unsigned device = 0;
  unsigned function = 0;
  if (std::sscanf(pci_text, "%8x:%2x:%2x.%1x", &domain, &bus, &device, &function) < 3) return {};
  for (int index = 0; index < gpus && device == 0 && function == 0; ++index) {
    const PciAddress address = gpu_pci_address(index);
    if (address.domain == domain && address.bus == bus) return index;
  }
  return {};
}

}  // namespace uma::cuda
