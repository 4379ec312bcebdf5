// Keeps sparse memory from taking more pages than the host has.
//
// Programs may allocate far more than they touch, so it is the touch that has to fail. When the
// host is nearly full, the node refuses every page that does not exist yet, and diverts native
// accesses so that they meet the refusal too.
#pragma once

#include "node/memory/diversions.h"
#include "node/memory/host_memory.h"

namespace uma::node {

std::unique_ptr<Service> make_host_guard(const Context& context, Hbm& hbm, Diversions& diversions,
                                         HostMemory host);

}  // namespace uma::node
