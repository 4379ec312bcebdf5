// The service that shows what a node did: to its programs, and in its reports to the manager.
#pragma once

#include "node/core/service.h"

namespace uma::node {

std::unique_ptr<Service> make_profile_service(const Context& context);

}  // namespace uma::node
