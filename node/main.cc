// uma-node: one host's GPUs and their driver.
#include <uma/fabric.h>

#include <nlohmann/json.hpp>

#include "net/daemon/cluster.h"
#include "net/daemon/incarnation.h"
#include "node/node.h"

namespace uma::node {
namespace {

class Incarnation {
 public:
  Incarnation(Loop& loop, const control::DaemonOptions& options)
      : loop_(loop),
        options_(options),
        door_(loop, options.dir + "/" + program::socket_name(static_cast<NodeId>(options.number)),
              [this](Visitor& visitor) { receive(visitor); }),
        manager_(loop, options, "node",
                 {.describe = [this](control::Json& params) { describe(params); },
                  .on_joined = [this] { on_joined(); }}) {}

  bool must_start_over() const { return manager_.must_start_over(); }

 private:
  void describe(control::Json& params) const {
    params["epoch"] = epoch_;
    params["in_bay"] = options_.pool_bytes != 0;
    if (node_) node_->describe(params);
  }

  void on_joined() {
    if (node_) return node_->on_manager_joined();
    node_.emplace(loop_, options_, epoch_, manager_);
  }

  void receive(Visitor& visitor) {
    if (node_) return node_->receive(visitor);
    const std::string& refusal = manager_.refusal();
    program::Welcome welcome{
        .version = program::kVersion,
        .probe_state = refusal.empty() ? UMA_PROBE_NOT_STARTED : UMA_PROBE_UNSUPPORTED,
        .node = options_.number};
    refusal.copy(welcome.sentence, sizeof welcome.sentence - 1);
    send_message(visitor.socket.get(), bytes_of(welcome));
  }

  Loop& loop_;
  const control::DaemonOptions& options_;
  Epoch epoch_ = control::new_epoch();
  Door door_;
  control::ManagerLink manager_;
  std::optional<Node> node_;  // once the manager has sent the topology
};

}  // namespace
}  // namespace uma::node

int main(int argc, char** argv) {
  return uma::control::run_incarnations<uma::node::Incarnation>(uma::control::Daemon::kNode, argc,
                                                                argv);
}
