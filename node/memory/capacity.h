// The service that says which pools there are, and how full a device is.
#pragma once

#include "node/core/service.h"
#include "node/memory/hbm.h"

namespace uma::node {

std::unique_ptr<Service> make_capacity(const Context& context, Hbm& hbm);

}  // namespace uma::node
