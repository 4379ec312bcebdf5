// What operators ask of the manager: the status, and whether the fabric is ready.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "base/host.h"
#include "fabricd/profile/profile.h"
#include "fabricd/services.h"
#include "net/daemon/cluster.h"

namespace uma::fabricd {
namespace {

// A stopped daemon is shown without its counters after this.
constexpr Duration kReportPatience = 2s;

std::string format_uuid(const std::array<uint8_t, 16>& uuid) {
  std::string text;
  for (size_t i = 0; i < uuid.size(); ++i) {
    text += fmt::format("{}{:02x}", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", uuid[i]);
  }
  return text;
}

messages::DaemonStatus describe(const Member& member, bool linked) {
  constexpr std::array kNames{"absent", "up", "lost", "left"};
  const bool probing = member.state == Member::State::kJoined && !linked;
  messages::DaemonStatus entry{member.pid,
                               probing ? "probing" : kNames[static_cast<size_t>(member.state)],
                               member.host, member.epoch};
  if (!member.why.empty()) entry.reason = member.why;
  return entry;
}

class Status : public Service {
 public:
  Status(Registry& registry, const ClusterKey& key)
      : registry_(registry),
        uuid_(format_uuid(control::cluster_uuid(key))),
        planes_up_(registry.nodes().size()),
        profile_(registry) {
    registry.add(profile_);
    registry.serve<messages::GetStatus>(
        [this](const Caller&, messages::GetStatus, const Responder<messages::Status>& responder) {
          gather(responder);
        });
    registry.serve<messages::WaitReady>([this](const Caller&, const messages::WaitReady& request,
                                               const Responder<Done>& responder) {
      waiters_.push_back({wanted_nodes(request), responder});
      answer_waiters();
    });
    registry.listen<messages::PlanesUp>([this](const Caller& caller, messages::PlanesUp news) {
      planes_up_[caller.node()] = news.count;
      answer_waiters();
    });
  }

  void on_node_lost(NodeId node, Epoch /*epoch*/) override { planes_up_[node] = 0; }

 private:
  struct Waiter {
    std::vector<NodeId> nodes;
    Responder<Done> responder;
  };
  // One call for the status, until the last daemon has reported.
  struct Gathering {
    Responder<messages::Status> responder;
    messages::Status status;
    std::map<NodeId, messages::NodeReport> reports;
    size_t left = 1;
  };

  std::vector<NodeId> wanted_nodes(const messages::WaitReady& request) const {
    std::vector<NodeId> nodes(registry_.topology().declared_nodes());
    std::iota(nodes.begin(), nodes.end(), NodeId{0});
    if (request.nodes) nodes = *request.nodes;
    if (std::ranges::any_of(nodes, [this](NodeId node) { return node >= planes_up_.size(); })) {
      throw Failure(UMA_ERROR_UNKNOWN_DEVICE, "the topology has no such node");
    }
    return nodes;
  }

  void answer_waiters() {
    std::erase_if(waiters_, [this](const Waiter& waiter) {
      const bool ready = std::ranges::all_of(waiter.nodes, [this](NodeId node) {
        return planes_up_[node] == registry_.topology().planes;
      });
      if (ready) waiter.responder.reply({});
      return ready;
    });
  }

  messages::Status outline() const {
    const Topology& topology = registry_.topology();
    messages::Status status{{getpid(), "up", host_name(), uuid_, topology.medium}};
    for (size_t id = 0; id < topology.nodes.size(); ++id) {
      if (registry_.is_vacant(id)) continue;
      const NodeSpec& spec = topology.nodes[id];
      status.nodes.push_back({describe(registry_.nodes()[id], planes_up_[id] != 0),
                              static_cast<NodeId>(id), spec.gpus, spec.rack, spec.clique,
                              spec.partition});
    }
    for (unsigned number = 0; number < registry_.switches().size(); ++number) {
      status.switches.push_back(
          {describe(registry_.switches()[number], true), number, number / topology.planes});
    }
    return status;
  }

  void gather(const Responder<messages::Status>& responder) {
    const auto gathering = std::make_shared<Gathering>(Gathering{responder, outline()});
    for (messages::NodeStatus& node : gathering->status.nodes) {
      ask<messages::GetNodeReport>(
          gathering, registry_.nodes()[node.id], node,
          [&node, &reports = gathering->reports](const messages::NodeReport& report) {
            node.report = static_cast<const messages::NodeCounters&>(report);
            reports[node.id] = report;
          });
    }
    for (messages::SwitchStatus& plane : gathering->status.switches) {
      ask<messages::GetSwitchReport>(
          gathering, registry_.switches()[plane.plane], plane,
          [&plane](const messages::SwitchReport& report) { plane.report = report; });
    }
    count_out(*gathering);
  }

  template <class M, class OnReport>
  void ask(const std::shared_ptr<Gathering>& gathering, const Member& member,
           messages::DaemonStatus& entry, OnReport on_report) {
    if (member.state != Member::State::kJoined) return;
    if (member.caller == nullptr) {
      entry.state = "unresponsive";
      return;
    }
    ++gathering->left;
    member.caller->channel->call(
        M{},
        [this, gathering, &entry, on_report](const auto& reply) {
          if (reply.ok()) {
            on_report(reply.result);
          } else {
            entry.state = "unresponsive";
          }
          this->count_out(*gathering);
        },
        kReportPatience);
  }

  void count_out(Gathering& gathering) {
    if (--gathering.left != 0) return;
    profile_.complete(gathering.status, std::move(gathering.reports));
    gathering.responder.reply(gathering.status);
  }

  Registry& registry_;
  std::string uuid_;
  std::vector<size_t> planes_up_;  // by node
  std::list<Waiter> waiters_;
  Profile profile_;
};

}  // namespace

std::unique_ptr<Service> make_status(Registry& registry, const ClusterKey& key) {
  return std::make_unique<Status>(registry, key);
}

}  // namespace uma::fabricd
