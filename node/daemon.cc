#include "node/daemon.h"

#include <uma/fabric.h>

namespace uma::node {

Daemon::Daemon(Loop& loop, const control::DaemonOptions& options, Node::WrapMemory wrap_memory)
    : loop_(loop),
      options_(options),
      wrap_memory_(std::move(wrap_memory)),
      epoch_(loop.random().nonzero<Epoch>()),
      manager_(loop, options, messages::Role::kNode,
               {.describe = [this](messages::Join& join) { describe(join); },
                .on_joined = [this] { on_joined(); }}) {}

void Daemon::describe(messages::Join& join) const {
  join.epoch = epoch_;
  join.in_bay = options_.pool_bytes != 0;
  if (node_) node_->describe(join);
}

void Daemon::on_joined() {
  if (node_) return node_->on_manager_joined();
  node_.emplace(loop_, options_, epoch_, manager_, wrap_memory_);
}

void Daemon::receive(ProgramConnection& connection) {
  if (node_) return node_->receive(connection);
  const std::string& refusal = manager_.refusal();
  program::Welcome welcome{
      .version = program::kVersion,
      .probe_state = refusal.empty() ? UMA_PROBE_NOT_STARTED : UMA_PROBE_UNSUPPORTED,
      .node = options_.number};
  refusal.copy(welcome.sentence, sizeof welcome.sentence - 1);
  send_message(connection.socket.get(), bytes_of(welcome));
}

}  // namespace uma::node
