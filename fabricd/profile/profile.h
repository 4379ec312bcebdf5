// The manager's part in showing what the fabric did.
#pragma once

#include <deque>
#include <nlohmann/json.hpp>
#include <set>

#include "fabricd/core/registry.h"

namespace uma::fabricd {

// The sums over all nodes, and the timeline of faults. Both start empty in a new manager, which
// then gets the living nodes' counters back. It also serves "profile.traps" and "profile.spans".
class Profile : public Service {
 public:
  static constexpr size_t kMaxFaults = 512;

  explicit Profile(Registry& registry);

  // Moves the nodes' counters out of their entries in a "status", and adds "profile",
  // "allocations", "faults" and "topology". A node that is silent or gone counts as when it was
  // last asked. "inherited_nodes" rises whenever the sums gain counts from before this manager.
  void complete(Json& status);

  void on_joined(const Caller& caller, const Json& params) override;
  void on_node_lost(NodeId node, Epoch epoch) override;
  void on_switch_lost(unsigned number) override;

 private:
  void give_traps(const Json& params, const Respond& respond) const;
  void give_spans(const Json& cursors, const Respond& respond) const;
  void note(Json fault);
  void note_loss(Caller::Role role, unsigned number, const Member& member);

  Registry& registry_;
  uint64_t started_us_;
  std::vector<std::vector<uint8_t>> last_seen_;  // by node, as CBOR, which is far smaller
  std::set<NodeId> met_;
  std::set<NodeId> to_inherit_;  // they ran under an earlier manager, and are not in the sums yet
  size_t inherited_nodes_ = 0;
  Json of_lost_nodes_ = Json::object();
  std::deque<Json> faults_;
  std::set<std::string> away_;  // the daemons whose return is news
};

}  // namespace uma::fabricd
