// What the media share: accepting sockets, host addresses, and the words for a lost peer.
#pragma once

#include <sys/socket.h>

#include <vector>

#include "base/fd.h"
#include "net/media/medium.h"

namespace uma::media {

// Hands over the non-blocking sockets that arrive on a listening one. It removes a Unix socket's
// file when it goes.
class SocketListener : public Listener {
 public:
  using OnSocket = std::function<void(Fd)>;

  SocketListener(Loop& loop, Fd socket, Address address, OnSocket on_socket);
  ~SocketListener() override;
  Address address() const override { return address_; }

 private:
  struct Handlers {
    OnSocket on_socket;
  };

  void accept_all();

  Fd socket_;
  Address address_;
  Watch watch_;
  Timer resume_;
  Callbacks<Handlers> handlers_;
};

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  // In numbers.
  Address to_address();
};

// Throws a Failure for a Unix address, which `medium` cannot use.
void require_host(const Address& address, const std::string& medium);
// At least one address, or a Failure. It blocks while a name is looked up.
std::vector<SocketAddress> resolve(const Address& address);

// A non-blocking TCP socket that listens at `address`, whose port it fills in.
Fd listen_tcp(Address& address);

Failure connection_lost(const std::string& cause = "the peer closed it");
Failure cannot_reach(const Address& address, const std::string& cause);

}  // namespace uma::media
