// What a simulated fabric has promised, and the first promise that it broke.
#pragma once

#include <functional>
#include <string>

#include "base/failure.h"
#include "protocol/fabric/address.h"

namespace uma::sim {

class Verdict {
 public:
  // Between which nodes an error is excused. If it is empty, none is.
  std::function<bool(NodeId from, NodeId home)> may_fail;

  bool excuses(NodeId from, NodeId home) const { return may_fail && may_fail(from, home); }

  // It does not throw, since the caller may be deep in a daemon.
  void fail(const std::string& sentence) {
    if (broken_.empty()) broken_ = sentence;
  }
  void throw_if_broken() const {
    if (!broken_.empty()) throw Failure(UMA_ERROR_PROTOCOL, broken_);
  }

 private:
  std::string broken_;
};

}  // namespace uma::sim
