// A switch's I/O: the listeners that nodes dial, and the trunks to other racks.
#pragma once

#include "net/daemon/manager_link.h"
#include "net/link/acceptor.h"
#include "net/link/dialer.h"
#include "net/messages/status.h"
#include "switchd/core/switch.h"

namespace uma::switchd {

class Ports {
 public:
  // Throws a Failure if it cannot listen.
  Ports(Loop& loop, const control::DaemonOptions& options, Switch& fabric);

  // Where nodes find this switch, for the manager to pass on.
  messages::SwitchAddress addresses() const;
  // The same of another switch. The lower rack dials the trunk.
  void learn(const messages::SwitchNews& entry);
  std::vector<messages::TrunkStatus> trunks() const;

 private:
  struct Trunk {
    media::Address address;
    std::unique_ptr<Dialer> dialer;
  };

  std::unique_ptr<Acceptor> listen(const std::string& medium, const media::Address& address);
  void accept(std::unique_ptr<Endpoint> endpoint);
  EndpointConfig endpoint_config() const;

  Loop& loop_;
  const control::DaemonOptions& options_;
  Switch& switch_;
  std::unique_ptr<Acceptor> shared_memory_;
  std::unique_ptr<Acceptor> network_;
  std::map<std::pair<PortHello::Kind, uint16_t>, std::unique_ptr<Endpoint>> endpoints_;
  std::map<unsigned, Trunk> trunks_;  // by rack
};

}  // namespace uma::switchd
