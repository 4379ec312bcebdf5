#include "compat/nvml/session.h"

#include <cstdio>
#include <mutex>

namespace uma::nvml {
namespace {

constinit std::mutex starts_mutex;
constinit int starts = 0;

}  // namespace

void give_text(char* place, unsigned length, std::string_view text) {
  require(place != nullptr);
  require(text.size() < length, NVML_ERROR_INSUFFICIENT_SIZE);
  place[text.copy(place, text.size())] = '\0';
}

void start() {
  const std::lock_guard lock(starts_mutex);
  if (starts == 0 && uma_init() != UMA_OK) {
    std::fprintf(stderr, "uma: nvmlInit: %s\n", uma_last_error());
    throw Failure{NVML_ERROR_DRIVER_NOT_LOADED};
  }
  ++starts;
}

void stop() {
  const std::lock_guard lock(starts_mutex);
  require(starts != 0, NVML_ERROR_UNINITIALIZED);
  if (--starts == 0) uma_finalize();
}

uma_probe_info probe_node() {
  const std::lock_guard lock(starts_mutex);
  require(starts != 0, NVML_ERROR_UNINITIALIZED);
  uma_probe_info node{sizeof node};
  require(uma_probe(&node) == UMA_OK, NVML_ERROR_GPU_IS_LOST);
  return node;
}

nvmlDevice_t handle_of(int index) { return reinterpret_cast<nvmlDevice_t>(intptr_t{index} + 1); }

Gpu gpu_at(nvmlDevice_t device) {
  const uma_probe_info node = probe_node();
  const uintptr_t index = reinterpret_cast<uintptr_t>(device) - 1;
  require(index < static_cast<uintptr_t>(node.gpus));
  return {node, static_cast<int>(index)};
}

}  // namespace uma::nvml
