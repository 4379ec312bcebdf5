// Keeps a node linked to every plane of its rack.
#pragma once

#include "net/link/dialer.h"
#include "node/core/service.h"

namespace uma::node {

class Uplinks {
 public:
  Uplinks(const Context& context, const control::DaemonOptions& options);

  void report(messages::NodeReport& status) const;

 private:
  struct Uplink {
    std::string medium;
    media::Address address;
    std::unique_ptr<Dialer> dialer;
    std::string trouble;  // the last reason that was logged
  };

  void learn(const messages::SwitchNews& entry);
  void dial(Plane plane, bool beside);

  const Context& context_;
  const control::DaemonOptions& options_;
  std::vector<Uplink> uplinks_;
};

}  // namespace uma::node
