// Reads the interfaces and the routing table. It sends nothing.
#include "tools/cluster/network.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "base/failure.h"
#include "base/interfaces.h"
#include "tools/launch/files.h"
#include "topology/quantity.h"

namespace uma::tools {
namespace {

bool is_v6(const std::string& address) { return address.find(':') != std::string::npos; }

// IPv4 first. A link-local address means nothing to a host that names its interfaces differently.
std::vector<Interface> usable_interfaces() {
  std::vector<Interface> list = list_interfaces();
  std::erase_if(
      list, [](const Interface& each) { return !each.up || each.address.starts_with("fe80:"); });
  std::ranges::stable_partition(list, [](const Interface& each) { return !is_v6(each.address); });
  return list;
}

std::string default_route_interface() {
  std::istringstream table(read_file("/proc/net/route").value_or(""));
  for (std::string name, destination, rest; table >> name >> destination && getline(table, rest);) {
    if (destination == "00000000") return name;
  }
  return {};
}

bool in_subnet(const std::string& address, const std::string& subnet) {
  const size_t slash = subnet.find('/');
  const int family = is_v6(address) ? AF_INET6 : AF_INET;
  const auto bits =
      slash == std::string::npos ? std::nullopt : parse_whole(subnet.substr(slash + 1));
  std::array<uint8_t, 16> ours{};
  std::array<uint8_t, 16> theirs{};
  if (!bits || *bits > 128 || inet_pton(family, address.c_str(), ours.data()) != 1 ||
      inet_pton(family, subnet.substr(0, slash).c_str(), theirs.data()) != 1) {
    return false;
  }
  for (size_t bit = 0; bit < *bits; ++bit) {
    if (((ours[bit / 8] ^ theirs[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

std::string default_address(const std::vector<Interface>& interfaces) {
  const auto routed = std::ranges::find(interfaces, default_route_interface(), &Interface::name);
  if (routed != interfaces.end()) return routed->address;
  for (const Interface& each : interfaces) {
    if (each.running && !is_loopback(each.address)) return each.address;
  }
  return "127.0.0.1";
}

}  // namespace

std::string address_on(const std::string& interface) {
  const std::vector<Interface> interfaces = usable_interfaces();
  if (interface.empty()) return default_address(interfaces);
  std::string choices;
  for (const Interface& each : interfaces) {
    if (each.name == interface || each.address == interface || in_subnet(each.address, interface)) {
      return each.address;
    }
    choices += fmt::format("{}{} ({})", choices.empty() ? "" : ", ", each.name, each.address);
  }
  throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                fmt::format("{} has no address on the interface {}; it has {}", host_name(),
                            quote(interface), choices));
}

std::vector<std::string> resolve(const std::string& host) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &wanted, &first) != 0) return {};
  std::vector<std::string> addresses;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    addresses.push_back(numeric_host(entry->ai_addr));
  }
  freeaddrinfo(first);
  return addresses;
}

bool is_loopback(const std::string& address) {
  return address.starts_with("127.") || address == "::1";
}

bool is_own_address(const std::string& address) {
  const std::vector<Interface> interfaces = usable_interfaces();
  return is_loopback(address) ||
         std::ranges::find(interfaces, address, &Interface::address) != interfaces.end();
}

}  // namespace uma::tools
