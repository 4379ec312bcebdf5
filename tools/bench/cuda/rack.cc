#include "tools/bench/cuda/rack.h"

#include <uma/uma.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>

#include "tools/bench/cuda/kernels.h"
#include "tools/bench/cuda/memory.h"
#include "tools/bench/timing.h"

namespace uma::bench {
namespace {

void require(uma_status status) {
  if (status != UMA_OK) throw std::runtime_error(uma_last_error());
}

// The number after `key` in a file of /proc, or 0.
long figure_in(const std::filesystem::path& path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return std::stol(line.substr(key.size()));
  }
  return 0;
}

CUmemGenericAllocationHandle share_multicast_object() {
  CUmemGenericAllocationHandle object = 0;
  CUmemFabricHandle handle{};
  if (uma_rank() == 0) {
    const CUmulticastObjectProp properties{.numDevices = static_cast<unsigned>(uma_size()),
                                           .size = kGranuleBytes,
                                           .handleTypes = CU_MEM_HANDLE_TYPE_FABRIC};
    check(cuMulticastCreate(&object, &properties));
    check(cuMemExportToShareableHandle(&handle, object, CU_MEM_HANDLE_TYPE_FABRIC, 0));
  }
  require(uma_broadcast(UMA_WORLD, &handle, &handle, sizeof handle, 0));
  if (uma_rank() != 0)
    check(cuMemImportFromShareableHandle(&object, &handle, CU_MEM_HANDLE_TYPE_FABRIC));
  CUdevice device = 0;
  check(cuCtxGetDevice(&device));
  check(cuMulticastAddDevice(object, device));
  return object;
}

}  // namespace

double bytes_below(pid_t root) {
  std::multimap<long, std::filesystem::path> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    if (std::isdigit(entry.path().filename().c_str()[0]) != 0)
      children.emplace(figure_in(entry.path() / "status", "PPid:"), entry.path());
  }
  long kib = 0;
  for (std::vector<long> parents{root}; !parents.empty();) {
    const auto child = children.extract(parents.back());
    if (child.empty()) {
      parents.pop_back();
      continue;
    }
    kib += figure_in(child.mapped() / "smaps_rollup", "Pss:");
    parents.push_back(std::stol(child.mapped().filename()));
  }
  return static_cast<double>(kib) * 1024;
}

double most_resident_bytes(pid_t process) {
  const auto status = std::filesystem::path("/proc") / std::to_string(process) / "status";
  return static_cast<double>(figure_in(status, "VmHWM:")) * 1024;
}

double run_allreduces(unsigned rounds, const std::function<double(double)>& measure) {
  choose_own_gpu();
  const CUmemGenericAllocationHandle object = share_multicast_object();
  const CUmemGenericAllocationHandle memory = create_exportable(kGranuleBytes);
  check(cuMulticastBindMem(object, 0, memory, 0, kGranuleBytes, 0));
  auto* own = static_cast<AllReduce*>(map_for_device(memory, kGranuleBytes));
  auto* every = static_cast<AllReduce*>(map_for_device(object, kGranuleBytes));
  AllReduce data{};
  std::ranges::fill(data.input, static_cast<float>(uma_rank() + 1));
  check(cudaMemcpy(own, &data, sizeof data, cudaMemcpyDefault));
  check(cudaDeviceSynchronize());
  require(uma_barrier(UMA_WORLD));

  const double seconds = seconds_each(0, [&] {
    for (unsigned round = 0; round < rounds; ++round) {
      launch_allreduce(own, every, uma_size(), round);
      check(cudaMemcpy(data.output, own->output, sizeof data.output, cudaMemcpyDefault));
    }
  });
  const int sum = uma_size() * (uma_size() + 1) / 2;
  if (std::ranges::count(data.output, static_cast<float>(sum)) != AllReduce::kCount)
    throw std::runtime_error("wrong data after the all-reduce");
  require(uma_barrier(UMA_WORLD));
  const double figure = uma_rank() == 0 ? measure(seconds) : 0;
  require(uma_barrier(UMA_WORLD));
  if (uma_rank() != 0) std::exit(0);
  return figure;
}

}  // namespace uma::bench
