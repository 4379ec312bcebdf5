// A link bound to an authenticated connection and a loop, which flushes it and keeps its time.
#pragma once

#include "net/media/medium.h"
#include "protocol/link/handshake.h"
#include "protocol/link/link.h"

namespace uma {

// Where a link may go unsealed, if the peer allows it too.
enum class PlainLinks { kNowhere, kOnThisHost, kAnywhere };

struct EndpointConfig {
  ClusterKey key;
  std::string hello;  // for the peer's Endpoint::peer_hello(); authenticated, but not secret
  LinkConfig link;
  PlainLinks plain = PlainLinks::kNowhere;
  Duration handshake_limit = 10s;
  size_t max_handshakes = 1024;  // at an acceptor; one more ends the oldest
};

// A loop's platform that is also one of these sees every link of that loop.
class LinkObserver {
 public:
  virtual ~LinkObserver() = default;
  virtual void on_flushed(const Link& link) = 0;
};

// It may be destroyed from any handler, its link's included. It then sends what it can at once.
class Endpoint {
 public:
  using OnClose = std::function<void(const Failure&)>;

  Endpoint(Loop& loop, std::unique_ptr<media::Connection> connection, const LinkConfig& config,
           std::string peer_hello);
  ~Endpoint();

  // Set its handlers before returning to the loop.
  Link& link() { return link_; }
  // Called once, from the loop, when the link or the connection ends for any reason.
  void set_on_close(OnClose on_close) { handlers_.set({std::move(on_close)}); }
  // Tells the peer why. on_close follows, unless the endpoint is destroyed first.
  void close(const Failure& reason) { link_.close(reason); }

  const std::string& peer_hello() const { return peer_hello_; }
  const std::string& peer() const { return peer_; }

 private:
  struct Handlers {
    OnClose on_close;
  };

  void flush();

  Loop& loop_;
  LinkObserver* observer_;  // null outside a simulation
  std::unique_ptr<media::Connection> connection_;
  std::string peer_;
  std::string peer_hello_;
  Deferred flush_;
  Timer timer_;
  Link link_;
  Callbacks<Handlers> handlers_;
};

}  // namespace uma
