// Tells nodes and switches of each other: routes, epochs, losses and addresses.

#include "fabricd/roster.h"
#include "fabricd/services.h"

namespace uma::fabricd {
namespace {

class Routes : public Service {
 public:
  explicit Routes(Registry& registry)
      : registry_(registry),
        roster_(registry.nodes()),
        announce_(registry.loop(), [this] { announce(); }),
        missing_(registry.loop(), [this] { announce_missing(); }) {
    registry.listen<messages::SwitchAddress>(std::bind_front(&Routes::learn_address, this));
  }

  void on_joined(const Caller& caller, const messages::Join& /*join*/) override {
    caller.channel->notify(messages::Members{roster_.whole()});
    messages::Switches known;
    for (const auto& [number, address] : addresses_) known.switches.push_back({number, address});
    caller.channel->notify(known);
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
    if (!changes.empty()) broadcast(messages::Members{changes});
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

  void learn_address(const Caller& caller, const messages::SwitchAddress& address) {
    if (caller.role != Caller::Role::kSwitch) return;
    addresses_[caller.number] = address;
    broadcast(messages::Switches{{{caller.number, address}}});
  }

  template <class M>
  void broadcast(const M& message) const {
    const auto params = control::Document::of(message);
    for (const auto* members : {&registry_.switches(), &registry_.nodes()}) {
      for (const Member& member : *members) {
        if (member.caller != nullptr) member.caller->channel->notify_raw(M::kMethod, params);
      }
    }
  }

  Registry& registry_;
  std::map<unsigned, messages::SwitchAddress> addresses_;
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
