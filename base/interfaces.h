// This host's network interfaces and their addresses.
#pragma once

#include <sys/socket.h>

#include <string>
#include <vector>

namespace uma {

struct Interface {
  std::string name;
  std::string address;
  bool up;
  bool running;
};

// One entry for each IPv4 or IPv6 address, in the kernel's order. Throws a Failure.
std::vector<Interface> list_interfaces();

// As in Interface::address. Empty unless it is an IPv4 or IPv6 address.
std::string numeric_host(const sockaddr* address);

}  // namespace uma
