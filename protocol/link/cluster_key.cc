#include "protocol/link/cluster_key.h"

#include <sodium.h>

#include "base/failure.h"

namespace uma {
namespace {

constexpr size_t kHexDigits = 2 * sizeof(ClusterKey::Digest);

void start_sodium() {
  static const bool started = sodium_init() >= 0;
  if (!started) throw Failure(UMA_ERROR_SYSTEM, "cannot start libsodium");
}

unsigned char* raw(std::byte* bytes) { return reinterpret_cast<unsigned char*>(bytes); }
const unsigned char* raw(const std::byte* bytes) {
  return reinterpret_cast<const unsigned char*>(bytes);
}

}  // namespace

ClusterKey ClusterKey::generate(Random& random) {
  ClusterKey key;
  random.fill(key.secret_);
  return key;
}

std::optional<ClusterKey> ClusterKey::from_text(std::string_view text) {
  ClusterKey key;
  size_t bytes = 0;
  if (sodium_hex2bin(raw(key.secret_.data()), key.secret_.size(), text.data(), text.size(),
                     " \t\r\n", &bytes, nullptr) != 0 ||
      bytes != key.secret_.size()) {
    return std::nullopt;
  }
  return key;
}

std::string ClusterKey::to_text() const {
  std::array<char, kHexDigits + 1> digits{};
  return sodium_bin2hex(digits.data(), digits.size(), raw(secret_.data()), secret_.size());
}

ClusterKey::Digest ClusterKey::hash(std::string_view purpose, Bytes data) const {
  start_sodium();
  Digest digest;
  crypto_generichash_state state;
  crypto_generichash_init(&state, raw(secret_.data()), secret_.size(), digest.size());
  // The length keeps one purpose from running into the data of another.
  const uint64_t length = purpose.size();
  for (const Bytes part : {bytes_of(length), bytes_at(purpose.data(), purpose.size()), data}) {
    if (!part.empty()) crypto_generichash_update(&state, raw(part.data()), part.size());
  }
  crypto_generichash_final(&state, raw(digest.data()), digest.size());
  return digest;
}

}  // namespace uma
