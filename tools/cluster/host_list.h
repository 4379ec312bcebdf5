// The hosts of a standing cluster, and this host's place among them.
#pragma once

#include "tools/launch/daemon_plan.h"

namespace uma::tools {

// Reads IMEX's nodes_config.cfg, or an Open MPI, MPICH or PBS hostfile. A host that is listed again
// counts once. Throws a Failure: "<origin>:LINE: <sentence>".
Words parse_host_list(std::string_view text, const std::string& origin);
Words load_host_list(const std::string& path);

// The first of `hosts` that is this one. Throws a Failure if none is.
unsigned find_own_host(const Words& hosts);
// Where this host, listed as `hosts[own]`, should listen: on `interface`, if its name
// gives no address that the others can reach.
std::string listen_address(const Words& hosts, unsigned own, const std::string& interface = {});

}  // namespace uma::tools
