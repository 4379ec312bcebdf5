// Calls to other nodes that must arrive however long that takes, such as the release of memory.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "node/core/service.h"

namespace uma::node {

// A call gives up after the peer timeout, but its node may stay a member for longer: the manager
// was away, or is new and still waits for it. These are sent again until it answers or is lost.
class RetriedCalls {
 public:
  explicit RetriedCalls(const Context& context) : context_(context) {}

  // `done` follows the first attempt, whatever came of it, and may be called from here.
  template <control::CallMessage M>
  void call(NodeId node, const M& message, const std::function<void()>& done = [] {}) {
    context_.call_node(node, message, [=, this](const control::Outcome& outcome) {
      if (must_repeat(node, outcome)) {
        repeat([=, this] { call(node, message); });
      }
      done();
    });
  }

  void on_manager_joined() {
    for (const auto& again : std::exchange(waiting_, {})) again();
  }

 private:
  bool must_repeat(NodeId node, const control::Outcome& outcome) const {
    // Without the manager, this node may not have heard that a lost one has started again.
    if (outcome.status == UMA_ERROR_NO_MANAGER) return true;
    const Member& member = context_.members[node];
    return outcome.status == UMA_ERROR_NODE_LOST && member.epoch != Epoch::kNone && !member.lost;
  }

  void repeat(std::function<void()> again) {
    if (context_.manager.joined()) return again();
    waiting_.push_back(std::move(again));
  }

  const Context& context_;
  std::vector<std::function<void()>> waiting_;  // for the manager
};

}  // namespace uma::node
