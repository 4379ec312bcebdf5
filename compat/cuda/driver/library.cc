// The driver's calls on libraries and their kernels. Libraries' own options change nothing here.
#include "compat/cuda/core/library.h"

#include "compat/cuda/core/contexts.h"
#include "compat/cuda/driver/jit.h"

using namespace uma::cuda::api;

namespace {

FunctionPointer kernel_in(const Context& context, CUkernel kernel) {
  look_up<LibraryKernel>(kernel);
  return find_function(context, kernel);
}

// The current context, if that is on the device, or else its primary one.
FunctionPointer kernel_on(CUdevice device, CUkernel kernel) {
  const ContextPointer current = find<Context>(current_handle());
  return kernel_in(
      current && current->device.ordinal == device ? *current : *hold_primary(device_at(device)),
      kernel);
}

}  // namespace

CUresult cuLibraryLoadData(CUlibrary* library, const void* code, CUjit_option* jit_options,
                           void** jit_values, unsigned int jit_count, CUlibraryOption* /*options*/,
                           void** /*values*/, unsigned int /*count*/) {
  return driver_call([&] {
    this_node();
    JitReport(jit_count, jit_options, jit_values).watch([&] {
      hand_out(library, std::make_shared<Library>(parse_image(text_of_image(code), "the library")));
    });
  });
}

CUresult cuLibraryLoadFromFile(CUlibrary* library, const char* path, CUjit_option* jit_options,
                               void** jit_values, unsigned int jit_count,
                               CUlibraryOption* /*options*/, void** /*values*/,
                               unsigned int /*count*/) {
  return driver_call([&] {
    this_node();
    JitReport(jit_count, jit_options, jit_values).watch([&] {
      const std::string bytes = read_image(path);
      hand_out(library, std::make_shared<Library>(parse_image(text_of_bytes(bytes), path)));
    });
  });
}

CUresult cuLibraryUnload(CUlibrary library) {
  return driver_call([&] { retire(look_up<Library>(library)->handle); });
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return driver_call([&] { given(kernel) = look_up<Library>(library)->kernel(&given(name)); });
}

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  return driver_call([&] {
    given(module) = look_up<Library>(library)->module_in(*current_context())->as<CUmodule>();
  });
}

CUresult cuLibraryGetGlobal(CUdeviceptr* pointer, size_t* bytes, CUlibrary library,
                            const char* name) {
  return driver_call([&] {
    CUmodule module = nullptr;
    check(cuLibraryGetModule(&module, library));
    return cuModuleGetGlobal(pointer, bytes, module, name);
  });
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return driver_call(
      [&] { given(function) = kernel_in(*current_context(), kernel)->as<CUfunction>(); });
}

CUresult cuKernelGetLibrary(CUlibrary* library, CUkernel kernel) {
  return driver_call([&] { given(library) = look_up<LibraryKernel>(kernel)->library; });
}

CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  return driver_call([&] { given(name) = look_up<LibraryKernel>(kernel)->name.c_str(); });
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice device) {
  return driver_call([&] { given(value) = kernel_on(device, kernel)->attribute(attribute); });
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice device) {
  return driver_call([&] { kernel_on(device, kernel)->set_attribute(attribute, value); });
}
