// The node's part in teams, multicast objects and switch counters.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "node/core/service.h"

namespace uma::node {

class Teams : public Service {
 public:
  // Why one of the program's teams has failed, if one has.
  virtual std::optional<Failure> failure_of(const Program& program) const = 0;
};

// `is_draining` tells whether posted writes of programs that are gone are still on their way.
std::unique_ptr<Teams> make_team_service(const Context& context, std::function<bool()> is_draining);
std::unique_ptr<Service> make_multicast_service(const Context& context, const Teams& teams);
std::unique_ptr<Service> make_counter_service(const Context& context);

}  // namespace uma::node
