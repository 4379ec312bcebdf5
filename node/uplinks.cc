#include "node/uplinks.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/log/log.h"
#include "net/chaos/link_faults.h"
#include "net/daemon/counters.h"

namespace uma::node {

Uplinks::Uplinks(const Context& context, const control::DaemonOptions& options)
    : context_(context), options_(options), uplinks_(context.topology.planes) {
  // A medium that this host lacks is reported now, and ends the node.
  media::open(context.loop, control::medium_of(context.topology, context.topology.medium));
  context.manager.listen("switches", [this](const control::Json& list) {
    for (const control::Json& entry : list) learn(entry);
  });
}

void Uplinks::learn(const control::Json& entry) {
  const Topology& topology = context_.topology;
  const unsigned number = entry.at("number");
  if (number / topology.planes != topology.nodes[context_.id].rack) return;
  const Plane plane = number % topology.planes;

  // On one machine the chosen medium applies to every link; across hosts, only to those that leave.
  const std::string socket = entry.at("socket");
  const bool beside = entry.at("host_identity") == options_.host_identity;
  const bool shared = topology.medium == "shm" || (beside && entry.at("spans_hosts").get<bool>() &&
                                                   access(socket.c_str(), W_OK) == 0);
  const std::string medium = shared ? "shm" : topology.medium;
  const auto address =
      media::Address::parse(shared ? "unix:" + socket : entry.at("address").get<std::string>());

  Uplink& uplink = uplinks_[plane];
  if (uplink.dialer && uplink.medium == medium && uplink.address == address) {
    return uplink.dialer->dial_now();
  }
  context_.planes.detach(plane);
  uplink = {medium, address};
  dial(plane, beside);
}

void Uplinks::dial(Plane plane, bool beside) {
  Uplink& uplink = uplinks_[plane];
  const PortHello hello{PortHello::kNode, beside, context_.id, context_.epoch};
  EndpointConfig config =
      control::endpoint_of(context_.topology, options_.key, uint64_t{context_.id} << 16 | plane);
  config.hello.assign(reinterpret_cast<const char*>(&hello), sizeof hello);
  const auto medium =
      media::open(context_.loop, control::medium_of(context_.topology, uplink.medium));
  uplink.dialer = std::make_unique<Dialer>(
      context_.loop, chaos::with_link_faults(context_.loop, static_cast<int>(plane), medium),
      config,
      Dialer::Handlers{
          .address = [&uplink] { return uplink.address; },
          .on_up =
              [this, plane, &uplink](Endpoint& endpoint) {
                uplink.trouble.clear();
                context_.planes.attach(plane, endpoint.link());
              },
          .on_down =
              [this, plane, &uplink](const Failure& reason) {
                log::info("lost plane {}: {}", plane, reason.what());
                uplink.trouble = reason.what();
                context_.planes.detach(plane);
              },
          .on_attempt_failed = [&uplink](const Failure& reason) { uplink.trouble = reason.what(); },
      });
}

void Uplinks::report(control::Json& status) const {
  control::Json& links = status["links"] = control::Json::array();
  for (Plane plane = 0; plane < uplinks_.size(); ++plane) {
    const Uplink& uplink = uplinks_[plane];
    control::Json entry{
        {"plane", plane}, {"up", context_.planes.up(plane)}, {"medium", uplink.medium}};
    if (!uplink.trouble.empty()) entry["error"] = uplink.trouble;
    if (Endpoint* endpoint = uplink.dialer ? uplink.dialer->endpoint() : nullptr) {
      control::add_counters(entry, endpoint->link().counters());
    }
    links.push_back(std::move(entry));
  }
}

}  // namespace uma::node
