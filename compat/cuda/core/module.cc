#include "compat/cuda/core/module.h"

#include <algorithm>
#include <cstring>

#include "compat/cuda/core/memory.h"
#include "compat/cuda/core/recording.h"

namespace uma::cuda::api {
namespace {

// Registers never run out here, so every kernel says that it has as many as allow full occupancy.
constexpr int kRegistersOfAnyKernel = 32;

struct ProvidedVariables {
  std::mutex mutex;
  std::map<std::string, std::span<std::byte>> memory;
};

ProvidedVariables& provided_variables() {
  static auto& variables = *new ProvidedVariables;
  return variables;
}

}  // namespace

LinkedCode::LinkedCode(const Context& context)
    : device_(context.device),
      context_id_(context.id),
      program_(std::make_unique<ptx::Program>(static_cast<ptx::Storage&>(*this),
                                              checker() != nullptr)) {}

// The program gives its memory back while this is still a Storage.
LinkedCode::~LinkedCode() { program_.reset(); }

void LinkedCode::add(const std::shared_ptr<const ptx::Module>& module) {
  const GpuModel& model = this_node().model;
  const auto own = static_cast<unsigned>(model.major * 10 + model.minor);
  if (module->target > own || (module->is_target_specific && module->target != own)) {
    throw Error(
        cudaErrorNoKernelImageForDevice,
        text("%s is for sm_%u%s, and this fabric's GPUs are sm_%u; rebuild it with -arch=sm_%u",
             module->name.c_str(), module->target, module->is_target_specific ? "a" : "", own, own),
        Error::kAlwaysPrinted);
  }
  program_->add(module);
  const std::lock_guard lock(provided_variables().mutex);
  for (const auto& [name, memory] : provided_variables().memory) {
    const ptx::Variable* variable = module->find_variable(name);
    if (variable == nullptr || variable->linkage == ptx::Linkage::kExternal) continue;
    if (variable->bytes > memory.size()) {
      fail(cudaErrorInvalidKernelImage,
           "%s was built for another release of the library that has %s", module->name.c_str(),
           name.c_str());
    }
    program_->bind(*module, name, memory.data());
  }
}

std::byte* LinkedCode::allocate(size_t bytes, const std::string& name) {
  Range range = allocate_fabric(Range::kVariable, device_, std::max<size_t>(bytes, 1));
  range.origin = "of " + name;
  range.context_id = context_id_;
  auto* memory = static_cast<std::byte*>(pointer_to(range.begin));
  address_map().add(std::move(range));
  record_name(memory, name);
  return memory;
}

void LinkedCode::note_heap(std::byte* memory, size_t bytes) { record_heap(memory, bytes); }

void LinkedCode::release(std::byte* memory) noexcept {
  const RangePointer range = address_map().find(address_of(memory));
  if (range && range->context_id == context_id_) address_map().remove(range);
}

void provide_variable(const std::string& name, void* memory, size_t bytes) {
  address_map().add({Range::kManaged, "of " + name, address_of(memory), bytes, 0});
  const std::lock_guard lock(provided_variables().mutex);
  provided_variables().memory[name] = {static_cast<std::byte*>(memory), bytes};
}

Function::Function(const Context& context, std::shared_ptr<LinkedCode> linked,
                   const ptx::Kernel& decoded)
    : Object(context.id), code(std::move(linked)), kernel(decoded), symbol(kernel.function->name) {
  const auto shared = static_cast<int>(kernel.shared_bytes);
  const GpuModel& model = this_node().model;
  attributes_[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = max_threads();
  attributes_[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = shared;
  attributes_[CU_FUNC_ATTRIBUTE_NUM_REGS] = kRegistersOfAnyKernel;
  attributes_[CU_FUNC_ATTRIBUTE_PTX_VERSION] = static_cast<int>(kernel.module->target);
  attributes_[CU_FUNC_ATTRIBUTE_BINARY_VERSION] = model.major * 10 + model.minor;
  attributes_[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] =
      std::max(kDefaultSharedBytes - shared, 0);
  attributes_[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = -1;
  for (int axis = 0; axis < 3; ++axis) {
    attributes_[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis] =
        static_cast<int>(kernel.function->required_cluster[axis]);
  }
}

int Function::attribute(CUfunction_attribute which) const {
  require(static_cast<size_t>(which) < attributes_.size(), "there is no such attribute");
  return attributes_[which];
}

void Function::set_attribute(CUfunction_attribute which, int value) {
  require(which >= CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
              which < CU_FUNC_ATTRIBUTE_MAX && which != CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET,
          "that attribute cannot be set");
  const bool is_carveout = which == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT;
  const int most = which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
                       ? kMaxBlockSharedBytes - static_cast<int>(kernel.shared_bytes)
                   : is_carveout ? 100
                                 : 16;
  if (value < (is_carveout ? -1 : 0) || value > most)
    fail(cudaErrorInvalidValue, "for kernel %s it can be at most %d, not %d", kernel.name.c_str(),
         most, value);
  attributes_[which] = value;
}

int Function::max_threads() const {
  uint64_t most = kMaxBlockThreads;
  for (const ptx::Extent3& bound :
       {kernel.function->max_threads, kernel.function->required_threads}) {
    uint64_t threads = 1;
    for (const uint32_t size : bound) threads *= std::clamp<uint32_t>(size, 1, kMaxBlockThreads);
    if (bound[0] != 0) most = std::min(most, threads);
  }
  return static_cast<int>(most);
}

int Function::occupancy(int threads, size_t dynamic_shared_bytes) const {
  require(threads > 0, "a block has at least one thread");
  if (threads > max_threads() ||
      dynamic_shared_bytes >
          static_cast<size_t>(attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES))) {
    return 0;
  }
  const auto shared =
      static_cast<int>(kernel.shared_bytes + dynamic_shared_bytes + 127) / 128 * 128;
  return std::min(
      {kMaxMultiprocessorBlocks, kMaxMultiprocessorThreads / ((threads + 31) / 32 * 32),
       (kMaxBlockSharedBytes + kReservedSharedBytes) / (shared + kReservedSharedBytes)});
}

Module::Module(const Context& context, std::shared_ptr<LinkedCode> code, Texts texts)
    : Object(context.id), code_(std::move(code)), texts_(std::move(texts)) {}

Module::~Module() {
  for (const auto& [name, made] : functions_) retire(made->handle);
}

FunctionPointer Module::function(const Context& context, const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (const auto entry = functions_.find(name); entry != functions_.end()) return entry->second;
  // Variables get their first values now, which are there for every thread from the start.
  const LoggedAs logged(LoggedAs::Nothing{});
  for (const auto& each : texts_) {
    const ptx::Kernel* kernel = code_->program().find_kernel(*each, name);
    if (kernel == nullptr) continue;
    auto made = std::make_shared<Function>(context, code_, *kernel);
    publish(made);
    return functions_[name] = made;
  }
  fail(cudaErrorSymbolNotFound, "%s has no kernel %s", texts_[0]->name.c_str(), name.c_str());
}

std::span<std::byte> Module::variable(const std::string& name) {
  const LoggedAs logged(LoggedAs::Nothing{});
  for (const auto& each : texts_) {
    if (const auto memory = code_->program().find_variable(*each, name)) return *memory;
  }
  fail(cudaErrorSymbolNotFound, "%s has no variable %s", texts_[0]->name.c_str(), name.c_str());
}

std::shared_ptr<Module> load_texts(const Context& context, const Module::Texts& texts) {
  const auto code = std::make_shared<LinkedCode>(context);
  for (const auto& each : texts) code->add(each);
  return std::make_shared<Module>(context, code, texts);
}

std::string_view text_of_image(const void* image) {
  struct Wrapper {
    uint32_t magic;
    uint32_t version;
    const void* data;
  };
  require(image != nullptr, "the image is null");
  // None of these marks has a NUL, so a shorter text is not read past its end.
  const auto begins_with = [&](const char* mark) {
    return std::strncmp(static_cast<const char*>(image), mark, 4) == 0;
  };
  if (begins_with(kWrapperMark)) {
    Wrapper wrapper{};
    std::memcpy(&wrapper, image, sizeof wrapper);
    image = wrapper.data;
    require(image != nullptr, "the image is empty");
  }
  if (begins_with("\x50\xED\x55\xBA") || begins_with("\177ELF")) {
    throw Error(cudaErrorNoKernelImageForDevice,
                "the code is a fatbin or cubin of NVIDIA's compiler, and UMA runs only PTX text; "
                "rebuild it with uma-nvcc",
                Error::kAlwaysPrinted);
  }
  return static_cast<const char*>(image);
}

}  // namespace uma::cuda::api
