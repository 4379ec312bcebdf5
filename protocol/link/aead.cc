#include "protocol/link/aead.h"

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <sodium.h>

namespace uma {
namespace {

// Once the context has a cipher, libcrypto fails only if it is called wrongly.
void expect_one(int result) { UMA_ASSERT(result == 1); }

unsigned char* octets(std::byte* bytes) { return reinterpret_cast<unsigned char*>(bytes); }

void transform(EVP_CIPHER_CTX* context, Bytes from, std::byte* to) {
  int written = 0;
  expect_one(EVP_CipherUpdate(context, octets(to), &written,
                              reinterpret_cast<const unsigned char*>(from.data()),
                              static_cast<int>(from.size())));
}

// Both ciphers are streams, so nothing is left to write.
int finish_cipher(EVP_CIPHER_CTX* context) {
  std::array<unsigned char, EVP_MAX_BLOCK_LENGTH> nothing;
  int written = 0;
  return EVP_CipherFinal_ex(context, nothing.data(), &written);
}

EVP_CIPHER_CTX* new_cipher_context() {
  // Another thread may still have a link while the process exits.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  return EVP_CIPHER_CTX_new();
}

}  // namespace

bool has_fast_aes() {
  static const bool fast = sodium_init() >= 0 && crypto_aead_aes256gcm_is_available() != 0;
  return fast;
}

Aead::Aead(Protection cipher, const LinkKeys::Secret& secret)
    : context_(new_cipher_context(), EVP_CIPHER_CTX_free), secret_(secret) {
  UMA_ASSERT(is_sealed(cipher));
  const EVP_CIPHER* kind =
      cipher == Protection::kAesGcm ? EVP_aes_256_gcm() : EVP_chacha20_poly1305();
  if (!context_ || EVP_CipherInit_ex(context_.get(), kind, nullptr, nullptr, nullptr, 1) != 1) {
    throw Failure(UMA_ERROR_SYSTEM,
                  fmt::format("OpenSSL does not provide {}, which links need; see `openssl list "
                              "-cipher-algorithms`, and the providers in openssl.cnf",
                              cipher_name(cipher)));
  }
}

Aead::~Aead() { sodium_memzero(secret_.data(), secret_.size()); }

void Aead::begin(uint64_t number, bool encrypt) {
  std::array<unsigned char, 12> nonce{};
  std::memcpy(nonce.data(), &number, sizeof number);
  std::array<unsigned char, 32> key;
  const bool new_key = generation_ != number / kMessagesPerKey;
  if (new_key) {
    generation_ = number / kMessagesPerKey;
    crypto_kdf_derive_from_key(key.data(), key.size(), generation_, "uma link",
                               octets(secret_.data()));
  }
  expect_one(EVP_CipherInit_ex(context_.get(), nullptr, nullptr, new_key ? key.data() : nullptr,
                               nonce.data(), encrypt ? 1 : 0));
  if (new_key) sodium_memzero(key.data(), key.size());
}

void Aead::seal(uint64_t number, media::Message message, MutableBytes sealed) {
  UMA_ASSERT(sealed.size() == media::size_of(message) + kTagBytes);
  begin(number, true);
  std::byte* next = sealed.data();
  for (const Bytes part : message) {
    if (!part.empty()) transform(context_.get(), part, next);
    next += part.size();
  }
  expect_one(finish_cipher(context_.get()));
  expect_one(EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_AEAD_GET_TAG, kTagBytes, next));
}

bool Aead::open(uint64_t number, MutableBytes sealed) {
  if (sealed.size() <= kTagBytes) return false;
  const MutableBytes text = sealed.first(sealed.size() - kTagBytes);
  begin(number, false);
  transform(context_.get(), text, text.data());
  expect_one(EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_AEAD_SET_TAG, kTagBytes,
                                 sealed.last(kTagBytes).data()));
  return finish_cipher(context_.get()) == 1;
}

}  // namespace uma
