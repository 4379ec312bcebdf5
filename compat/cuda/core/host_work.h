// The program's own functions, as work of a stream.
#pragma once

#include "compat/cuda/core/stream.h"

namespace uma::cuda::api {

WorkPointer make_host_function(ContextPointer context, cudaHostFn_t function, void* data);
// Unlike a host function, it also runs after a failure, and is given the error.
void add_callback(Stream& stream, std::function<void(cudaError_t)> callback);

}  // namespace uma::cuda::api
