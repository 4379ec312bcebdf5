// Puts into words what a survey of the nodes has found.
#pragma once

#include <set>

#include "net/messages/waits.h"
#include "net/waits/wait.h"

namespace uma::waits {

enum class ManagerState {
  kUp,
  kNew,  // it hands out no addresses until the nodes have returned
  kStalled,
  kSilent,  // so a tool has asked the nodes of its host
};

struct Findings : messages::NodeWaits {
  void add(const messages::NodeWaits& node);

  ManagerState manager = ManagerState::kUp;
  std::set<unsigned> silent_nodes;
  std::vector<std::string> losses;  // a sentence for each node that is lost
};

messages::WaitSurvey account_for(Findings found, const std::vector<Wait>& waits);

}  // namespace uma::waits
