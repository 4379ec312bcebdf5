// The fabric's finite table of multicast groups. A new manager learns it from the nodes.
#pragma once

#include <map>
#include <set>

#include "fabricd/core/registry.h"
#include "net/messages/multicast.h"
#include "net/waits/wait.h"

namespace uma::fabricd {

class Groups : public Service {
 public:
  explicit Groups(Registry& registry);

  void on_node_lost(NodeId node, Epoch epoch) override;
  void add_waits(std::vector<waits::Wait>& waits) const;

 private:
  struct Group {
    uint64_t id = 0;
    ChannelId channel{};
    uint64_t bytes = 0;
    NodeId creator = 0;
    uint32_t devices = 0;
    bool whole_partition = false;
    std::map<PortId, uint64_t> ports;  // with the token of the call that added each
    std::set<NodeId> holders;
    std::vector<std::pair<NodeId, Responder<messages::GroupState>>> waiters;
    std::optional<Failure> failure;  // why its devices will never all come

    bool complete() const { return ports.size() >= devices; }
    messages::GroupState state() const;
  };

  messages::GroupState create(const Caller& caller, const messages::CreateGroup& request);
  messages::GroupState open(const Caller& caller, const messages::OpenGroup& request);
  messages::GroupState add(const Caller& caller, const messages::AddToGroup& request);
  void await(const Caller& caller, messages::AwaitGroup request,
             const Responder<messages::GroupState>& responder);
  void held(const Caller& caller, const messages::HeldGroups& news);
  Group& find(uint64_t id);
  void require_informed() const;
  void require_near(const Group& group, NodeId node) const;
  std::map<PortId, uint64_t> partition_of(NodeId node) const;
  void abandon(NodeId node, uint64_t id, const Failure& reason);
  void release(NodeId node, uint64_t id);
  static void answer_waiters(Group& group);

  Registry& registry_;
  TimePoint started_ = registry_.loop().now();
  std::set<NodeId> heard_from_;
  std::map<uint64_t, Group> groups_;
};

}  // namespace uma::fabricd
