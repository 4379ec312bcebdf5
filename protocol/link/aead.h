// Encrypts and authenticates the numbered messages of one direction of a link, with libcrypto.
#pragma once

#include <memory>

#include "protocol/link/message.h"
#include "protocol/link/protection.h"

struct evp_cipher_ctx_st;

namespace uma {

// Without instructions for it, AES is slower than ChaCha20, and its timing may show the key.
bool has_fast_aes();

class Aead {
 public:
  static constexpr size_t kTagBytes = 16;
  // Then the next key follows from the secret. RFC 9001, section 6.6, allows AES-GCM twice as many
  // messages of 64 KiB.
  static constexpr uint64_t kMessagesPerKey = uint64_t{1} << 22;

  // Throws a Failure if libcrypto lacks the cipher.
  Aead(Protection cipher, const LinkKeys::Secret& secret);
  ~Aead();

  // Fills `sealed` with the ciphertext and then the tag. No number may be used twice.
  void seal(uint64_t number, media::Message message, MutableBytes sealed);
  // Decrypts all but the tag, in place. After false, the bytes must not be used.
  bool open(uint64_t number, MutableBytes sealed);

 private:
  void begin(uint64_t number, bool encrypt);

  std::unique_ptr<evp_cipher_ctx_st, void (*)(evp_cipher_ctx_st*)> context_;
  LinkKeys::Secret secret_;
  uint64_t generation_ = ~uint64_t{0};  // of the key that the context holds
};

}  // namespace uma
