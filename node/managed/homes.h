// The directories of the managed allocations that this node is home to.
#pragma once

#include "net/messages/status.h"
#include "node/managed/replica.h"

namespace uma::node::managed {

class Homes {
 public:
  Homes(const Commons& commons, Hbm& hbm);

  // Any call from a site to a directory.
  void serve(const Letter& letter);
  void on_node_lost(NodeId node);
  // Returns whether any request still waits.
  bool explain_delays();
  void report(messages::ManagedStatus& status) const;

 private:
  struct Home {
    program::Extent extent;
    std::shared_ptr<coherence::Directory> directory;
  };

  void open(const Letter& letter);
  void end(FabricAddress address, std::function<void()> done);

  Commons commons_;
  Hbm& hbm_;
  uint64_t last_id_;
  std::map<FabricAddress, Home> homes_;
  std::unordered_map<coherence::AllocationId, Home*> by_id_;
  std::set<coherence::AllocationId> busy_;
  coherence::Directory::Counters ended_;
};

}  // namespace uma::node::managed
