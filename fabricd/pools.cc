// Lists the pools, and finds bays for new ones. Which bays are taken is learnt from the nodes.
#include <fmt/core.h>

#include "fabricd/services.h"
#include "net/messages/memory.h"

namespace uma::fabricd {
namespace {

// For this long after a bay was offered, the next pool gets another.
constexpr Duration kOfferPatience = 10s;

class Pools : public Service {
 public:
  explicit Pools(Registry& registry) : registry_(registry), topology_(registry.topology()) {
    registry.serve<messages::ListPools>(
        [this](const Caller& caller, messages::ListPools) { return reached_by(caller.node()); });
    registry.serve<messages::OfferBay>(
        [this](const Caller&, messages::OfferBay request) { return offer_bay(request.beside); });
    registry.serve<messages::VacateBay>(
        [this](const Caller&, messages::VacateBay request) { registry_.vacate(request.bay); });
  }

  void on_joined(const Caller& caller, const messages::Join& join) override {
    if (caller.role != Caller::Role::kNode) return;
    offered_.erase(caller.node());
    for (const NodeId bay : join.bays) registry_.await(bay);
  }

 private:
  std::vector<NodeId> reached_by(NodeId asker) const {
    if (!registry_.settled()) throw Failure(UMA_ERROR_NOT_READY, "the manager has just started");
    std::vector<NodeId> pools;
    for (size_t node = 0; node < topology_.nodes.size(); ++node) {
      if (topology_.nodes[node].is_pool() &&
          registry_.nodes()[node].state == Member::State::kJoined &&
          topology_.route(asker, static_cast<NodeId>(node)).path != Route::Path::kNone) {
        pools.push_back(static_cast<NodeId>(node));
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
            topology_.route(static_cast<NodeId>(beside), bay).path != Route::Path::kDirect) {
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
