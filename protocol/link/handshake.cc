#include "protocol/link/handshake.h"

#include <fmt/core.h>
#include <sodium.h>

#include "protocol/link/frame.h"

namespace uma {
namespace {

constexpr uint32_t kMagic = 0x4c41'4d55;  // "UMAL"

Failure malformed() { return {UMA_ERROR_PROTOCOL, "the handshake is not UMA's"}; }

}  // namespace

Handshake::Handshake(Role role, const ClusterKey& key, const Nonce& nonce, std::string hello,
                     uint16_t version)
    : role_(role), key_(key), hello_(std::move(hello)), version_(version), nonce_(nonce) {
  UMA_ASSERT(hello_.size() <= kMaxHelloBytes);
  if (role_ == Role::kDialer) send(Stage::kChallenge, nonce_);
}

void Handshake::offer(const Offer& offer) {
  UMA_ASSERT(stage_ == Stage::kChallenge);
  terms_ = {};
  if (offer.trusted_network) terms_.flags |= Terms::kTrustedNetwork;
  if (offer.fast_aes) terms_.flags |= Terms::kFastAes;
  if (offer.local_name.empty()) return;
  terms_.flags |= Terms::kLocal;
  terms_.local_name = key_.hash("link name", bytes_in(offer.local_name));
}

void Handshake::receive(Bytes message) {
  if (failure_) return;
  Reader reader(message);
  Header header{};
  if (!reader.read(header) || header.magic != kMagic) return refuse(malformed());
  if (header.stage == Stage::kRefusal) {
    failure_ = decode_reason(reader.rest(), "the peer refused the link: ");
    return outbox_.clear();
  }
  if (header.version != version_) {
    const bool dialing = role_ == Role::kDialer;
    return refuse(
        {UMA_ERROR_PROTOCOL,
         fmt::format("the dialer speaks wire version {} and the listener version {}; run "
                     "the same release of UMA on every host",
                     dialing ? version_ : header.version, dialing ? header.version : version_)});
  }
  if (header.stage != stage_ || stage_ == Stage::kDone) return refuse(malformed());
  stage_ == Stage::kChallenge ? take_challenge(reader) : take_proof(reader);
}

void Handshake::refuse(const Failure& reason) {
  if (failure_) return;
  failure_ = reason;
  send(Stage::kRefusal, {}, encode_reason(reason));
}

void Handshake::take_challenge(Reader& reader) {
  Nonce peer_nonce;
  if (!reader.read(peer_nonce) || !reader.empty()) return refuse(malformed());
  const bool dialing = role_ == Role::kDialer;
  transcript_.assign(text_in(bytes_of(version_)))
      .append(text_in(dialing ? nonce_ : peer_nonce))
      .append(text_in(dialing ? peer_nonce : nonce_));
  stage_ = Stage::kProof;
  dialing ? send_proof() : send(Stage::kChallenge, nonce_);
}

void Handshake::take_proof(Reader& reader) {
  ClusterKey::Digest given;
  if (!reader.read(given) || reader.rest().size() > sizeof(Terms) + kMaxHelloBytes) {
    return refuse(malformed());
  }
  // The medium's bytes may change, and what is used must be what is proved.
  const std::string claim(text_in(reader.rest()));
  Reader fields(bytes_in(claim));
  if (!fields.read(peer_terms_)) return refuse(malformed());
  peer_hello_ = text_in(fields.rest());
  const auto wanted =
      prove(role_ == Role::kDialer ? Role::kAcceptor : Role::kDialer, bytes_in(claim));
  if (sodium_memcmp(given.data(), wanted.data(), wanted.size()) != 0) {
    return refuse({UMA_ERROR_ACCESS_DENIED,
                   "the cluster keys differ; give every daemon and command the same key file"});
  }
  stage_ = Stage::kDone;
  if (role_ == Role::kAcceptor) send_proof();
}

void Handshake::send(Stage stage, Bytes body, std::string_view tail) {
  const Header header{kMagic, version_, stage};
  outbox_.assign(text_in(bytes_of(header))).append(text_in(body)).append(tail);
}

void Handshake::send_proof() {
  const std::string claim = std::string(text_in(bytes_of(terms_))) + hello_;
  send(Stage::kProof, prove(role_, bytes_in(claim)), claim);
}

// Adds one end's terms and hello to the transcript. The role keeps a proof from being reflected,
// and the nonces from being replayed.
ClusterKey::Digest Handshake::prove(Role prover, Bytes claim) {
  const auto length = static_cast<uint32_t>(claim.size());
  transcript_.append(text_in(bytes_of(length))).append(text_in(claim));
  return key_.hash(prover == Role::kDialer ? "link dialer" : "link acceptor",
                   bytes_in(transcript_));
}

Protection Handshake::protection() const {
  const uint32_t both = terms_.flags & peer_terms_.flags;
  if ((both & Terms::kLocal) != 0 && terms_.local_name == peer_terms_.local_name) {
    return Protection::kPlainOnOneHost;
  }
  if ((both & Terms::kTrustedNetwork) != 0) return Protection::kPlainOnTrustedNetwork;
  return (both & Terms::kFastAes) != 0 ? Protection::kAesGcm : Protection::kChaChaPoly;
}

LinkKeys Handshake::keys() const {
  UMA_ASSERT(succeeded());
  LinkKeys agreed{.protection = protection()};
  if (!is_sealed(agreed.protection)) return agreed;
  agreed.sending = key_.hash("link secret from the dialer", bytes_in(transcript_));
  agreed.receiving = key_.hash("link secret from the acceptor", bytes_in(transcript_));
  if (role_ == Role::kAcceptor) std::swap(agreed.sending, agreed.receiving);
  return agreed;
}

}  // namespace uma
