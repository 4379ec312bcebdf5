// What operators ask of the manager: "status" and "wait_ready".
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>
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

Json describe(const Member& member, bool linked) {
  constexpr std::array kNames{"absent", "up", "lost", "left"};
  const bool probing = member.state == Member::State::kJoined && !linked;
  Json entry{{"pid", member.pid},
             {"state", probing ? "probing" : kNames[static_cast<size_t>(member.state)]},
             {"host", member.host},
             {"epoch", member.epoch}};
  if (!member.why.empty()) entry["reason"] = member.why;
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
    registry.serve("status",
                   [this](const Caller&, const Json&, const Respond& respond) { gather(respond); });
    registry.serve("wait_ready", [this](const Caller&, const Json& params, const Respond& respond) {
      waiters_.push_back({wanted_nodes(params), respond});
      answer_waiters();
    });
    registry.listen("planes_up", [this](const Caller& caller, const Json& count) {
      planes_up_[caller.node()] = count;
      answer_waiters();
    });
  }

  void on_node_lost(NodeId node, Epoch /*epoch*/) override { planes_up_[node] = 0; }

 private:
  struct Waiter {
    std::vector<NodeId> nodes;
    Respond respond;
  };
  // One "status" call, until the last daemon has reported.
  struct Gathering {
    Json status;
    Respond respond;
    size_t left = 1;

    void count_out() {
      if (--left != 0) return;
      std::erase_if(status["nodes"].get_ref<Json::array_t&>(), std::mem_fn(&Json::is_null));
      respond(status);
    }
  };

  std::vector<NodeId> wanted_nodes(const Json& params) const {
    std::vector<NodeId> nodes(registry_.topology().declared_nodes());
    std::iota(nodes.begin(), nodes.end(), NodeId{0});
    if (params.contains("nodes")) params.at("nodes").get_to(nodes);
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
      if (ready) waiter.respond(Json::object());
      return ready;
    });
  }

  Json outline() const {
    const Topology& topology = registry_.topology();
    Json status{{"manager",
                 {{"pid", getpid()},
                  {"state", "up"},
                  {"host", host_name()},
                  {"cluster_uuid", uuid_},
                  {"medium", topology.medium}}}};
    for (size_t id = 0; id < topology.nodes.size(); ++id) {
      const NodeSpec& spec = topology.nodes[id];
      Json entry = describe(registry_.nodes()[id], planes_up_[id] != 0);
      entry.update({{"id", id},
                    {"gpus", spec.gpus},
                    {"rack", spec.rack},
                    {"clique", spec.clique},
                    {"partition", spec.partition},
                    {"programs", 0}});
      status["nodes"].push_back(registry_.is_vacant(id) ? Json() : std::move(entry));
    }
    for (size_t number = 0; number < registry_.switches().size(); ++number) {
      Json entry = describe(registry_.switches()[number], true);
      entry.update({{"plane", number},
                    {"rack", number / topology.planes},
                    {"bytes_forwarded", 0},
                    {"ports", Json::array()}});
      status["switches"].push_back(std::move(entry));
    }
    return status;
  }

  void gather(const Respond& respond) {
    const Respond complete([this, respond](const control::Reply& reply) {
      Json status = reply.result;
      profile_.complete(status);
      respond(status);
    });
    const auto gathering = std::make_shared<Gathering>(Gathering{outline(), complete});
    ask(gathering, "nodes", registry_.nodes());
    ask(gathering, "switches", registry_.switches());
    gathering->count_out();
  }

  static void ask(const std::shared_ptr<Gathering>& gathering, const char* list,
                  const std::vector<Member>& members) {
    for (size_t index = 0; index < members.size(); ++index) {
      Json& entry = gathering->status[list][index];
      if (members[index].state != Member::State::kJoined) continue;
      if (members[index].caller == nullptr) {
        entry["state"] = "unresponsive";
        continue;
      }
      ++gathering->left;
      members[index].caller->channel->call(
          "report", Json::object(),
          [gathering, &entry](const control::Reply& reply) {
            entry.update(reply.ok() ? reply.result : Json{{"state", "unresponsive"}});
            gathering->count_out();
          },
          kReportPatience);
    }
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
