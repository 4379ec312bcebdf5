// The calls of uma_cuda.h, for libraries that join libuma's calls to CUDA's streams and pointers.
#include <uma/memory.h>
#include <uma_cuda.h>

#include "compat/cuda/core/contexts.h"
#include "compat/cuda/core/copies.h"
#include "compat/cuda/core/memory.h"
#include "compat/cuda/core/module.h"

using namespace uma::cuda::api;

namespace {

using OwnedWork = std::shared_ptr<const umaCudaWork>;

class LibraryWork : public Work {
 public:
  LibraryWork(ContextPointer where, OwnedWork work)
      : Work(std::move(where), cudaGraphNodeTypeKernel), work_(std::move(work)) {}

  void queued(Task& task) override {
    if (work_->queued != nullptr) task.token = work_->queued(work_->argument);
  }
  void run(uint64_t token) override {
    const cudaError_t error = work_->run(work_->argument, token);
    if (error != cudaSuccess) fail(error, "%s failed", work_->what);
  }
  void skip(uint64_t token) override {
    if (work_->skipped != nullptr) work_->skipped(work_->argument, token);
  }
  std::string what() const override { return work_->what; }

 private:
  OwnedWork work_;
};

}  // namespace

cudaError_t umaCudaEnqueue(cudaStream_t stream, const umaCudaWork* work) {
  return runtime_call([&] {
    const OwnedWork owned(new umaCudaWork(given(work)), [](const umaCudaWork* copy) {
      if (copy->release != nullptr) copy->release(copy->argument);
      delete copy;
    });
    require(work->run != nullptr && work->what != nullptr, "the work has no function or no name");
    const StreamPointer where = stream_at(stream);
    submit(*where, std::make_shared<LibraryWork>(where->context, owned));
  });
}

cudaError_t umaCudaGetCurrentDevice(int* uma_device) {
  return runtime_call([&] {
    given(uma_device) = -1;
    const ContextPointer context = has_started() ? find<Context>(current_handle()) : nullptr;
    if (!context) return;
    *uma_device = context->device.number;
    context->check_healthy();
  });
}

cudaError_t umaCudaGetDevice(int device, int* uma_device) {
  return runtime_call([&] { given(uma_device) = device_at(device).number; });
}

cudaError_t umaCudaTranslate(const void* pointer, size_t bytes, void** uma_pointer) {
  return runtime_call([&] { given(uma_pointer) = translate(address_of(pointer), bytes); });
}

cudaError_t umaCudaExpose(void* uma_pointer, size_t bytes, const char* name) {
  using uma::ptx::Region;
  return runtime_call([&] {
    const Device& device = current_device();
    uma_pointer_info info{sizeof info};
    check(uma_pointer_query(uma_pointer, &info));
    require(bytes != 0 && bytes <= info.bytes - (address_of(uma_pointer) - address_of(info.base)),
            "the range is not within one allocation");
    const bool is_direct = info.native != 0 || (info.flags & UMA_MODE_MASK) == UMA_MANAGED;
    address_map().add({.kind = Range::kExposed,
                       .origin = text("of %s", &given(name)),
                       .begin = address_of(uma_pointer),
                       .bytes = bytes,
                       .device = device.ordinal,
                       .path = info.device < 0 ? Region::kMulticast
                               : is_direct     ? Region::kDirect
                                               : Region::kRemote,
                       .node = info.node != this_node().id ? info.node : -1});
  });
}

cudaError_t umaCudaWithdraw(void* uma_pointer) {
  return runtime_call([&] {
    address_map().remove(allocation_at(address_of(uma_pointer), {Range::kExposed}, "exposed"));
  });
}

cudaError_t umaCudaProvideVariable(const char* name, void* memory, size_t bytes) {
  return runtime_call(
      [&] { provide_variable(&given(name), &given(static_cast<std::byte*>(memory)), bytes); });
}
