// The driver's calls on streams, with their host functions and memory operations.
#include "compat/cuda/core/stream.h"

#include <algorithm>

#include "compat/cuda/core/contexts.h"
#include "compat/cuda/core/host_work.h"
#include "compat/cuda/core/words.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

namespace {

void check_stream_attribute(CUlaunchAttributeID attribute) {
  require(attribute == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW ||
              attribute == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY ||
              (attribute >= CU_LAUNCH_ATTRIBUTE_PRIORITY &&
               attribute <= CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN),
          "a stream has no such attribute");
}

CUresult queue_word_operation(CUstream stream, CUstreamBatchMemOpType type, CUdeviceptr address,
                              cuuint64_t value, unsigned int flags,
                              const char* name = __builtin_FUNCTION()) {
  // A write has the layout of a wait.
  CUstreamBatchMemOpParams operation{
      .waitValue = {.operation = type, .address = address, .value64 = value, .flags = flags}};
  return driver_call([&] { return cuStreamBatchMemOp(stream, 1, &operation, 0); }, name);
}

}  // namespace

CUresult cuStreamCreate(CUstream* stream, unsigned int flags) {
  return driver_call([&] { return cuStreamCreateWithPriority(stream, flags, 0); });
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned int flags, int priority) {
  return driver_call([&] {
    CUstream& place = given(stream);
    require_flags(flags, CU_STREAM_NON_BLOCKING);
    const Stream::Kind kind =
        flags == CU_STREAM_NON_BLOCKING ? Stream::kNonBlocking : Stream::kBlocking;
    place = create_stream(current_context(), kind, std::clamp(priority, kGreatestPriority, 0))
                ->as<CUstream>();
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return driver_call([&] {
    this_node();
    const StreamPointer found = look_up<Stream>(stream);
    destroy_stream(*found);
    found->context->check_healthy();
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return driver_call([&] { synchronize(*stream_even_if_failed(stream)); });
}

CUresult cuStreamQuery(CUstream stream) {
  return driver_call([&] {
    const StreamPointer found = stream_even_if_failed(stream);
    const bool is_done = std::ranges::all_of(pending_work(*found), &Marker::poll);
    found->context->check_healthy();
    return readiness(is_done);
  });
}

CUresult cuStreamGetFlags(CUstream stream, unsigned int* flags) {
  return driver_call([&] {
    given(flags) = stream_at(stream)->kind == Stream::kNonBlocking ? CU_STREAM_NON_BLOCKING
                                                                   : CU_STREAM_DEFAULT;
  });
}

CUresult cuStreamGetPriority(CUstream stream, int* priority) {
  return driver_call([&] {
    CUlaunchAttributeValue value{};
    check(cuStreamGetAttribute(stream, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value));
    given(priority) = value.priority;
  });
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return driver_call([&] { given(id) = stream_even_if_failed(stream)->id; });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return driver_call(
      [&] { given(context) = stream_even_if_failed(stream)->context->as<CUcontext>(); });
}

CUresult cuStreamGetDevice(CUstream stream, CUdevice* device) {
  return driver_call(
      [&] { given(device) = stream_even_if_failed(stream)->context->device.ordinal; });
}

CUresult cuStreamSetAttribute(CUstream stream, CUlaunchAttributeID attribute,
                              const CUlaunchAttributeValue* value) {
  return driver_call([&] {
    check_stream_attribute(attribute);
    const StreamPointer found = stream_at(stream);
    const std::lock_guard lock(order_mutex());
    found->attributes[attribute] = given(value);
  });
}

CUresult cuStreamGetAttribute(CUstream stream, CUlaunchAttributeID attribute,
                              CUlaunchAttributeValue* value) {
  return driver_call([&] {
    check_stream_attribute(attribute);
    const StreamPointer found = stream_at(stream);
    const std::lock_guard lock(order_mutex());
    given(value) = found->attributes[attribute];
  });
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void* data,
                             unsigned int flags) {
  return driver_call([&] {
    require_flags(flags, 0);
    require(callback != nullptr, "the callback is null");
    add_callback(*stream_at(stream),
                 [=](cudaError_t error) { callback(stream, static_cast<CUresult>(error), data); });
  });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return driver_call([&] {
    const StreamPointer where = stream_at(stream);
    submit(*where, make_host_function(where->context, function, data));
  });
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                             unsigned int flags) {
  return queue_word_operation(stream, CU_STREAM_MEM_OP_WAIT_VALUE_32, address, value, flags);
}

CUresult cuStreamWaitValue64(CUstream stream, CUdeviceptr address, cuuint64_t value,
                             unsigned int flags) {
  return queue_word_operation(stream, CU_STREAM_MEM_OP_WAIT_VALUE_64, address, value, flags);
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                              unsigned int flags) {
  return queue_word_operation(stream, CU_STREAM_MEM_OP_WRITE_VALUE_32, address, value, flags);
}

CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr address, cuuint64_t value,
                              unsigned int flags) {
  return queue_word_operation(stream, CU_STREAM_MEM_OP_WRITE_VALUE_64, address, value, flags);
}

CUresult cuStreamBatchMemOp(CUstream stream, unsigned int count,
                            CUstreamBatchMemOpParams* operations, unsigned int flags) {
  return driver_call([&] {
    require_flags(flags, 0);
    const StreamPointer where = stream_at(stream);
    std::vector<WorkPointer> batch;
    for (const CUstreamBatchMemOpParams& operation : array_of(operations, count))
      batch.push_back(make_word_operation(where->context, operation));
    for (const WorkPointer& work : batch) submit(*where, work);
  });
}
