#include "compat/cuda/core/host_work.h"

namespace uma::cuda::api {
namespace {

class CallbackWork : public Work {
 public:
  CallbackWork(ContextPointer where, std::function<void(cudaError_t)> callback)
      : Work(std::move(where), cudaGraphNodeTypeHost), callback_(std::move(callback)) {}

  void run(uint64_t /*token*/) override { callback_(cudaSuccess); }
  // When the context is only going away, so may be what the callback uses.
  void skip(uint64_t /*token*/) override {
    if (context->sticky_error() != cudaSuccess) callback_(context->sticky_error());
  }
  std::string what() const override { return "a host function"; }

 private:
  std::function<void(cudaError_t)> callback_;
};

}  // namespace

WorkPointer make_host_function(ContextPointer context, cudaHostFn_t function, void* data) {
  require(function != nullptr, "the function is null");
  return std::make_shared<CallbackWork>(std::move(context), [=](cudaError_t error) {
    if (error == cudaSuccess) function(data);
  });
}

void add_callback(Stream& stream, std::function<void(cudaError_t)> callback) {
  if (is_capturing(stream))
    fail(cudaErrorStreamCaptureUnsupported, "a callback cannot be captured; a host function can");
  submit(stream, std::make_shared<CallbackWork>(stream.context, std::move(callback)));
}

}  // namespace uma::cuda::api
