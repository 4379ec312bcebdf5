// Tells whether a TCP connection stays on this host.
#pragma once

#include <string>

namespace uma::media {

// For Connection::local_name(): this host, and the addresses of the socket's two ends.
std::string local_name_of(int socket);

}  // namespace uma::media
