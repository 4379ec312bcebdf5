// Starting CUDA, and the GPUs that the program sees: those of its node.
#pragma once

#include <vector>

#include "compat/cuda/core/call.h"
#include "compat/cuda/identity/gpu.h"

namespace uma::cuda::api {

inline constexpr int kMaxDevices = 256;
inline constexpr int kMaxBlockThreads = 1024;
inline constexpr int kMaxMultiprocessorThreads = 2048;
inline constexpr int kMaxMultiprocessorBlocks = 32;
inline constexpr int kDefaultSharedBytes = 48 << 10;
inline constexpr int kMaxBlockSharedBytes = 227 << 10;
inline constexpr int kReservedSharedBytes = 1 << 10;
inline constexpr int kGreatestPriority = -5;

struct Device {
  int ordinal;  // CUDA's number
  int index;    // among the node's GPUs
  int number;   // libuma's
};

// It never changes.
struct Node {
  int id;
  const GpuModel& model;
  uint64_t capacity;
  int gpus;
  int multiprocessors;
  bool launches_block;
  std::vector<Device> devices;
};

// Joins the fabric, if that has not been done.
const Node& start();
// Fails unless CUDA has started. A call of the runtime starts it.
const Node& this_node();
// In this process, and not in the one that it was forked from.
bool has_started();
// From now on, calls fail with cudaErrorCudartUnloading.
void refuse_calls();

const Device& device_at(int ordinal);
// Null if the program does not see it.
const Device* find_device_numbered(int number);
// Of libuma's GPUs and host memories.
int node_of(int number);
bool is_native(int number);

int device_attribute(const Device& device, int attribute);

// Makes this thread's libuma calls those of a GPU, for as long as it lasts.
class ActingAs {
 public:
  explicit ActingAs(int number);
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;
  ~ActingAs();

 private:
  int before_;
};

}  // namespace uma::cuda::api
