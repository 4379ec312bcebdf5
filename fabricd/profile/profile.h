// The manager's part in showing what the fabric did.
#pragma once

#include <deque>
#include <set>

#include "fabricd/core/registry.h"
#include "net/messages/status.h"

namespace uma::fabricd {

// The sums over all nodes, and the timeline of faults. Both start empty in a new manager, which
// then gets the living nodes' counters back. It also gathers their traps and spans.
class Profile : public Service {
 public:
  static constexpr size_t kMaxFaults = 512;

  explicit Profile(Registry& registry);

  // Adds the profile, the allocations, the faults and the topology. A node that is silent or gone
  // counts as when it was last asked.
  void complete(messages::Status& status, std::map<NodeId, messages::NodeReport> reports);

  void on_joined(const Caller& caller, const messages::Join& join) override;
  void on_node_lost(NodeId node, Epoch epoch) override;
  void on_switch_lost(unsigned number) override;

 private:
  void give_traps(const Caller& caller, messages::GetTraps request,
                  const Responder<messages::Traps>& responder) const;
  void give_spans(const Caller& caller, const messages::GetSpans& request,
                  const Responder<messages::GetSpans::Result>& responder) const;
  void note(messages::FaultNote fault);
  void note_loss(Caller::Role role, unsigned number, const Member& member);

  Registry& registry_;
  uint64_t started_us_;
  std::vector<std::string> last_seen_;  // by node, as text, which is far smaller
  std::set<NodeId> met_;
  std::set<NodeId> to_inherit_;  // they ran under an earlier manager, and are not in the sums yet
  size_t inherited_nodes_ = 0;
  messages::ProfileCounters of_lost_nodes_;
  std::deque<messages::FaultNote> faults_;
  std::set<std::string> away_;  // the daemons whose return is news
};

}  // namespace uma::fabricd
