// Lists the pools, and finds bays for new ones. Which bays are taken is learnt from the nodes.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "fabricd/services.h"

namespace uma::fabricd {
namespace {

// For this long after a bay was offered, the next pool gets another.
constexpr Duration kOfferPatience = 10s;

class Pools : public Service {
 public:
  explicit Pools(Registry& registry) : registry_(registry), topology_(registry.topology()) {
    registry.serve("pools", [this](const Caller& caller, const Json&, const Respond& respond) {
      respond(reached_by(caller.node()));
    });
    registry.serve("pool.offer", [this](const Caller&, const Json& params, const Respond& respond) {
      respond(Json(offer_bay(params.at("beside"))));
    });
    registry.serve("pool.vacate", [this](const Caller&, const Json& bay, const Respond& respond) {
      registry_.vacate(bay);
      respond(Json::object());
    });
  }

  void on_joined(const Caller& caller, const Json& params) override {
    if (caller.role != Caller::Role::kNode) return;
    offered_.erase(caller.node());
    for (const Json& bay : params.value("bays", Json::array())) registry_.await(bay);
  }

 private:
  Json reached_by(NodeId asker) const {
    if (!registry_.settled()) throw Failure(UMA_ERROR_NOT_READY, "the manager has just started");
    Json pools = Json::array();
    for (size_t node = 0; node < topology_.nodes.size(); ++node) {
      if (topology_.nodes[node].is_pool() &&
          registry_.nodes()[node].state == Member::State::kJoined &&
          topology_.reach(asker, static_cast<NodeId>(node)).path != Reach::Path::kNone) {
        pools.push_back(node);
      }
    }
    return pools;
  }

  // One that was never used is better: a program may still have the number of a removed pool.
  NodeId offer_bay(size_t beside) {
    const size_t first_bay = topology_.declared_nodes();
    if (beside >= first_bay) {
      throw Failure(UMA_ERROR_UNKNOWN_DEVICE, fmt::format("the topology has no node {}", beside));
    }
    if (!registry_.settled()) throw Failure(UMA_ERROR_NOT_READY, "the manager has just started");
    const TimePoint now = registry_.loop().now();
    for (const Member::State state : {Member::State::kAbsent, Member::State::kLeft}) {
      for (size_t number = first_bay; number < topology_.nodes.size(); ++number) {
        const auto bay = static_cast<NodeId>(number);
        if (registry_.nodes()[bay].state != state || offered_[bay] > now ||
            topology_.reach(static_cast<NodeId>(beside), bay).path != Reach::Path::kDirect) {
          continue;
        }
        offered_[bay] = now + kOfferPatience;
        return bay;
      }
    }
    throw Failure(UMA_ERROR_LIMIT,
                  fmt::format("no bay is free beside node {}; remove a pool, or start the fabric "
                              "with more than {} \"pool_bays\"",
                              beside, topology_.pool_bays));
  }

  Registry& registry_;
  const Topology& topology_;
  std::map<NodeId, TimePoint> offered_;  // until when
};

}  // namespace

std::unique_ptr<Service> make_pools(Registry& registry) {
  return std::make_unique<Pools>(registry);
}

}  // namespace uma::fabricd
