// The hosts of a standing cluster, and this host's place among them.
#pragma once

#include "tools/launch/daemon_plan.h"

namespace uma::tools {

// Throws a Failure if it cannot be parsed, or if two of its names have one address.
Words load_host_list(const std::string& path);

// The first of `hosts` that is this one. Throws a Failure if none is.
unsigned find_own_host(const Words& hosts);
// Where this host, listed as `hosts[own]`, should listen: on `interface`, if its name
// gives no address that the others can reach.
std::string listen_address(const Words& hosts, unsigned own, const std::string& interface = {});

}  // namespace uma::tools
