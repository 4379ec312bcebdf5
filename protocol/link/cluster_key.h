// The secret that every daemon and command of one fabric holds.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/random.h"

namespace uma {

class ClusterKey {
 public:
  using Digest = std::array<std::byte, 32>;

  static ClusterKey generate(Random& random);
  // 64 hexadecimal digits. White space may surround them when they are read.
  static std::optional<ClusterKey> from_text(std::string_view text);
  std::string to_text() const;

  // A keyed BLAKE2b hash, which tells nothing of the key or of the hashes for other purposes.
  Digest hash(std::string_view purpose, Bytes data = {}) const;

 private:
  Digest secret_{};
};

}  // namespace uma
