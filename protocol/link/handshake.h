// The four messages that open every link: each side proves the cluster key, and both get the link's
// keys. It does no I/O.
#pragma once

#include <optional>

#include "base/failure.h"
#include "protocol/link/cluster_key.h"
#include "protocol/link/protection.h"

namespace uma {

// Covers everything that daemons say to each other.
inline constexpr uint16_t kWireVersion = 2;
inline constexpr size_t kMaxHelloBytes = 1024;

// The dialer sends a challenge, and the acceptor its own. Then the dialer sends its proof, offer
// and hello, and the acceptor, if satisfied, does too. Either may send a refusal instead.
class Handshake {
 public:
  enum class Role { kDialer, kAcceptor };
  using Nonce = std::array<std::byte, 32>;

  // What one end can agree to. Each of these counts only if both ends offer it.
  struct Offer {
    // Plain frames, if the peer has the same name for the connection. See Connection::local_name().
    std::string local_name;
    bool trusted_network = false;  // plain frames anywhere
    bool fast_aes = false;
  };

  // The nonce must be random, since it alone keeps this link's keys from being an earlier one's.
  Handshake(Role role, const ClusterKey& key, const Nonce& nonce, std::string hello,
            uint16_t version = kWireVersion);

  // Call it before the first receive(), or the link is sealed with ChaCha20-Poly1305.
  void offer(const Offer& offer);
  void receive(Bytes message);
  // Fails the handshake, and tells the peer why.
  void refuse(const Failure& reason);

  // The message to send next, if it is not empty. The caller clears it once it is sent.
  std::string& outbox() { return outbox_; }
  bool succeeded() const { return stage_ == Stage::kDone && !failure_; }
  const std::optional<Failure>& failure() const { return failure_; }
  const std::string& peer_hello() const { return peer_hello_; }
  // Needs succeeded().
  LinkKeys keys() const;

 private:
  enum class Stage : uint16_t { kChallenge = 1, kProof = 2, kRefusal = 3, kDone };
  // The same in every version, so that any two can tell each other that they differ.
  struct Header {
    uint32_t magic;
    uint16_t version;
    Stage stage;
  };
  // An Offer on the wire.
  struct Terms {
    static constexpr uint32_t kLocal = 1;
    static constexpr uint32_t kTrustedNetwork = 2;
    static constexpr uint32_t kFastAes = 4;

    uint32_t flags;
    ClusterKey::Digest local_name;
  };

  void take_challenge(Reader& reader);
  void take_proof(Reader& reader);
  void send(Stage stage, Bytes body, std::string_view tail = {});
  void send_proof();
  ClusterKey::Digest prove(Role prover, Bytes claim);
  Protection protection() const;

  Role role_;
  ClusterKey key_;
  std::string hello_;
  uint16_t version_;
  Stage stage_ = Stage::kChallenge;  // what the peer must send next
  Nonce nonce_;
  Terms terms_{};
  Terms peer_terms_{};
  std::string transcript_;  // all that both ends have said, but for the headers and the proofs
  std::string peer_hello_;
  std::string outbox_;
  std::optional<Failure> failure_;
};

}  // namespace uma
