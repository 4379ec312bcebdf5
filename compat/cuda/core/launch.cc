#include "compat/cuda/core/launch.h"

#include <cinttypes>
#include <cstring>
#include <set>

#include "compat/cuda/core/event.h"
#include "compat/cuda/kernel/run.h"

namespace uma::cuda::api {
namespace {

std::string extent_text(const ptx::Extent3& extent) {
  return text("(%u, %u, %u)", extent[0], extent[1], extent[2]);
}

uint64_t volume_of(const ptx::Extent3& extent) {
  return uint64_t{extent[0]} * extent[1] * extent[2];
}

bool is_within(const ptx::Extent3& extent, const ptx::Extent3& most) {
  for (size_t axis = 0; axis < 3; ++axis) {
    if (extent[axis] == 0 || extent[axis] > most[axis]) return false;
  }
  return true;
}

void check_shape(const Function& function, const LaunchRequest& request) {
  const char* name = function.kernel.name.c_str();
  if (!is_within(request.grid, {INT32_MAX, 65535, 65535}) ||
      !is_within(request.block, {kMaxBlockThreads, kMaxBlockThreads, 64}) ||
      volume_of(request.block) > kMaxBlockThreads) {
    fail(cudaErrorInvalidConfiguration, "kernel %s cannot have %s blocks of %s threads", name,
         extent_text(request.grid).c_str(), extent_text(request.block).c_str());
  }
  ptx::Extent3 required = function.kernel.function->required_threads;
  for (size_t axis = 1; axis < 3; ++axis) required[axis] = std::max(required[axis], 1U);
  if (volume_of(request.block) > static_cast<uint64_t>(function.max_threads()) ||
      (required[0] != 0 && required != request.block)) {
    fail(cudaErrorInvalidValue, "blocks of %s threads are outside the launch bounds of kernel %s",
         extent_text(request.block).c_str(), name);
  }
  const auto most =
      static_cast<size_t>(function.attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
  if (request.shared_bytes > most) {
    fail(cudaErrorInvalidValue,
         "kernel %s may have %zu bytes of dynamic shared memory, not %zu; "
         "cudaFuncAttributeMaxDynamicSharedMemorySize raises that",
         name, most, request.shared_bytes);
  }
  if (function.kernel.shared_bytes > kMaxBlockSharedBytes) {
    fail(cudaErrorLaunchOutOfResources,
         "kernel %s has %u bytes of shared memory, and a block at most %d", name,
         function.kernel.shared_bytes, kMaxBlockSharedBytes);
  }
}

void check_cluster(const Function& function, const ptx::Launch& launch) {
  const uint32_t most = function.attribute(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) != 0
                            ? kMaxClusterBlocks
                            : kPortableClusterBlocks;
  bool fits = is_within(launch.cluster, {most, most, most}) && volume_of(launch.cluster) <= most;
  for (size_t axis = 0; fits && axis < 3; ++axis)
    fits = launch.grid[axis] % launch.cluster[axis] == 0;
  if (!fits || (function.attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH) != 0 &&
                launch.cluster != cluster_of(function, {}))) {
    fail(cudaErrorInvalidClusterSize,
         "kernel %s cannot have clusters of %s in a grid of %s: a cluster divides the grid, has at "
         "most "
         "%u blocks, and is the kernel's own if that has one",
         function.kernel.name.c_str(), extent_text(launch.cluster).c_str(),
         extent_text(launch.grid).c_str(), most);
  }
}

std::vector<std::byte> pack_arguments(const ptx::Kernel& kernel, const LaunchRequest& request) {
  std::vector<std::byte> packed(kernel.parameter_bytes);
  require(request.arguments == nullptr || request.extra == nullptr,
          "the arguments are given twice");
  if (kernel.parameters.empty()) return packed;
  if (request.extra == nullptr) {
    void** argument = &given(request.arguments);
    for (const auto& [offset, bytes] : kernel.parameters) {
      require(*argument != nullptr, "the pointer to an argument is null");
      std::memcpy(packed.data() + offset, *argument++, bytes);
    }
    return packed;
  }
  const void* buffer = nullptr;
  size_t bytes = 0;
  for (void** pair = request.extra; pair[0] != CU_LAUNCH_PARAM_END; pair += 2) {
    if (pair[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = pair[1];
    } else {
      require(pair[0] == CU_LAUNCH_PARAM_BUFFER_SIZE, "the extra arguments have an unknown key");
      bytes = given(static_cast<const size_t*>(pair[1]));
    }
  }
  require(buffer != nullptr && bytes != 0, "the extra arguments lack a buffer or its size");
  // Programs leave off the end of a large argument that the kernel will not read.
  std::memcpy(packed.data(), buffer, std::min(bytes, packed.size()));
  return packed;
}

cudaError_t error_of(const ptx::Fault& fault) {
  switch (fault.kind) {
    case ptx::Fault::kIllegalAddress:
      return cudaErrorIllegalAddress;
    case ptx::Fault::kMisaligned:
      return cudaErrorMisalignedAddress;
    case ptx::Fault::kIllegalInstruction:
      return cudaErrorIllegalInstruction;
    case ptx::Fault::kStackOverflow:
      return cudaErrorHardwareStackError;
    case ptx::Fault::kAssertion:
      return cudaErrorAssert;
    case ptx::Fault::kMemory:
      return access_error(static_cast<uma_status>(fault.status));
    default:
      return cudaErrorLaunchFailure;
  }
}

// The CPU reaches pinned memory directly, so a free must not unmap it while the kernel runs.
class PinningView : public AddressView {
 public:
  explicit PinningView(const Context& context) : context_(context) {}

  std::optional<ptx::Region> find(uint64_t address) const override {
    const RangePointer range = address_map().find(address);
    if (!range) return {};
    std::optional<ptx::Region> region = context_.region_of(*range);
    if (range->kind != Range::kPinned) return region;
    // The checker hears of an overrun of ordinary memory only if that faults.
    if (region && checker() != nullptr) region->end = range->begin + range->bytes;
    const std::lock_guard lock(mutex_);
    pinned_.insert(range);
    return region;
  }
  std::string describe(uint64_t address) const override { return context_.describe(address); }
  uint64_t version() const override { return address_map().version(); }

 private:
  const Context& context_;
  mutable std::mutex mutex_;
  mutable std::set<RangePointer> pinned_;
};

class KernelWork : public Work {
 public:
  KernelWork(ContextPointer where, FunctionPointer function, ptx::Launch launch)
      : Work(std::move(where), cudaGraphNodeTypeKernel),
        function_(std::move(function)),
        launch_(std::move(launch)) {}

  void run(uint64_t /*token*/) override {
    function_->code->program().set_heap_bytes(context->limits[CU_LIMIT_MALLOC_HEAP_SIZE]);
    const auto fault =
        run_kernel(context->device.number, PinningView(*context), launch_, context->stopping);
    if (fault && fault->kind != ptx::Fault::kCancelled)
      context->poison(error_of(*fault), fault->sentence);
  }

  std::string what() const override { return "kernel " + function_->kernel.name; }

 private:
  FunctionPointer function_;
  ptx::Launch launch_;
};

}  // namespace

ptx::Extent3 cluster_of(const Function& function, std::span<const CUlaunchAttribute> attributes) {
  for (const CUlaunchAttribute& attribute : attributes) {
    const auto& size = attribute.value.clusterDim;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) return {size.x, size.y, size.z};
  }
  ptx::Extent3 cluster{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto which =
        static_cast<CUfunction_attribute>(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis);
    cluster[axis] = std::max(function.attribute(which), 1);
  }
  return cluster;
}

WorkPointer make_launch(ContextPointer context, FunctionPointer function,
                        const LaunchRequest& request) {
  if (function->owner != context->id) {
    fail(cudaErrorInvalidResourceHandle,
         "kernel %s is of another context than the stream, which is on device %d",
         function->kernel.name.c_str(), context->device.ordinal);
  }
  check_shape(*function, request);
  const Node& node = this_node();
  const int occupancy =
      function->occupancy(static_cast<int>(volume_of(request.block)), request.shared_bytes);
  ptx::Launch launch{.kernel = &function->kernel,
                     .grid = request.grid,
                     .block = request.block,
                     .cluster = cluster_of(*function, request.attributes),
                     .dynamic_shared_bytes = static_cast<uint32_t>(request.shared_bytes),
                     .parameters = pack_arguments(function->kernel, request),
                     .is_cooperative = request.is_cooperative,
                     .multiprocessors = static_cast<uint32_t>(node.multiprocessors),
                     .max_resident_blocks = static_cast<uint32_t>(occupancy * node.multiprocessors),
                     .clock_khz = static_cast<uint32_t>(node.model.clock_khz)};
  check_cluster(*function, launch);
  // The other attributes only let a GPU start sooner, or tune its caches.
  for (const CUlaunchAttribute& attribute : request.attributes) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
      launch.is_cooperative = attribute.value.cooperative != 0;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)
      unsupported("updating a graph from a kernel");
  }
  if (launch.is_cooperative && volume_of(launch.grid) > launch.max_resident_blocks) {
    fail(cudaErrorCooperativeLaunchTooLarge, "kernel %s has %" PRIu64 " blocks, and %u fit at once",
         function->kernel.name.c_str(), volume_of(launch.grid), launch.max_resident_blocks);
  }
  launch.max_resident_blocks =
      std::max<uint32_t>(launch.max_resident_blocks, volume_of(launch.cluster));
  return std::make_shared<KernelWork>(std::move(context), std::move(function), std::move(launch));
}

void launch_in(CUstream stream, FunctionPointer function, const LaunchRequest& request) {
  const StreamPointer where = stream_at(stream);
  const WorkPointer work = make_launch(where->context, std::move(function), request);
  const auto record_events = [&](CUlaunchAttributeID id) {
    for (const CUlaunchAttribute& attribute : request.attributes) {
      if (attribute.id == id)
        look_up<Event>(attribute.value.launchCompletionEvent.event)->record(*where, false);
    }
  };
  // Streams never compete for multiprocessors, so a kernel whose turn has come has started.
  record_events(CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT);
  submit(*where, work);
  record_events(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT);
  if (this_node().launches_block && !is_capturing(*where)) synchronize(*where);
}

}  // namespace uma::cuda::api
