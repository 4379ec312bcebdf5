#include "net/media/address.h"

#include <charconv>

#include "base/failure.h"

namespace uma::media {
namespace {

constexpr std::string_view kUnixPrefix = "unix:";

[[noreturn]] void refuse(std::string_view text, const char* why) {
  throw Failure(UMA_ERROR_INVALID_ARGUMENT, "the address \"" + std::string(text) + "\" " + why +
                                                "; write HOST:PORT, [IPV6]:PORT or unix:PATH");
}

}  // namespace

Address Address::parse(std::string_view text) {
  if (text.starts_with(kUnixPrefix)) {
    if (text == kUnixPrefix) refuse(text, "has no path");
    return {.path = std::string(text.substr(kUnixPrefix.size()))};
  }
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || text.ends_with(']')) refuse(text, "has no port");

  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find(':') != std::string_view::npos) {
    refuse(text, "needs brackets round its host");
  }
  if (host.empty()) refuse(text, "has no host");
  if (host.find_first_of("[]/ \t\r\n") != std::string_view::npos) refuse(text, "has a bad host");

  Address address{.host = std::string(host)};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, address.port);
  if (error != std::errc() || stop != end) refuse(text, "needs a port from 0 to 65535");
  return address;
}

std::string Address::to_string() const {
  if (is_unix()) return std::string(kUnixPrefix) + path;
  const bool bracket = host.find(':') != std::string::npos;
  return (bracket ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

}  // namespace uma::media
