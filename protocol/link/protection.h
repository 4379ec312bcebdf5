// What a handshake settles: whether a link's frames are sealed, and with which keys.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace uma {

enum class Protection {
  kPlainOnOneHost,
  kPlainOnTrustedNetwork,
  kAesGcm,
  kChaChaPoly,
};

constexpr bool is_sealed(Protection protection) {
  return protection == Protection::kAesGcm || protection == Protection::kChaChaPoly;
}

// As `uma status` shows them.
constexpr std::string_view cipher_name(Protection protection) {
  if (!is_sealed(protection)) return "none";
  return protection == Protection::kAesGcm ? "aes-256-gcm" : "chacha20-poly1305";
}
constexpr std::string_view why_plain(Protection protection) {
  if (is_sealed(protection)) return "";
  return protection == Protection::kPlainOnOneHost ? "same host" : "trusted network";
}

struct LinkKeys {
  using Secret = std::array<std::byte, 32>;

  Protection protection = Protection::kPlainOnOneHost;
  // Each belongs to one direction of one link. A plain link has none.
  Secret sending{};
  Secret receiving{};
};

}  // namespace uma
