// Says what each program here is waiting for, and which have ended.
#pragma once

#include "node/core/service.h"

namespace uma::node {

std::unique_ptr<Service> make_wait_service(const Context& context);

// For a tool that cannot reach the manager. Throws a Failure unless `user` is the node's own.
void answer_survey(int socket, uint32_t user, const messages::NodeWaits& waits);

}  // namespace uma::node
