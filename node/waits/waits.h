// Tells the manager what each program here is waiting for.
#pragma once

#include "node/core/service.h"

namespace uma::node {

std::unique_ptr<Service> make_wait_service(const Context& context);

}  // namespace uma::node
