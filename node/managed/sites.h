// This node's replicas of managed allocations, and their directories' orders to them.
#pragma once

#include "node/managed/replica.h"

namespace uma::node::managed {

class Sites {
 public:
  struct Handlers {
    // After Replica::end().
    std::function<void(const Replica&)> on_ended;
    // A kWaiting.
    std::function<void(const Replica&, const ReceivedMessage&)> on_waiting;
  };
  // The replica is null unless the answer is ok().
  using OnOpened = std::function<void(const std::shared_ptr<Replica>&, const ReceivedMessage&)>;

  Sites(const NodeParts& parts, Handlers handlers)
      : parts_(parts), handlers_(std::move(handlers)) {}

  // Shows the credentials to the allocation's home.
  void open(PortId site, const coherence::Credentials& credentials, OnOpened done);
  // Any call from a directory to a site.
  void serve(const ReceivedMessage& incoming);
  void on_node_lost(NodeId node, const std::string& why);

  std::vector<std::shared_ptr<Replica>> replicas() const;

 private:
  using Name = coherence::Holder::Name;

  std::shared_ptr<Replica> replica_of(const Name& name, const coherence::Description& description);
  void obey(const ReceivedMessage& incoming);
  void end(const Name& name, const Failure& why, std::function<void()> done);

  NodeParts parts_;
  Handlers handlers_;
  std::map<Name, std::shared_ptr<Replica>> replicas_;
  std::map<std::pair<ChannelId, PortId>, std::weak_ptr<MemoryFile>> files_;
};

}  // namespace uma::node::managed
