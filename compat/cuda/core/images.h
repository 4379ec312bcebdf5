// The device code that is embedded in the program, which contexts load when it is first used.
#pragma once

#include "compat/cuda/core/module.h"

namespace uma::cuda::api {

struct Image;

// Constructors call these before main, and they do not start CUDA. The relocatable images of one
// program or library are linked with each other.
Image& register_image(const void* wrapper, bool is_relocatable);
void register_kernel(Image& image, const void* stub, const char* name);
void register_variable(Image& image, void* shadow, const char* name, size_t bytes);
// The shadows in this range are managed variables: host and devices share them.
void register_managed_range(const void* begin, const void* end);

// `stub` may also be the handle of a kernel.
FunctionPointer function_for(Context& context, const void* stub);
std::span<std::byte> variable_for(Context& context, const void* shadow);

}  // namespace uma::cuda::api
