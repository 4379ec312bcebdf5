#include "net/media/sockets.h"

#include <netdb.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace uma::media {
namespace {

constexpr int kAcceptsPerRound = 64;
constexpr Duration kRetryAcceptAfter = 50ms;

}  // namespace

SocketListener::SocketListener(Loop& loop, Fd socket, Address address, OnSocket on_socket)
    : socket_(std::move(socket)),
      address_(std::move(address)),
      watch_(loop, socket_.get(), [this] { accept_all(); }),
      resume_(loop, [this] { watch_.set_paused(false); }),
      handlers_({std::move(on_socket)}) {}

SocketListener::~SocketListener() {
  if (address_.is_unix()) unlink(address_.path.c_str());
}

void SocketListener::accept_all() {
  for (int i = 0; i < kAcceptsPerRound; ++i) {
    Fd socket(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (socket) {
      if (!handlers_.call(&Handlers::on_socket, std::move(socket))) return;
      continue;
    }
    if (errno != EAGAIN && errno != ECONNABORTED) {
      // Out of descriptors or memory. The socket stays readable, so waiting on it would spin.
      watch_.set_paused(true);
      resume_.set_after(kRetryAcceptAfter);
    }
    return;
  }
}

Address SocketAddress::to_address() {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (getnameinfo(get(), size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return {.host = "unknown"};
  }
  return {.host = host.data(), .port = static_cast<uint16_t>(std::stoi(port.data()))};
}

void require_host(const Address& address, const std::string& medium) {
  if (!address.is_unix()) return;
  throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                "the " + medium + " medium needs HOST:PORT, not " + address.to_string());
}

std::vector<SocketAddress> resolve(const Address& address) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  const int error =
      getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &list);
  if (error != 0) {
    throw Failure(UMA_ERROR_SYSTEM,
                  "cannot find the host " + address.host + ": " + gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(list, freeaddrinfo);
  std::vector<SocketAddress> found;
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    found.push_back({.size = entry->ai_addrlen});
    std::memcpy(&found.back().storage, entry->ai_addr, entry->ai_addrlen);
  }
  return found;
}

Fd listen_tcp(Address& address) {
  for (SocketAddress& local : resolve(address)) {
    Fd fd(socket(local.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const int on = 1;
    if (fd && setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(fd.get(), local.get(), local.size) == 0 && listen(fd.get(), SOMAXCONN) == 0 &&
        getsockname(fd.get(), local.get(), &local.size) == 0) {
      address.port = local.to_address().port;
      return fd;
    }
    // Were another of the name's addresses taken instead, its dialers would reach that process.
    if (errno == EADDRINUSE) break;
  }
  throw_errno("cannot listen on " + address.to_string());
}

Failure connection_lost(const std::string& cause) {
  return {UMA_ERROR_NODE_LOST, "the connection ended: " + cause};
}

Failure cannot_reach(const Address& address, const std::string& cause) {
  return {UMA_ERROR_NODE_LOST, "cannot reach " + address.to_string() + ": " + cause};
}

}  // namespace uma::media
