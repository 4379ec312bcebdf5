// The driver's calls that link and load PTX text.
#include "compat/cuda/core/contexts.h"
#include "compat/cuda/driver/jit.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

namespace {

struct Link : Object {
  static constexpr char kWhat[] = "the state of a link";
  static constexpr cudaError_t kBadHandle = cudaErrorInvalidResourceHandle;

  Link(uint64_t context_id, const JitReport& asked) : Object(context_id), report(asked) {}

  JitReport report;
  std::string image;
};

void load_module(CUmodule* module, std::string_view image, const std::string& name) {
  const ContextPointer context = current_context();
  hand_out(module, load_texts(*context, parse_image(image, name)));
}

void add_to_link(CUlinkState state, CUjitInputType type, const std::string& bytes,
                 const char* name) {
  const auto link = look_up<Link>(state);
  link->report.watch([&] {
    if (type > CU_JIT_INPUT_FATBINARY) unsupported("linking an object, a library or NVVM");
    const std::string_view added = text_of_bytes(bytes);
    uma::ptx::Module::parse_in_place(added, name != nullptr ? name : "the input");
    link->image.append(link->image.empty() ? "" : kNextText).append(added);
  });
}

}  // namespace

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  return driver_call([&] {
    const std::string bytes = read_image(path);
    load_module(module, text_of_bytes(bytes), path);
  });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return driver_call([&] { load_module(module, text_of_image(image), "the module"); });
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned int count,
                            CUjit_option* options, void** values) {
  return driver_call([&] {
    JitReport(count, options, values).watch([&] {
      load_module(module, text_of_image(image), "the module");
    });
  });
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) {
  return driver_call([&] { return cuModuleLoadData(module, image); });
}

// Kernels that are queued keep their code.
CUresult cuModuleUnload(CUmodule module) {
  return driver_call([&] { retire(look_up<Module>(module)->handle); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return driver_call([&] {
    const auto found = look_up<Module>(module);
    for (const ContextPointer& context : all_contexts()) {
      if (context->id != found->owner) continue;
      given(function) = found->function(*context, &given(name))->as<CUfunction>();
      return;
    }
    fail(cudaErrorContextIsDestroyed, "another thread destroyed the module's context");
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* pointer, size_t* bytes, CUmodule module, const char* name) {
  return driver_call([&] {
    const std::span<std::byte> memory = look_up<Module>(module)->variable(&given(name));
    if (pointer != nullptr) *pointer = address_of(memory.data());
    if (bytes != nullptr) *bytes = memory.size();
  });
}

// Loading never waits for running kernels, which is what programs fear of lazy loading.
CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  return driver_call([&] { given(mode) = CU_MODULE_EAGER_LOADING; });
}

CUresult cuLinkCreate(unsigned int count, CUjit_option* options, void** values,
                      CUlinkState* state) {
  return driver_call([&] {
    hand_out(state,
             std::make_shared<Link>(current_context()->id, JitReport(count, options, values)));
  });
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void* data, size_t bytes,
                       const char* name, unsigned int /*count*/, CUjit_option* /*options*/,
                       void** /*values*/) {
  return driver_call([&] {
    add_to_link(state, type, std::string(&given(static_cast<const char*>(data)), bytes), name);
  });
}

CUresult cuLinkAddFile(CUlinkState state, CUjitInputType type, const char* path,
                       unsigned int /*count*/, CUjit_option* /*options*/, void** /*values*/) {
  return driver_call([&] { add_to_link(state, type, read_image(path), path); });
}

CUresult cuLinkComplete(CUlinkState state, void** image, size_t* bytes) {
  return driver_call([&] {
    const auto link = look_up<Link>(state);
    link->report.watch([&] { require(!link->image.empty(), "nothing has been added"); });
    given(image) = link->image.data();
    if (bytes != nullptr) *bytes = link->image.size() + 1;
  });
}

CUresult cuLinkDestroy(CUlinkState state) {
  return driver_call([&] { retire(look_up<Link>(state)->handle); });
}
