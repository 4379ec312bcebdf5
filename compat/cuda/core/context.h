// One GPU as a part of the program uses it: what it may reach, its streams, and its sticky error.
#pragma once

#include <mutex>
#include <optional>

#include "compat/cuda/core/address_map.h"
#include "compat/cuda/core/handles.h"

namespace uma::cuda::api {

class Stream;
class WorkQueue;
struct TaskKeys;
class LoadedImages;

class Context : public Object {
 public:
  static constexpr char kWhat[] = "a context";
  static constexpr cudaError_t kBadHandle = cudaErrorDeviceUninitialized;

  Context(const Device& gpu, unsigned context_flags, uint64_t number);

  cudaError_t sticky_error() const { return sticky_error_; }
  void check_healthy() const;
  // The first failure is printed, stops the context's work, and is returned by every later call.
  void poison(cudaError_t error, const std::string& sentence);

  CUmemAccess_flags access_to(const Range& range) const;
  // Empty if it has no access.
  std::optional<ptx::Region> region_of(const Range& range) const;
  // Where the address is, to follow a colon.
  std::string describe(uint64_t address) const;

  const Device& device;
  const uint64_t id;  // unlike the handle of a primary context, it is new after a reset
  std::atomic<unsigned> flags;
  std::atomic<int> cache_config{0};
  std::array<std::atomic<size_t>, CU_LIMIT_PERSISTING_L2_CACHE_SIZE + 1> limits{
      1024, 1 << 20, 8 << 20, 2, 2048, 64, 0};
  std::array<std::atomic<bool>, kMaxDevices> peers{};
  // Work that is running ends soon, and the rest is skipped.
  std::atomic<bool> stopping{false};

  // Under order_mutex(). A stream that has been destroyed stays until its work is done.
  std::vector<std::shared_ptr<Stream>> streams;
  std::shared_ptr<Stream> legacy_stream;
  // Other queues that graphs have given work of this context, and how far that work reaches.
  std::map<std::shared_ptr<WorkQueue>, std::pair<uint64_t, std::shared_ptr<const TaskKeys>>>
      branches;

  std::mutex images_mutex;
  std::shared_ptr<LoadedImages> images;

 private:
  mutable std::mutex failure_mutex_;
  std::atomic<cudaError_t> sticky_error_{cudaSuccess};
  std::string failure_;
};
using ContextPointer = std::shared_ptr<Context>;

}  // namespace uma::cuda::api
