// Looks the hosts up, to tell them apart and to find this one.
#include "tools/cluster/host_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/failure.h"
#include "tools/cluster/host_file.h"
#include "tools/cluster/network.h"
#include "tools/launch/files.h"

namespace uma::tools {

Words load_host_list(const std::string& path) {
  const auto text = read_file(path);
  if (!text) throw_errno("cannot read the host list " + path);
  Words hosts = parse_host_list(*text, path);
  // Another host may resolve them otherwise, so merging them could give hosts different numbers.
  std::map<std::string, std::string> host_at;
  for (const std::string& host : hosts) {
    for (const std::string& address : resolve(host)) {
      const std::string& first = host_at.emplace(address, host).first->second;
      if (first == host) continue;
      throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                    fmt::format("{}: {} and {} are one host, at {}; list it by one name", path,
                                first, host, address));
    }
  }
  return hosts;
}

unsigned find_own_host(const Words& hosts) {
  const std::string name = host_name();
  for (unsigned index = 0; index < hosts.size(); ++index) {
    if (hosts[index] == name) return index;
    if (std::ranges::any_of(resolve(hosts[index]), is_own_address)) return index;
  }
  throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                fmt::format("this host, {} ({}), is not in the host list", name, address_on("")));
}

std::string listen_address(const Words& hosts, unsigned own, const std::string& interface) {
  const Words addresses = resolve(hosts[own]);
  const auto found = std::ranges::find_if(addresses, is_own_address);
  // Debian maps a host's own name to 127.0.1.1, where no other host can reach it.
  const bool usable = found != addresses.end() &&
                      (!is_loopback(*found) || *found == hosts[own] || hosts.size() == 1);
  return usable ? *found : address_on(interface);
}

}  // namespace uma::tools
