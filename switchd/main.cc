// uma-switchd: one switch plane.
#include "net/daemon/cluster.h"
#include "net/daemon/counters.h"
#include "net/daemon/incarnation.h"
#include "switchd/engines.h"
#include "switchd/ports.h"

namespace uma::switchd {
namespace {

using control::Json;

Json report(const Switch& fabric) {
  Json ports = Json::array();
  for (size_t index = 0; index < fabric.topology().nodes.size(); ++index) {
    const auto node = static_cast<NodeId>(index);
    const PortCounters& counters = fabric.counters(node);
    const LinkCounters* link = fabric.link_counters(node);
    if (link == nullptr && counters.in.packets + counters.out.packets == 0) continue;
    Json port{{"node", node},
              {"up", fabric.epoch_of(node) != Epoch::kNone},
              {"packets_in", counters.in.packets},
              {"bytes_in", counters.in.bytes},
              {"packets_out", counters.out.packets},
              {"bytes_out", counters.out.bytes},
              {"queued_bytes", fabric.queued_bytes(node)}};
    if (link != nullptr) control::add_counters(port, *link);
    ports.push_back(std::move(port));
  }
  const SwitchCounters& counters = fabric.counters();
  return {{"packets_forwarded", counters.forwarded.packets},
          {"bytes_forwarded", counters.forwarded.bytes},
          {"collective_packets", counters.engine.packets},
          {"collective_bytes", counters.engine.bytes},
          {"packets_without_route", counters.no_route},
          {"packets_refused", counters.refused},
          {"ports", std::move(ports)}};
}

class Incarnation {
 public:
  Incarnation(Loop& loop, const control::DaemonOptions& options)
      : loop_(loop),
        options_(options),
        announce_(loop, [this] { switch_->announce(); }),
        manager_(loop, options, "switch",
                 {.describe = [this](Json& params) { params["epoch"] = epoch_; },
                  .on_joined = [this] { on_joined(); }}) {}
  ~Incarnation() {
    if (switch_) switch_->detach_all();
  }

  bool must_start_over() const { return manager_.must_start_over(); }

 private:
  void on_joined() {
    if (!switch_) start();
    manager_.notify("listening", ports_->addresses());
  }

  void start() {
    const Topology& topology = manager_.topology();
    switch_.emplace(topology, options_.number / topology.planes, [this] { announce_.schedule(); });
    engine_ = make_switch_engine(loop_, *switch_);
    switch_->set_engine(engine_.get());
    ports_.emplace(loop_, options_, *switch_);
    manager_.listen("members", [this](const Json& list) {
      for (const Json& entry : list) {
        switch_->set_route(entry.at("id"),
                           entry.contains("lost") ? Epoch::kNone : entry.at("epoch").get<Epoch>());
      }
    });
    manager_.listen("switches", [this](const Json& list) {
      for (const Json& entry : list) ports_->learn(entry);
    });
    manager_.serve("report", [this](const Json&, const control::Respond& respond) {
      respond(report(*switch_));
    });
  }

  Loop& loop_;
  const control::DaemonOptions& options_;
  Epoch epoch_ = control::new_epoch();
  Deferred announce_;
  control::ManagerLink manager_;
  // These come once the manager has sent the topology.
  std::optional<Switch> switch_;
  std::unique_ptr<Engine> engine_;
  std::optional<Ports> ports_;
};

}  // namespace
}  // namespace uma::switchd

int main(int argc, char** argv) {
  return uma::control::run_incarnations<uma::switchd::Incarnation>(uma::control::Daemon::kSwitch,
                                                                   argc, argv);
}
