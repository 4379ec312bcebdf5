// Where a daemon listens: HOST:PORT, [V6]:PORT or unix:PATH.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace uma::media {

struct Address {
  std::string host;   // a name, or an IPv4 or IPv6 address without brackets
  uint16_t port = 0;  // a listener takes 0 as any free port
  std::string path;   // of a Unix socket, instead of the two above

  // Throws a Failure that says what is wrong with `text`.
  static Address parse(std::string_view text);

  bool is_unix() const { return !path.empty(); }
  std::string to_string() const;
  bool operator==(const Address&) const = default;
};

}  // namespace uma::media
