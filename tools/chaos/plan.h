// What a scenario comes to for one seed and one fabric: which daemon is told what, and when.
#pragma once

#include "net/messages/chaos.h"
#include "tools/chaos/scenario.h"

namespace uma::tools {

struct FabricShape {
  std::vector<unsigned> racks;  // of each node
  unsigned planes = 1;
  unsigned switches = 1;
  unsigned ranks = 0;  // 0 if that is not known
};

struct Delivery : messages::Inflict {
  // As in `uma status --check`.
  std::string daemon() const;
};

struct Step {
  Duration at{};
  Duration lasts{};
  std::string name;      // "freeze node-2"
  std::string settings;  // " for 2 s, rate 5%"
  std::vector<Delivery> deliveries;
};

// In order of time. The same on every machine. Throws a Failure if a target is not in the fabric.
std::vector<Step> make_plan(const Scenario& scenario, const FabricShape& shape);

}  // namespace uma::tools
