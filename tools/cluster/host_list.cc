// Takes the host from each line, and ignores slots and the like.
#include "tools/cluster/host_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <sstream>

#include "base/failure.h"
#include "tools/cluster/network.h"
#include "tools/launch/files.h"
#include "topology/document.h"
#include "topology/quantity.h"

namespace uma::tools {
namespace {

[[noreturn]] void refuse(const std::string& sentence) {
  throw Failure(UMA_ERROR_INVALID_ARGUMENT, sentence);
}

// "user@host", "host:4" and "[::1]:4" name a host; so does "::1".
std::string host_in(std::string word) {
  word.erase(0, word.find('@') + 1);
  if (word.starts_with('[')) return word.substr(1, word.find(']') - 1);
  const size_t colon = word.find(':');
  const bool is_v6 = word.find("::") != std::string::npos || std::ranges::count(word, ':') == 7;
  return is_v6 ? word : word.substr(0, colon);
}

bool could_be_host(const std::string& host) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) || (c && std::strchr(".-_:", c));
  };
  return !host.empty() && host.size() <= 253 && host[0] != '-' && std::ranges::all_of(host, plain);
}

}  // namespace

Words parse_host_list(std::string_view text, const std::string& origin) {
  std::istringstream lines;
  try {
    lines.str(topology::decode(text));
  } catch (const topology::Mistake& mistake) {
    refuse(fmt::format("{}: {}", origin, mistake.sentence));
  }
  Words hosts;
  size_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    std::istringstream words(line.substr(0, line.find('#')));
    std::string first;
    std::string second;
    if (!(words >> first)) continue;
    const std::string host = host_in(first);
    const bool has_more = words >> second && second.find('=') == std::string::npos &&
                          !second.starts_with("slots") && !parse_whole(second);
    if (!could_be_host(host) || has_more) {
      refuse(fmt::format("{}:{}: {} is not one host name or address", origin, number, quote(line)));
    }
    if (std::ranges::find(hosts, host) == hosts.end()) hosts.push_back(host);
    if (hosts.size() > kMaxNodes)
      refuse(fmt::format("{}:{}: over {} hosts", origin, number, kMaxNodes));
  }
  if (hosts.empty()) refuse(origin + " lists no host");
  return hosts;
}

Words load_host_list(const std::string& path) {
  const auto text = read_file(path);
  if (!text) throw_errno("cannot read the host list " + path);
  return parse_host_list(*text, path);
}

unsigned find_own_host(const Words& hosts) {
  const std::string name = host_name();
  for (unsigned index = 0; index < hosts.size(); ++index) {
    if (hosts[index] == name) return index;
    if (std::ranges::any_of(resolve(hosts[index]), is_own_address)) return index;
  }
  refuse(fmt::format("this host, {} ({}), is not in the host list", name, address_on("")));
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
