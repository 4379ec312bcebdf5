#include "switchd/daemon.h"

#include "net/messages/status.h"
#include "switchd/collective/engine.h"

namespace uma::switchd {
namespace {

messages::SwitchReport report(const Switch& fabric, std::vector<messages::TrunkStatus> trunks) {
  std::vector<messages::SwitchPortStatus> ports;
  for (size_t index = 0; index < fabric.topology().nodes.size(); ++index) {
    const auto node = static_cast<NodeId>(index);
    const PortCounters& counters = fabric.counters(node);
    const LinkCounters* link = fabric.link_counters(node);
    if (link == nullptr && counters.in.packets + counters.out.packets == 0) continue;
    ports.push_back({.node = node,
                     .up = fabric.epoch_of(node) != Epoch::kNone,
                     .packets_in = counters.in.packets,
                     .bytes_in = counters.in.bytes,
                     .packets_out = counters.out.packets,
                     .bytes_out = counters.out.bytes,
                     .queued_bytes = fabric.queued_bytes(node)});
    if (link != nullptr) ports.back().counters = *link;
  }
  const SwitchCounters& counters = fabric.counters();
  return {.packets_forwarded = counters.forwarded.packets,
          .bytes_forwarded = counters.forwarded.bytes,
          .collective_packets = counters.engine.packets,
          .collective_bytes = counters.engine.bytes,
          .packets_without_route = counters.no_route,
          .packets_refused = counters.refused,
          .ports = std::move(ports),
          .trunks = std::move(trunks)};
}

}  // namespace

Daemon::Daemon(Loop& loop, const control::DaemonOptions& options)
    : loop_(loop),
      options_(options),
      epoch_(loop.random().nonzero<Epoch>()),
      announce_(loop, [this] { switch_->announce(); }),
      manager_(loop, options, messages::Role::kSwitch,
               {.describe = [this](messages::Join& join) { join.epoch = epoch_; },
                .on_joined = [this] { on_joined(); }}) {}

Daemon::~Daemon() {
  if (switch_) switch_->detach_all();
}

void Daemon::on_joined() {
  if (!switch_) start();
  manager_.notify(ports_->addresses());
}

void Daemon::start() {
  const Topology& topology = manager_.topology();
  switch_.emplace(topology, options_.number / topology.planes, [this] { announce_.schedule(); });
  engine_ = make_collective_engine(*switch_, static_cast<uint32_t>(epoch_));
  switch_->set_engine(engine_.get());
  ports_.emplace(loop_, options_, *switch_);
  manager_.listen<messages::Members>([this](const messages::Members& news) {
    for (const auto& [node, epoch, lost] : news.nodes) {
      switch_->set_route(node, lost.empty() ? epoch : Epoch::kNone);
    }
  });
  manager_.listen<messages::Switches>([this](const messages::Switches& news) {
    for (const messages::SwitchNews& entry : news.switches) ports_->learn(entry);
  });
  manager_.serve<messages::GetSwitchReport>(
      [this](messages::GetSwitchReport) { return report(*switch_, ports_->trunks()); });
}

}  // namespace uma::switchd
