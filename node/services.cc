#include "node/services.h"

#include "node/collective/services.h"
#include "node/waits/waits.h"

namespace uma::node {

void add_services(const Context& context, std::vector<std::unique_ptr<Service>>& services) {
  services.push_back(make_team_service(context));
  services.push_back(make_multicast_service(context));
  services.push_back(make_counter_service(context));
  services.push_back(make_wait_service(context));
}

}  // namespace uma::node
