#include "net/media/local_name.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/host.h"
#include "base/interfaces.h"

namespace uma::media {
namespace {

struct SocketEnd {
  bool is_loopback() const { return host.starts_with("127.") || host == "::1"; }
  std::string text() const { return host + " " + std::to_string(port) + " "; }

  std::string host;  // empty if it is unknown
  uint16_t port = 0;
};

template <class Ask>
SocketEnd socket_end(int socket, const Ask& ask) {
  sockaddr_in6 address{};  // IPv4's is shorter, and has its port in the same place
  socklen_t size = sizeof address;
  if (ask(socket, reinterpret_cast<sockaddr*>(&address), &size) != 0) return {};
  SocketEnd end{numeric_host(reinterpret_cast<sockaddr*>(&address)), ntohs(address.sin6_port)};
  // That is how a listener on "::" sees both ends of an IPv4 connection.
  constexpr std::string_view kMapped = "::ffff:";
  if (end.host.starts_with(kMapped)) end.host.erase(0, kMapped.size());
  return end;
}

}  // namespace

std::string local_name_of(int socket) {
  const SocketEnd near = socket_end(socket, getsockname);
  const SocketEnd far = socket_end(socket, getpeername);
  // Linux dials each of its own addresses from that same address.
  if (far.host.empty() || (!far.is_loopback() && far.host != near.host)) return {};
  return std::min(near.text(), far.text()) + std::max(near.text(), far.text()) + host_identity();
}

}  // namespace uma::media
