#include "base/interfaces.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>

#include <memory>

#include "base/failure.h"

namespace uma {

std::vector<Interface> list_interfaces() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw_errno("cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<Interface> list;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const std::string address = numeric_host(entry->ifa_addr);
    if (address.empty()) continue;
    list.push_back({entry->ifa_name, address, (entry->ifa_flags & IFF_UP) != 0,
                    (entry->ifa_flags & IFF_RUNNING) != 0});
  }
  return list;
}

std::string numeric_host(const sockaddr* address) {
  if (address == nullptr || (address->sa_family != AF_INET && address->sa_family != AF_INET6)) {
    return {};
  }
  char text[NI_MAXHOST] = {};
  getnameinfo(address, sizeof(sockaddr_in6), text, sizeof text, nullptr, 0, NI_NUMERICHOST);
  return text;
}

}  // namespace uma
