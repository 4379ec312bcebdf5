#include "compat/cuda/core/library.h"

#include <algorithm>

namespace uma::cuda::api {

Library::~Library() {
  for (const auto& [context, module] : modules_) retire(module);
  for (const auto& [name, made] : kernels_) retire(made);
}

std::shared_ptr<Module> Library::module_in(const Context& context) {
  const std::lock_guard lock(mutex_);
  uint64_t& known = modules_[context.id];
  std::shared_ptr<Module> module = find<Module>(pointer_to(known));
  if (module) return module;
  publish(module = load_texts(context, texts_));
  known = module->handle;
  return module;
}

CUkernel Library::kernel(const std::string& name) {
  const bool is_defined = std::ranges::any_of(texts_, [&](const auto& each) {
    const ptx::Function* function = each->find_function(name);
    return function != nullptr && function->is_kernel;
  });
  if (!is_defined)
    fail(cudaErrorSymbolNotFound, "%s has no kernel %s", texts_[0]->name.c_str(), name.c_str());
  const std::lock_guard lock(mutex_);
  uint64_t& known = kernels_[name];
  if (known == 0) {
    const auto made = std::make_shared<LibraryKernel>();
    made->library = as<CUlibrary>();
    made->name = name;
    publish(made);
    known = made->handle;
  }
  return static_cast<CUkernel>(pointer_to(known));
}

FunctionPointer find_function(const Context& context, const void* handle) {
  const auto kernel = find<LibraryKernel>(handle);
  if (!kernel) return find<Function>(handle);
  return look_up<Library>(kernel->library)->module_in(context)->function(context, kernel->name);
}

}  // namespace uma::cuda::api
