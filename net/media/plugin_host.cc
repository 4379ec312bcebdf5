// Makes a Medium of a plug-in. A TCP connection introduces the two pipes, and then stays open,
// because its end reports a dead process at once.
#include <map>

#include "net/media/built_in.h"
#include "net/media/plugin.h"

namespace uma::media {
namespace {

constexpr int kMessagesPerPoll = 64;
constexpr Duration kMaxDrain = 10ms;
// The end of the TCP connection can overtake the pipe's last messages.
constexpr Duration kLinger = 50ms;

// Runs a driver on the loop.
class Engine {
 public:
  Engine(Loop& loop, std::unique_ptr<Driver> driver)
      : driver_(std::move(driver)),
        watch_(loop, driver_->fd(), [this] { notified(); }),
        poller_(loop, {.poll = [this] { return driver_->progress(); },
                       .arm =
                           [this] {
                             watch_.set_paused(false);
                             return driver_->arm();
                           }}) {}

  Driver& driver() { return *driver_; }
  void wake() { poller_.wake(); }

 private:
  void notified() {
    if (!driver_->notified()) return;
    watch_.set_paused(true);
    wake();
  }

  std::unique_ptr<Driver> driver_;
  Watch watch_;
  Poller poller_;
};

class PluginMedium : public Medium, public std::enable_shared_from_this<PluginMedium> {
 public:
  PluginMedium(Loop& owner, const Config& chosen)
      : loop(owner), config(chosen), plugin_(load_plugin(chosen.name)) {
    plugin_.check(config);
  }

  std::unique_ptr<Listener> listen(const Address& address, Listener::OnAccept on_accept) override;
  std::unique_ptr<Connection> dial(const Address& address) override;

  Engine& engine_for(const std::string& local_host) {
    auto found = engines_.find(local_host);
    if (found == engines_.end()) {
      auto driver = plugin_.open(config, resolve({.host = local_host}).front());
      found = engines_.try_emplace(local_host, loop, std::move(driver)).first;
    }
    return found->second;
  }

  Loop& loop;
  const Config config;

 private:
  const Plugin& plugin_;
  std::map<std::string, Engine> engines_;
};

// Each side sends its medium's name and its pipe's address, the dialer first; then one byte when
// its pipe is connected and can receive.
class PluginConnection : public Connection {
 public:
  PluginConnection(std::shared_ptr<PluginMedium> medium, std::unique_ptr<Connection> tcp)
      : medium_(std::move(medium)),
        tcp_(std::move(tcp)),
        peer_(tcp_->peer()),
        poller_(medium_->loop,
                {.poll = [this] { return poll(); }, .arm = [this] { return arm(); }}),
        linger_(medium_->loop, [this] {
          lingered_ = true;
          poller_.wake();
        }) {
    tcp_->set_handlers({
        .on_message = [this](Bytes message) { attempt([&] { introduce(message); }); },
        .on_writable = [this] { attempt([&] { start(); }); },  // the dialer has connected
        .on_close = [this](const Failure& reason) { lose_peer(reason); },
    });
  }

  ~PluginConnection() override {
    if (!session_) return;
    session_->poller = nullptr;
    if (ready_ && !lost_) session_->pipe->drain(Clock::now() + kMaxDrain);
  }

  size_t send(std::span<const Message> messages) override {
    const size_t taken = ready_ && !lost_ ? session_->pipe->send(messages) : 0;
    if (taken > 0) session_->engine->wake();
    if (taken < messages.size()) {
      refused_ = true;
      poller_.wake();
    }
    return taken;
  }

  std::string peer() const override { return peer_; }
  std::string local_name() override { return tcp_ ? tcp_->local_name() : ""; }

 private:
  // It outlives the connection while a handler reads a message.
  struct Session {
    ~Session() {
      pipe.reset();
      if (engine != nullptr) engine->wake();
    }

    std::shared_ptr<PluginMedium> medium;
    Engine* engine = nullptr;
    Poller* poller = nullptr;
    std::unique_ptr<Pipe> pipe;
  };

  template <class Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (const Failure& failure) {
      close(failure);
    }
  }

  std::string prefix() const { return medium_->config.name + ":"; }

  void start() {
    if (session_) return;
    auto session = std::make_shared<Session>();
    session->medium = medium_;
    session->engine = &medium_->engine_for(tcp_->local_host());
    session->poller = &poller_;
    session->pipe = session->engine->driver().make_pipe([&poller = session->poller] {
      if (poller != nullptr) poller->wake();
    });
    session_ = std::move(session);
    tcp_->send_one(bytes_in(prefix() + session_->pipe->address()));
  }

  void introduce(Bytes message) {
    poller_.wake();
    if (connected_) {
      ready_ = true;
      return;
    }
    if (!text_in(message).starts_with(prefix())) {
      throw Failure(UMA_ERROR_PROTOCOL, "the peer's medium is not " + medium_->config.name);
    }
    start();
    session_->pipe->connect(text_in(message).substr(prefix().size()));
    session_->engine->wake();
    connected_ = true;
    tcp_->send_one(bytes_in("!"));
  }

  void lose_peer(const Failure& reason) {
    if (!connected_) return close(reason);
    lost_ = reason;
    linger_.set_after(kLinger);
  }

  bool poll() {
    if (!connected_) return false;
    const std::shared_ptr<Session> session = session_;
    const bool arriving = lingered_ && session->engine->driver().progress();
    int count = 0;
    for (; count < kMessagesPerPoll; ++count) {
      std::optional<Bytes> message;
      try {
        message = session->pipe->receive();
      } catch (const Failure& failure) {
        close(failure);
        return true;
      }
      if (!message) break;
      // A message can overtake the word, on TCP, that the peer's pipe is connected.
      ready_ = true;
      if (!handlers_.call(&Handlers::on_message, *message)) return true;
    }
    if (lingered_ && !arriving && count == 0) {
      close(Failure(*lost_));
    } else if (writable_again()) {
      refused_ = false;
      handlers_.call(&Handlers::on_writable);
    } else {
      return count > 0;
    }
    return true;
  }

  bool writable_again() const { return refused_ && ready_ && !lost_ && session_->pipe->has_room(); }

  bool arm() { return !connected_ || (!lingered_ && session_->pipe->arm() && !writable_again()); }

  void close(const Failure& reason) {
    connected_ = ready_ = false;
    tcp_.reset();
    handlers_.call(&Handlers::on_close, reason);
  }

  std::shared_ptr<PluginMedium> medium_;
  std::unique_ptr<Connection> tcp_;
  std::string peer_;
  Poller poller_;
  Timer linger_;
  std::shared_ptr<Session> session_;
  std::optional<Failure> lost_;  // why the TCP connection ended
  bool connected_ = false;       // our pipe
  bool ready_ = false;           // the peer's too
  bool refused_ = false;
  bool lingered_ = false;
};

std::unique_ptr<Listener> PluginMedium::listen(const Address& address,
                                               Listener::OnAccept on_accept) {
  require_host(address, config.name);
  return open_tcp(loop)->listen(
      address, [self = shared_from_this(), on_accept = std::move(on_accept)](auto tcp) {
        on_accept(std::make_unique<PluginConnection>(self, std::move(tcp)));
      });
}

std::unique_ptr<Connection> PluginMedium::dial(const Address& address) {
  require_host(address, config.name);
  return std::make_unique<PluginConnection>(shared_from_this(), open_tcp(loop)->dial(address));
}

}  // namespace

// A device is costly to open, so a loop's links to all its planes share one.
std::shared_ptr<Medium> open_plugin(Loop& loop, const Config& config) {
  thread_local std::weak_ptr<PluginMedium> latest;
  auto medium = latest.lock();
  if (!medium || &medium->loop != &loop || medium->config != config) {
    latest = medium = std::make_shared<PluginMedium>(loop, config);
  }
  return medium;
}

}  // namespace uma::media
