// This node's work on many managed blocks for another party: prefetches and drains.
#pragma once

#include "node/managed/sites.h"

namespace uma::node::managed {

// Whoever asked cannot see the other nodes that the work needs, so their silence is watched here.
class BulkMoves {
 public:
  BulkMoves(const NodeParts& parts, Sites& sites) : parts_(parts), sites_(sites) {}

  // A kPrefetch or a kDrain.
  void serve(const ReceivedMessage& incoming);
  // Closes this node's pool to managed blocks, and moves away those that it has.
  void drain(const Replica::Done& done);

  // A kWaiting.
  void on_waiting(const Replica& replica, const ReceivedMessage& incoming);
  // Fails the bulk moves whose home has gone silent. Returns whether any is left.
  bool check_delays();

 private:
  // One that is failed early starts no more moves. Those under way go on, so no block is lost.
  struct BulkMove {
    Replica::Done done;
    TimePoint probed;
    // What it works on now. The replica is null until it is open.
    NodeId home = 0;
    std::shared_ptr<Replica> replica;
    BlockIndex first = 0;
    BlockIndex count = 0;
  };
  using BulkMovePointer = std::shared_ptr<BulkMove>;
  using Move = std::function<void(BlockIndex, const Replica::Done&)>;

  BulkMovePointer begin(NodeId home, Replica::Done done);
  void prefetch(const ReceivedMessage& incoming);
  void drain_replica(const BulkMovePointer& bulk, const std::shared_ptr<Replica>& replica,
                     const Replica::Done& done);
  void move_blocks(const BulkMovePointer& bulk, size_t window, Move move, Replica::Done done);
  void finish(const BulkMovePointer& bulk, const ReceivedMessage& result);
  Replica::Done finishing(BulkMovePointer bulk);

  NodeParts parts_;
  Sites& sites_;
  std::set<BulkMovePointer> bulk_moves_;
  unsigned drains_running_ = 0;
  bool stays_closed_ = false;  // by a drain that has succeeded
};

}  // namespace uma::node::managed
