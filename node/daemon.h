// One incarnation of a node's daemon: it joins the manager, and then has a Node.
#pragma once

#include <optional>

#include "node/node.h"

namespace uma::node {

class Daemon {
 public:
  Daemon(Loop& loop, const control::DaemonOptions& options, Node::WrapMemory wrap_memory = {});

  // Answers a program's hello. Throws a Failure to refuse it.
  void receive(ProgramConnection& connection);

  Epoch epoch() const { return epoch_; }
  const control::ManagerLink& manager() const { return manager_; }
  // Null until the manager has sent the topology.
  Node* node() { return node_ ? &*node_ : nullptr; }

 private:
  void describe(messages::Join& join) const;
  void on_joined();

  Loop& loop_;
  const control::DaemonOptions& options_;
  Node::WrapMemory wrap_memory_;
  Epoch epoch_;
  control::ManagerLink manager_;
  std::optional<Node> node_;
};

}  // namespace uma::node
