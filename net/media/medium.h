// The one interface of shm, tcp, verbs and ucx: connections that carry messages in order.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/callbacks.h"
#include "base/failure.h"
#include "net/loop/loop.h"
#include "net/media/address.h"
#include "protocol/link/message.h"

namespace uma::media {

// Destroying a connection closes it, and may be done from any of its handlers.
class Connection : public Sink {
 public:
  struct Handlers {
    // The bytes last until it returns. On shm the peer can still change them: copy, then check.
    std::function<void(Bytes)> on_message;
    // There is room again, after send() took fewer messages than it was given.
    std::function<void()> on_writable;
    // The last call: the peer closed or died, or was never reached.
    std::function<void(const Failure&)> on_close;
  };

  // Call it before returning to the loop.
  void set_handlers(Handlers handlers) { handlers_.set(std::move(handlers)); }
  // The other end, for the log.
  virtual std::string peer() const = 0;
  // This end's IP address, once a tcp connection is made.
  virtual std::string local_host() { return {}; }
  // Empty unless the connection is made and stays on this host. Its two ends then give the same
  // name, which they do not if something relays between them.
  virtual std::string local_name() { return {}; }

 protected:
  Callbacks<Handlers> handlers_;
};

class Listener {
 public:
  using OnAccept = std::function<void(std::unique_ptr<Connection>)>;

  virtual ~Listener() = default;
  // With the port that it really has.
  virtual Address address() const = 0;
};

// Listeners and connections may outlive the medium that made them.
class Medium {
 public:
  virtual ~Medium() = default;

  // Throws a Failure if it cannot listen there. shm takes unix:PATH, and the others HOST:PORT.
  virtual std::unique_ptr<Listener> listen(const Address& address,
                                           Listener::OnAccept on_accept) = 0;
  // Returns at once. The connection may take no message until it is made. If it cannot be made,
  // either this throws a Failure or on_close says why.
  virtual std::unique_ptr<Connection> dial(const Address& address) = 0;
};

struct Config {
  std::string name = "tcp";  // shm, tcp, verbs or ucx
  // For verbs and ucx. By default they follow from the address.
  std::string device;  // such as mlx5_0
  int port = 0;        // of the device, from 1
  int gid_index = -1;

  bool operator==(const Config&) const = default;
};

// A loop's platform that is also a Network has media of its own, in place of the host's.
class Network {
 public:
  virtual ~Network() = default;
  virtual std::shared_ptr<Medium> open(const Config& config) = 0;
};

// Throws a Failure that says what to install or fix if the medium cannot be used here.
std::shared_ptr<Medium> open(Loop& loop, const Config& config);

}  // namespace uma::media
