// Managed memory: this node's directories, its copies of blocks, and its programs' faults.
#pragma once

#include "node/core/service.h"
#include "node/memory/hbm.h"

namespace uma::node {

std::unique_ptr<Service> make_managed_service(const Context& context, Hbm& hbm);

}  // namespace uma::node
