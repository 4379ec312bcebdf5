#include "compat/cuda/core/devices.h"

#include <pthread.h>
#include <uma/pools.h>

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <mutex>

namespace uma::cuda::api {
namespace {

enum class Life { kAlive, kForked, kExiting };
constinit std::atomic<Life> life{Life::kAlive};
constinit std::atomic<const Node*> started_node{nullptr};

std::optional<int> whole_number(std::string_view word) {
  int number = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  if (error != std::errc() || end != word.end()) return {};
  return number;
}

// An index, or the beginning of one GPU's UUID.
std::optional<int> gpu_named(std::string_view word, const uma_probe_info& probe) {
  if (const std::optional<int> index = whole_number(word))
    return *index >= 0 && *index < probe.gpus ? index : std::nullopt;
  std::optional<int> found;
  for (int index = 0; index < probe.gpus && word.starts_with("GPU-"); ++index) {
    if (!gpu_uuid_text(probe.node, index).starts_with(word)) continue;
    if (found) return {};
    found = index;
  }
  return found;
}

std::vector<Device> visible_devices(const uma_probe_info& probe) {
  std::vector<Device> devices;
  const auto add = [&](int index) {
    for (const Device& device : devices) {
      if (device.index == index)
        fail(cudaErrorInvalidDevice, "CUDA_VISIBLE_DEVICES names GPU %d twice", index);
    }
    devices.push_back({static_cast<int>(devices.size()), index, probe.first_device + index});
  };
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) {
    for (int index = 0; index < probe.gpus; ++index) add(index);
    return devices;
  }
  // The list ends at its first word that names no GPU.
  for (std::string_view rest = list; !rest.empty();) {
    std::string_view word = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(rest.size(), word.size() + 1));
    while (word.starts_with(' ')) word.remove_prefix(1);
    const std::optional<int> index = gpu_named(word, probe);
    if (!index) break;
    add(*index);
  }
  if (devices.empty()) {
    fail(cudaErrorNoDevice, "CUDA_VISIBLE_DEVICES=%s names none of the %d GPUs of node %d", list,
         probe.gpus, probe.node);
  }
  return devices;
}

int count_multiprocessors(const GpuModel& model) {
  const char* setting = std::getenv("UMA_CUDA_SMS");
  if (setting == nullptr || *setting == '\0') return model.multiprocessors;
  const int count = whole_number(setting).value_or(0);
  if (count >= 1 && count <= model.multiprocessors) return count;
  throw Error(cudaErrorInitializationError,
              text("UMA_CUDA_SMS is \"%s\"; it can be 1 to %d", setting, model.multiprocessors),
              Error::kAlwaysPrinted);
}

Node join_node() {
  uma_probe_info probe{sizeof probe};
  if (uma_init() != UMA_OK || uma_probe(&probe) != UMA_OK)
    throw Error(cudaErrorNoDevice, uma_last_error(), Error::kAlwaysPrinted);
  const GpuModel& model = gpu_model(probe.model);
  const char* blocking = std::getenv("CUDA_LAUNCH_BLOCKING");
  return {probe.node,
          model,
          probe.capacity,
          probe.gpus,
          count_multiprocessors(model),
          blocking != nullptr && whole_number(blocking) == 1,
          visible_devices(probe)};
}

void require_alive() {
  if (life == Life::kExiting) fail(cudaErrorCudartUnloading, "the process is exiting");
  if (life == Life::kForked) {
    fail(cudaErrorInitializationError,
         "this process was forked after CUDA had started; fork earlier, or call exec");
  }
}

uma_device_info query_device(int number) {
  uma_device_info info{sizeof info};
  check(uma_device_query(number, &info));
  return info;
}

}  // namespace

const Node& start() {
  require_alive();
  if (const Node* node = started_node) return *node;
  static constinit std::mutex mutex;
  static constinit cudaError_t refusal = cudaSuccess;
  static auto& reason = *new std::string;
  const std::lock_guard lock(mutex);
  if (refusal != cudaSuccess) throw Error(refusal, reason);
  if (const Node* node = started_node) return *node;
  try {
    started_node = new Node(join_node());
  } catch (const Error& error) {
    refusal = error.code;
    reason = error.what();
    throw;
  }
  pthread_atfork(nullptr, nullptr, [] { life = Life::kForked; });
  return *started_node;
}

const Node& this_node() {
  if (started_node == nullptr && !this_call().is_runtime)
    fail(cudaErrorInitializationError, "cuInit has not been called");
  return start();
}

bool has_started() { return started_node != nullptr && life != Life::kForked; }

void refuse_calls() { life = Life::kExiting; }

const Device& device_at(int ordinal) {
  const std::vector<Device>& devices = this_node().devices;
  if (ordinal >= 0 && static_cast<size_t>(ordinal) < devices.size()) return devices[ordinal];
  fail(cudaErrorInvalidDevice, "there is no device %d; this process sees %zu on node %d", ordinal,
       devices.size(), this_node().id);
}

const Device* find_device_numbered(int number) {
  for (const Device& device : this_node().devices) {
    if (device.number == number) return &device;
  }
  return nullptr;
}

int node_of(int number) {
  return number >= UMA_HOST_DEVICE(0) ? number % UMA_HOST_DEVICE(0) : query_device(number).node;
}

bool is_native(int number) {
  return number >= UMA_HOST_DEVICE(0) ? number == uma_host_device()
                                      : query_device(number).native != 0;
}

ActingAs::ActingAs(int number) : before_(uma_device()) {
  if (number != before_) check(uma_set_device(number));
}

ActingAs::~ActingAs() {
  if (uma_device() != before_) uma_set_device(before_);
}

}  // namespace uma::cuda::api
