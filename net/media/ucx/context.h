// Starts UCX on the devices that a medium's configuration chooses.
#pragma once

#include <ucp/api/ucp.h>

#include "net/media/sockets.h"

namespace uma::media {

using UcxContext = std::unique_ptr<ucp_context, void (*)(ucp_context_h)>;

UcxContext open_context(const Config& config, const SocketAddress& local);

// Throws a Failure, "UCX cannot <what>", unless the status is UCS_OK.
void require(ucs_status_t status, const std::string& what);

}  // namespace uma::media
