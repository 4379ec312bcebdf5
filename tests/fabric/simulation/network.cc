#include "tests/fabric/simulation/network.h"

#include <algorithm>
#include <deque>

#include "net/media/sockets.h"

namespace uma::sim {
namespace {

// All times are multiples of it, so that events meet in one round of a loop.
constexpr Duration kStep = 20us;
constexpr size_t kBytesPerStep = 32 * kKiB;
constexpr Duration kLateBy = 1ms;
// What each end sends in a handshake, which repeats nothing that is lost.
constexpr size_t kHandshakeFrames = 2;

}  // namespace

// One direction of a connection.
struct Network::Pipe {
  struct Frame {
    TimePoint due;
    Buffer bytes;
  };

  Host from;
  Host to;
  Connection* reader = nullptr;
  // Until the connection is accepted: where it was dialled, and its other direction.
  uint16_t port = 0;
  std::shared_ptr<Pipe> back;

  std::deque<Frame> frames;  // by their times
  TimePoint busy_until;
  size_t sent = 0;
  bool closed = false;  // by the sender
  bool was_reset = false;

  bool abandoned() const { return reader == nullptr && !back; }
};

class Network::Connection final : public media::Connection {
 public:
  Connection(Network& network, std::shared_ptr<Pipe> in, std::shared_ptr<Pipe> out)
      : network_(network), in_(std::move(in)), out_(std::move(out)) {
    in_->reader = this;
  }
  ~Connection() override {
    in_->reader = nullptr;
    out_->closed = true;
    network_.expect(out_->to, network_.now());
  }

  std::string peer() const override { return name_of(out_->to); }

  size_t send(std::span<const media::Message> frames) override {
    for (const media::Message frame : frames) network_.transmit(*out_, frame);
    return frames.size();
  }

  void receive(Bytes frame) { handlers_.call(&Handlers::on_message, frame); }
  void end() {
    in_->reader = nullptr;
    handlers_.call(&Handlers::on_close, media::connection_lost());
  }

 private:
  Network& network_;
  std::shared_ptr<Pipe> in_;
  std::shared_ptr<Pipe> out_;
};

class Network::Listener final : public media::Listener {
 public:
  Listener(HostState& host, media::Address address, OnAccept on_accept)
      : host_(host), address_(std::move(address)) {
    if (address_.port == 0) address_.port = ++host_.last_port;
    host_.listeners[address_.port] = std::move(on_accept);
  }
  ~Listener() override { host_.listeners.erase(address_.port); }

  media::Address address() const override { return address_; }

 private:
  HostState& host_;
  media::Address address_;
};

class Network::Medium final : public media::Medium {
 public:
  Medium(Network& network, Host host) : network_(network), host_(host) {}

  std::unique_ptr<media::Listener> listen(const media::Address& address,
                                          media::Listener::OnAccept on_accept) override {
    UMA_ASSERT(address.host == name_of(host_));
    return std::make_unique<Listener>(network_.hosts_[host_], address, std::move(on_accept));
  }

  std::unique_ptr<media::Connection> dial(const media::Address& address) override {
    const Host far = std::stoul(address.host.substr(address.host.find('-') + 1));
    const auto in = std::make_shared<Pipe>(Pipe{.from = far, .to = host_});
    const auto out =
        std::make_shared<Pipe>(Pipe{.from = host_, .to = far, .port = address.port, .back = in});
    network_.hosts_[host_].inbound.push_back(in);
    // A refusal comes from the far host's kernel, which outlives its daemon.
    if (network_.hosts_.at(far).listeners.contains(address.port)) {
      network_.hosts_[far].inbound.push_back(out);
    } else {
      out->back.reset();
      in->closed = true;
      network_.expect(host_, network_.now());
    }
    return std::make_unique<Connection>(network_, in, out);
  }

 private:
  Network& network_;
  Host host_;
};

Network::Network(size_t hosts, uint64_t seed, double damage)
    : random_(seed), damage_(damage), hosts_(hosts, {.blocked_from = std::vector<char>(hosts)}) {}

Network::~Network() = default;

void Network::fill(MutableBytes bytes) {
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random_());
}

bool Network::chance(double share) {
  return share > 0 && static_cast<double>(random_() >> 11) * 0x1p-53 < share;
}

std::shared_ptr<media::Medium> Network::medium_of(Host host) {
  return std::make_shared<Medium>(*this, host);
}

void Network::set_blocked(Host from, Host to, bool blocked) {
  if (std::exchange(hosts_[to].blocked_from[from], blocked ? 1 : 0) != 0) expect(to, now_);
}

void Network::reset(Host a, Host b) {
  for (const auto& [from, to] : {std::pair{a, b}, std::pair{b, a}}) {
    for (const auto& pipe : hosts_[to].inbound) {
      if (pipe->from != from) continue;
      pipe->was_reset = true;
      pipe->frames.clear();
      pipe->back.reset();
    }
    expect(to, now_);
  }
}

void Network::expect(Host host, TimePoint time) {
  hosts_[host].next_arrival = std::min(hosts_[host].next_arrival, time);
}

void Network::transmit(Pipe& pipe, media::Message frame) {
  if (hosts_[pipe.from].silent || pipe.was_reset || pipe.abandoned()) return;
  digest_ = digest_ * 1'000'003 + static_cast<uint64_t>(now_.time_since_epoch().count()) +
            pipe.from * hosts_.size() + pipe.to;
  const bool in_handshake = pipe.sent++ < kHandshakeFrames;
  const double damage = in_handshake ? 0 : damage_;
  if ((!in_handshake && hosts_[pipe.to].blocked_from[pipe.from] != 0) || chance(damage)) return;

  const Buffer bytes = media::flatten(frame);
  if (chance(damage)) bytes.data()[pick(bytes.size())] ^= std::byte{1} << pick(8);
  // Connections run at uneven speeds.
  pipe.busy_until = std::max(pipe.busy_until, now_ + kStep * static_cast<int>(1 + pick(2))) +
                    kStep * static_cast<int>(bytes.size() / kBytesPerStep);
  const TimePoint arrival = pipe.busy_until + (chance(damage) ? kLateBy : 0us);
  const auto place = std::ranges::upper_bound(pipe.frames, arrival, {}, &Pipe::Frame::due);
  pipe.frames.insert(place, chance(damage) ? 2 : 1, {arrival, bytes});
  expect(pipe.to, arrival);
}

TimePoint Network::due(const Pipe& pipe) const {
  if (pipe.abandoned()) return kNever;
  if (pipe.was_reset) return now_;
  if (hosts_[pipe.to].blocked_from[pipe.from] != 0) return kNever;
  if (!pipe.frames.empty()) return pipe.frames.front().due;
  return pipe.closed ? now_ : kNever;
}

void Network::accept(const std::shared_ptr<Pipe>& pipe) {
  HostState& host = hosts_[pipe->to];
  // If its listener has gone since, dropping the connection tells the dialer.
  auto connection = std::make_unique<Connection>(*this, pipe, std::exchange(pipe->back, nullptr));
  if (const auto listener = host.listeners.find(pipe->port); listener != host.listeners.end()) {
    ++host.accepted;
    listener->second(std::move(connection));
  }
}

bool Network::deliver(Host host) {
  HostState& state = hosts_[host];
  if (state.next_arrival > now_) return false;
  state.next_arrival = kNever;
  std::erase_if(state.inbound, [](const auto& pipe) { return pipe->abandoned(); });
  bool any = false;
  for (const auto& pipe : state.inbound) {
    while (due(*pipe) <= now_) {
      any = true;
      if (pipe->back) {
        accept(pipe);
      } else if (pipe->frames.empty()) {
        pipe->reader->end();
      } else {
        const Buffer frame = std::move(pipe->frames.front().bytes);
        pipe->frames.pop_front();
        pipe->reader->receive(frame.bytes());
      }
    }
    expect(host, due(*pipe));
  }
  return any;
}

}  // namespace uma::sim
