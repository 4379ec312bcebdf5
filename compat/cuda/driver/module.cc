// The driver's calls that link and load PTX text.
#include "compat/cuda/core/module.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "compat/cuda/core/contexts.h"
#include "compat/cuda/core/stream.h"

using namespace uma::cuda;
using namespace uma::cuda::api;

namespace {

// A linked image is its texts, with this comment between them.
constexpr std::string_view kNextText = "\n// uma: next module\n";

// What the caller wants to be told. The other options tune a compiler, and there is none.
class JitReport {
 public:
  JitReport(unsigned count, CUjit_option* options, void** values)
      : options_(array_of(options, count)), values_(array_of(values, count)) {
    write(CU_JIT_INFO_LOG_BUFFER, "");
    write(CU_JIT_ERROR_LOG_BUFFER, "");
  }

  template <class Body>
  void watch(const Body& body) {
    try {
      body();
    } catch (const std::exception& exception) {
      write(CU_JIT_ERROR_LOG_BUFFER, exception.what());
      throw;
    }
    const float milliseconds =
        std::chrono::duration<float, std::milli>(uma::Clock::now() - start_).count();
    if (void** time = value_for(CU_JIT_WALL_TIME))
      std::memcpy(static_cast<void*>(time), &milliseconds, sizeof milliseconds);
  }

 private:
  void** value_for(int option) const {
    const auto found = std::ranges::find(options_, option);
    return found != options_.end() ? &values_[found - options_.begin()] : nullptr;
  }

  // A buffer's size is the next option by number.
  void write(CUjit_option log, const char* words) const {
    void** buffer = value_for(log);
    void** bytes = value_for(log + 1);
    if (buffer != nullptr && bytes != nullptr && *buffer != nullptr)
      std::snprintf(static_cast<char*>(*buffer), static_cast<unsigned>(address_of(*bytes)), "%s",
                    words);
  }

  std::span<CUjit_option> options_;
  std::span<void*> values_;
  uma::TimePoint start_ = uma::Clock::now();
};

struct Link : Object {
  static constexpr char kWhat[] = "the state of a link";
  static constexpr cudaError_t kBadHandle = cudaErrorInvalidResourceHandle;

  Link(uint64_t context_id, const JitReport& asked) : Object(context_id), report(asked) {}

  JitReport report;
  std::string image;
};

std::string read_image(const char* path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(&given(path), "re"), std::fclose);
  std::string image;
  std::vector<char> part(1 << 16);
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0 &&
         image.size() <= uma::ptx::kMaxModuleBytes)
    image.append(part.data(), std::fread(part.data(), 1, part.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0)
    fail(cudaErrorFileNotFound, "cannot read %s: %s", path, std::strerror(errno));
  return image;
}

// Bytes from outside cannot be a wrapper, which has a pointer in it.
std::string_view text_of_bytes(const std::string& bytes) {
  if (bytes.starts_with("\xB1\x43\x62\x46"))
    fail(cudaErrorInvalidKernelImage, "the image is not PTX text");
  return text_of_image(bytes.c_str());
}

void load_module(CUmodule* module, std::string_view image, const std::string& name) {
  const ContextPointer context = current_context();
  const auto code = std::make_shared<LinkedCode>(*context);
  Module::Texts texts;
  for (size_t begin = 0; begin <= image.size();) {
    const size_t end = std::min(image.find(kNextText, begin), image.size());
    code->add(texts.emplace_back(
        uma::ptx::Module::parse(std::string(image.substr(begin, end - begin)), name)));
    begin = end + kNextText.size();
  }
  hand_out(module, std::make_shared<Module>(*context, code, std::move(texts)));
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
