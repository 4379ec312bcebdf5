// PTX that is loaded in a context, and its kernels.
#pragma once

#include "compat/cuda/core/context.h"
#include "ptx/link/program.h"

namespace uma::cuda::api {

// Modules that are linked with each other, and the memory of their variables.
class LinkedCode : private ptx::Storage {
 public:
  explicit LinkedCode(const Context& context);
  ~LinkedCode() override;

  // Fails if the module is for another GPU.
  void add(const std::shared_ptr<const ptx::Module>& module);
  ptx::Program& program() { return *program_; }

 private:
  std::byte* allocate(size_t bytes, const std::string& name) override;
  void release(std::byte* memory) noexcept override;
  void note_heap(std::byte* memory, size_t bytes) override;

  const Device& device_;
  const uint64_t context_id_;
  std::unique_ptr<ptx::Program> program_;
};

// From now on, modules find their global variable of that name there.
void provide_variable(const std::string& name, void* memory, size_t bytes);

class Function : public Object {
 public:
  static constexpr char kWhat[] = "a kernel";
  static constexpr cudaError_t kBadHandle = cudaErrorInvalidResourceHandle;

  Function(const Context& context, std::shared_ptr<LinkedCode> linked, const ptx::Kernel& decoded);

  int attribute(CUfunction_attribute which) const;
  void set_attribute(CUfunction_attribute which, int value);
  int max_threads() const;
  // How many such blocks fit on one multiprocessor.
  int occupancy(int threads, size_t dynamic_shared_bytes) const;

  const std::shared_ptr<LinkedCode> code;
  const ptx::Kernel& kernel;
  const std::string symbol;

 private:
  std::array<std::atomic<int>, CU_FUNC_ATTRIBUTE_MAX> attributes_{};
};
using FunctionPointer = std::shared_ptr<Function>;

class Module : public Object {
 public:
  static constexpr char kWhat[] = "a module";
  static constexpr cudaError_t kBadHandle = cudaErrorInvalidResourceHandle;

  using Texts = std::vector<std::shared_ptr<const ptx::Module>>;

  // The code has them already. There is at least one.
  Module(const Context& context, std::shared_ptr<LinkedCode> code, Texts texts);
  ~Module() override;

  // The context is the module's own.
  FunctionPointer function(const Context& context, const std::string& name);
  std::span<std::byte> variable(const std::string& name);

 private:
  const std::shared_ptr<LinkedCode> code_;
  const Texts texts_;
  std::mutex mutex_;
  std::map<std::string, FunctionPointer> functions_;
};

// Links the texts with each other.
std::shared_ptr<Module> load_texts(const Context& context, const Module::Texts& texts);

// How the struct begins in which a compiler wraps an image.
inline constexpr char kWrapperMark[] = "\xB1\x43\x62\x46";
// The PTX text that an image is or wraps. It fails on one of NVIDIA's binaries.
std::string_view text_of_image(const void* image);

}  // namespace uma::cuda::api
