// The messages of `uma chaos`.
#pragma once

#include "net/chaos/order.h"
#include "net/messages/membership.h"

namespace uma::messages {

struct Struck {
  std::vector<uint32_t> ranks;  // that the fault strikes, if it can end them
  UMA_FIELDS(ranks)
};

// To the manager, for any daemon.
struct Inflict {
  static constexpr auto kMethod = "chaos";
  using Result = Struck;

  Role role{};
  unsigned number = 0;
  chaos::Order order;
  UMA_FIELDS(role, number, order)
};

// From the manager, to that daemon.
struct Obey {
  static constexpr auto kMethod = "chaos.obey";
  using Result = Struck;

  chaos::Order order;
  UMA_FIELDS(order)
};

struct DaemonState {
  bool up = false;
  Epoch epoch{};
  std::string why;  // it was lost
  UMA_FIELDS(up, epoch, why)
};

struct DaemonStates {
  std::vector<unsigned> racks;  // by node
  unsigned planes = 0;
  std::vector<DaemonState> nodes;
  std::vector<DaemonState> switches;
  UMA_FIELDS(racks, planes, nodes, switches)
};

// Unlike GetStatus, it asks no daemon, and so is answered at once.
struct GetDaemonStates {
  static constexpr auto kMethod = "chaos.states";
  using Result = DaemonStates;
};

}  // namespace uma::messages
