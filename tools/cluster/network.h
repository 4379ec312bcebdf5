// This host's addresses.
#pragma once

#include <string>
#include <vector>

#include "base/host.h"

namespace uma::tools {

// The address on which other hosts should reach this one. `interface` is a name ("ib0"), a subnet
// ("10.1.0.0/16"), or empty for the one with the default route. Throws a Failure if there is none.
std::string address_on(const std::string& interface);

// The numeric addresses of a host, the preferred one first. Empty if it has none.
std::vector<std::string> resolve(const std::string& host);
bool is_loopback(const std::string& address);
bool is_own_address(const std::string& address);

}  // namespace uma::tools
