// The directories of the managed allocations that this node is home to.
#pragma once

#include "net/messages/status.h"
#include "node/managed/replica.h"

namespace uma::node::managed {

class Homes {
 public:
  Homes(const NodeParts& parts, Hbm& hbm);

  // Any call from a site to a directory.
  void serve(const ReceivedMessage& incoming);
  void on_node_lost(NodeId node);
  // Returns whether any request still waits.
  bool explain_delays();
  void report(messages::ManagedStatus& status) const;

 private:
  struct Home {
    program::Extent extent;
    std::shared_ptr<coherence::Directory> directory;
  };

  void open(const ReceivedMessage& incoming);
  void end(FabricAddress address, std::function<void()> done);

  NodeParts parts_;
  Hbm& hbm_;
  uint64_t last_id_;
  std::map<FabricAddress, Home> homes_;
  std::unordered_map<coherence::AllocationId, Home*> by_id_;
  std::set<coherence::AllocationId> busy_;
  coherence::Directory::Counters ended_;
};

}  // namespace uma::node::managed
