// PTX that belongs to no context. Each context loads it as a module when it first uses it.
#pragma once

#include "compat/cuda/core/module.h"

namespace uma::cuda::api {

class Library : public Object {
 public:
  static constexpr char kWhat[] = "a library";
  static constexpr cudaError_t kBadHandle = cudaErrorInvalidResourceHandle;

  explicit Library(Module::Texts texts) : texts_(std::move(texts)) {}
  ~Library() override;

  std::shared_ptr<Module> module_in(const Context& context);
  CUkernel kernel(const std::string& name);

 private:
  const Module::Texts texts_;
  std::mutex mutex_;
  // Only the table of handles holds these, so a module goes with its context.
  std::map<uint64_t, uint64_t> modules_;  // by the context's ID
  std::map<std::string, uint64_t> kernels_;
};

struct LibraryKernel : Object {
  static constexpr char kWhat[] = "a kernel of a library";
  static constexpr cudaError_t kBadHandle = cudaErrorInvalidResourceHandle;

  CUlibrary library = nullptr;
  std::string name;
};

// The handle is a module's kernel, or a library's. Null if it is neither.
FunctionPointer find_function(const Context& context, const void* handle);

}  // namespace uma::cuda::api
