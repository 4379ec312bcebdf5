// What the kernels of this node's programs have moved, those of programs that have ended included.
#pragma once

#include "net/messages/profile.h"
#include "node/core/program.h"
#include "protocol/profile/records.h"

namespace uma::node {

class KernelTallies {
 public:
  static constexpr size_t kMaxLines = 512;

  // `tally` lasts until withdraw(), which does nothing if there is none.
  void share(const Program& program, const profile::KernelTally& tally);
  void withdraw(const Program& program);

  messages::KernelTraffic summarize(size_t max_lines) const;

 private:
  std::map<const Program*, const profile::KernelTally*> shared_;
  messages::KernelTraffic ended_;
};

}  // namespace uma::node
