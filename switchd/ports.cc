#include "switchd/ports.h"

#include <algorithm>
#include <filesystem>

#include "base/host.h"
#include "base/log/log.h"

namespace uma::switchd {
namespace {

bool is_loopback(const std::string& host) {
  return host.starts_with("127.") || host == "::1" || host == "localhost";
}

// --listen is a bare host, so an IPv6 address needs no brackets, and may have them.
std::string listen_host(const std::string& given) {
  if (given.empty()) return "127.0.0.1";
  return given.front() == '[' && given.back() == ']' ? given.substr(1, given.size() - 2) : given;
}

}  // namespace

Ports::Ports(Loop& loop, const control::DaemonOptions& options, Switch& fabric)
    : loop_(loop), options_(options), switch_(fabric) {
  const std::string& medium = fabric.topology().medium;
  if (!options.dir.empty()) {
    const auto path =
        std::filesystem::absolute(options.dir) / fmt::format("switch-{}.sock", options.number);
    shared_memory_ = listen("shm", {.path = path});
  } else if (medium == "shm") {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "the shm medium needs --dir");
  }
  if (medium != "shm") network_ = listen(medium, {.host = listen_host(options.listen)});
}

EndpointConfig Ports::endpoint_config() const {
  EndpointConfig config =
      control::endpoint_of(switch_.topology(), options_.key, ~uint64_t{options_.number});
  config.link.max_lanes = kMaxLanes;
  return config;
}

std::unique_ptr<Acceptor> Ports::listen(const std::string& medium, const media::Address& address) {
  return std::make_unique<Acceptor>(loop_, control::medium_of(switch_.topology(), medium), address,
                                    endpoint_config(), std::bind_front(&Ports::accept, this));
}

messages::SwitchAddress Ports::addresses() const {
  media::Address address = network_ ? network_->address() : media::Address{};
  if (address.host == "0.0.0.0" || address.host == "::") address.host = host_name();
  return {.host_identity = host_identity(),
          .socket = shared_memory_ ? shared_memory_->address().path : "",
          .address = network_ ? address.to_string() : "",
          .spans_hosts = network_ && !is_loopback(address.host)};
}

void Ports::accept(std::unique_ptr<Endpoint> endpoint) {
  PortHello hello{};
  try {
    const std::string& bytes = endpoint->peer_hello();
    if (!Reader(bytes_at(bytes.data(), bytes.size())).read(hello)) {
      throw Failure(UMA_ERROR_PROTOCOL, "this is a switch, and only nodes and switches dial it");
    }
    switch_.attach(hello, endpoint->link());
  } catch (const Failure& failure) {
    log::warning("refused {}: {}", endpoint->peer(), failure.what());
    endpoint->close(failure);
    return;
  }
  endpoint->set_on_close([this, hello](const Failure& reason) {
    log::info("lost port {}: {}", hello.number, reason.what());
    switch_.detach(hello);
    endpoints_.erase({hello.kind, hello.number});
  });
  endpoints_[{hello.kind, hello.number}] = std::move(endpoint);
}

void Ports::learn(const messages::SwitchNews& entry) {
  const Topology& topology = switch_.topology();
  const unsigned number = entry.number;
  const unsigned own_rack = options_.number / topology.planes;
  const unsigned rack = number / topology.planes;
  const auto joins = [&](const TrunkSpec& trunk) {
    return std::minmax(trunk.rack_a, trunk.rack_b) == std::minmax(own_rack, rack);
  };
  if (rack <= own_rack || number % topology.planes != options_.number % topology.planes ||
      std::ranges::none_of(topology.trunks, joins)) {
    return;
  }

  Trunk& trunk = trunks_[rack];
  trunk.address = topology.medium == "shm" ? media::Address{.path = entry.at.socket}
                                           : media::Address::parse(entry.at.address);
  if (trunk.dialer) return trunk.dialer->dial_now();
  const PortHello own{PortHello::kTrunk, 0, static_cast<uint16_t>(own_rack), Epoch::kNone};
  const PortHello far{PortHello::kTrunk, 0, static_cast<uint16_t>(rack), Epoch::kNone};
  EndpointConfig config = endpoint_config();
  config.hello.assign(reinterpret_cast<const char*>(&own), sizeof own);
  trunk.dialer = std::make_unique<Dialer>(
      loop_, control::medium_of(topology, topology.medium), config,
      Dialer::Handlers{
          .address = [&trunk] { return trunk.address; },
          .on_up = [this, far](Endpoint& endpoint) { switch_.attach(far, endpoint.link()); },
          .on_down = [this, far](const Failure&) { switch_.detach(far); },
          .on_attempt_failed =
              [](const Failure& reason) { log::debug("trunk: {}", reason.what()); },
      });
}

std::vector<messages::TrunkStatus> Ports::trunks() const {
  std::vector<messages::TrunkStatus> up;
  for (const auto& [rack, trunk] : trunks_) {
    if (Endpoint* endpoint = trunk.dialer ? trunk.dialer->endpoint() : nullptr) {
      up.push_back({rack, messages::ProtectionStatus::of(endpoint->link())});
    }
  }
  return up;
}

}  // namespace uma::switchd
