// Letting a context's kernels reach the memory of another GPU of the node.
#pragma once

#include "compat/cuda/core/context.h"

namespace uma::cuda::api {

void enable_peer_access(Context& context, const Device& peer);
void disable_peer_access(Context& context, const Device& peer);

}  // namespace uma::cuda::api
