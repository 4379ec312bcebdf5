// NVML's calls that start it, and that find a node's GPUs.
#include <string>

#include "compat/nvml/session.h"

using namespace uma::cuda;
using namespace uma::nvml;

const char* nvmlErrorString(nvmlReturn_t error) {
  switch (error) {
    case NVML_SUCCESS:
      return "Success";
    case NVML_ERROR_UNINITIALIZED:
      return "Uninitialized";
    case NVML_ERROR_INVALID_ARGUMENT:
      return "Invalid Argument";
    case NVML_ERROR_NOT_SUPPORTED:
      return "Not Supported";
    case NVML_ERROR_NOT_FOUND:
      return "Not Found";
    case NVML_ERROR_INSUFFICIENT_SIZE:
      return "Insufficient Size";
    case NVML_ERROR_DRIVER_NOT_LOADED:
      return "Driver Not Loaded";
    case NVML_ERROR_FUNCTION_NOT_FOUND:
      return "Function Not Found";
    case NVML_ERROR_GPU_IS_LOST:
      return "GPU is lost";
    case NVML_ERROR_MEMORY:
      return "Insufficient Memory";
    case NVML_ERROR_ARGUMENT_VERSION_MISMATCH:
      return "Argument Version Mismatch";
    default:
      return "Unknown Error";
  }
}

nvmlReturn_t nvmlInit_v2() {
  return nvml_call([&] { start(); });
}

// The flags are for machines with no GPU, or with a bad one.
nvmlReturn_t nvmlInitWithFlags(unsigned int flags) {
  return nvml_call([&] {
    require(flags <= 3);
    start();
  });
}

nvmlReturn_t nvmlShutdown() {
  return nvml_call([&] { stop(); });
}

nvmlReturn_t nvmlSystemGetDriverVersion(char* version, unsigned int length) {
  return nvml_call([&] { give_text(version, length, kDriverVersion); });
}

nvmlReturn_t nvmlSystemGetNVMLVersion(char* version, unsigned int length) {
  return nvml_call(
      [&] { give_text(version, length, std::to_string(NVML_API_VERSION) + "." + kDriverVersion); });
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion(int* version) {
  return nvml_call([&] { given(version) = kCudaVersion; });
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int* version) {
  return nvml_call([&] { given(version) = kCudaVersion; });
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned int* count) {
  return nvml_call([&] { given(count) = probe_node().gpus; });
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned int index, nvmlDevice_t* device) {
  return nvml_call([&] {
    require(index < static_cast<unsigned>(probe_node().gpus));
    given(device) = handle_of(static_cast<int>(index));
  });
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, nvmlDevice_t* device) {
  return nvml_call([&] {
    const std::optional<int> index = find_gpu_at(&given(bus_id), probe_node().gpus);
    require(index.has_value(), NVML_ERROR_NOT_FOUND);
    given(device) = handle_of(*index);
  });
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
  return nvml_call([&] {
    const uma_probe_info node = probe_node();
    int index = 0;
    while (index < node.gpus && gpu_uuid_text(node.node, index) != &given(uuid)) ++index;
    require(index < node.gpus, NVML_ERROR_NOT_FOUND);
    given(device) = handle_of(index);
  });
}

extern "C" {

UMA_API nvmlReturn_t nvmlInit() { return nvmlInit_v2(); }
UMA_API nvmlReturn_t nvmlDeviceGetCount(unsigned int* count) {
  return nvmlDeviceGetCount_v2(count);
}

UMA_API nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned int index, nvmlDevice_t* device) {
  return nvmlDeviceGetHandleByIndex_v2(index, device);
}

UMA_API nvmlReturn_t nvmlDeviceGetHandleByPciBusId(const char* bus_id, nvmlDevice_t* device) {
  return nvmlDeviceGetHandleByPciBusId_v2(bus_id, device);
}
}
