// Tells nodes and switches of each other: routes, epochs, losses and addresses.
#include <nlohmann/json.hpp>

#include "fabricd/roster.h"
#include "fabricd/services.h"

namespace uma::fabricd {
namespace {

Json to_json(const std::vector<Roster::Entry>& entries) {
  Json list = Json::array();
  for (const auto& [node, epoch, lost] : entries) {
    list.push_back({{"id", node}, {"epoch", epoch}});
    if (!lost.empty()) list.back()["lost"] = lost;
  }
  return list;
}

class Routes : public Service {
 public:
  explicit Routes(Registry& registry)
      : registry_(registry),
        roster_(registry.nodes()),
        announce_(registry.loop(), [this] { announce(); }),
        missing_(registry.loop(), [this] { announce_missing(); }) {
    registry.listen("listening", std::bind_front(&Routes::learn_address, this));
  }

  void on_joined(const Caller& caller, const Json& /*params*/) override {
    caller.channel->notify("members", to_json(roster_.whole()));
    Json switches = Json::array();
    for (const auto& [number, entry] : addresses_) switches.push_back(entry);
    caller.channel->notify("switches", switches);
    if (caller.role != Caller::Role::kNode) return;
    changed(caller.node());
    if (patience_ends_ == kNever) be_patient();
  }
  void on_node_lost(NodeId node, Epoch /*epoch*/) override { changed(node); }
  void on_switch_lost(unsigned number) override { addresses_.erase(number); }

 private:
  void changed(NodeId node) {
    roster_.changed(node);
    announce_.schedule();
  }

  void announce() {
    const auto changes = roster_.take_changes();
    if (!changes.empty()) broadcast("members", to_json(changes));
  }

  // It counts from the first node's join, and not while the manager is frozen: a manager that no
  // node could reach must not make them all start over.
  void be_patient() {
    patience_ends_ = registry_.loop().now() + Roster::patience(registry_.topology());
    missing_.set(patience_ends_);
  }

  void announce_missing() {
    if (registry_.loop().now() - patience_ends_ > Membership::kStartGrace) return be_patient();
    registry_.give_up_on_absent();
    roster_.give_up_on_absent();
    announce();
  }

  void learn_address(const Caller& caller, const Json& params) {
    if (caller.role != Caller::Role::kSwitch) return;
    Json& entry = addresses_[caller.number] = params;
    entry["number"] = caller.number;
    entry["host"] = registry_.switches()[caller.number].host;
    broadcast("switches", Json::array({entry}));
  }

  void broadcast(const std::string& method, const Json& params) const {
    for (const Member& member : registry_.switches()) Registry::notify(member, method, params);
    for (const Member& member : registry_.nodes()) Registry::notify(member, method, params);
  }

  Registry& registry_;
  std::map<unsigned, Json> addresses_;
  Roster roster_;
  Deferred announce_;
  Timer missing_;
  TimePoint patience_ends_ = kNever;
};

}  // namespace

std::unique_ptr<Service> make_routes(Registry& registry) {
  return std::make_unique<Routes>(registry);
}

}  // namespace uma::fabricd
