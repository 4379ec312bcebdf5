#include "node/uplinks.h"

#include <unistd.h>

#include "base/log/log.h"
#include "net/chaos/link_faults.h"
#include "net/messages/status.h"

namespace uma::node {

Uplinks::Uplinks(const Context& context, const control::DaemonOptions& options)
    : context_(context), options_(options), uplinks_(context.topology.planes) {
  // A medium that this host lacks is reported now, and ends the node.
  media::open(context.loop, control::medium_of(context.topology, context.topology.medium));
  context.manager.listen<messages::Switches>([this](const messages::Switches& news) {
    for (const messages::SwitchNews& entry : news.switches) learn(entry);
  });
}

void Uplinks::learn(const messages::SwitchNews& entry) {
  const Topology& topology = context_.topology;
  const unsigned number = entry.number;
  if (number / topology.planes != topology.nodes[context_.id].rack) return;
  const Plane plane = number % topology.planes;

  // On one machine the chosen medium applies to every link; across hosts, only to those that leave.
  const std::string& socket = entry.at.socket;
  const bool beside = entry.at.host_identity == options_.host_identity;
  const bool shared = topology.medium == "shm" ||
                      (beside && entry.at.spans_hosts && access(socket.c_str(), W_OK) == 0);
  const std::string medium = shared ? "shm" : topology.medium;
  const auto address = media::Address::parse(shared ? "unix:" + socket : entry.at.address);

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

void Uplinks::report(messages::NodeReport& status) const {
  for (Plane plane = 0; plane < uplinks_.size(); ++plane) {
    const Uplink& uplink = uplinks_[plane];
    messages::LinkStatus entry{plane, context_.planes.up(plane), uplink.medium};
    if (!uplink.trouble.empty()) entry.error = uplink.trouble;
    if (Endpoint* endpoint = uplink.dialer ? uplink.dialer->endpoint() : nullptr) {
      entry.counters = endpoint->link().counters();
      entry.protection = messages::ProtectionStatus::of(endpoint->link());
    }
    status.links.push_back(std::move(entry));
  }
}

}  // namespace uma::node
