// A sealed link's envelope: a 64-bit number, the encrypted frame, and a tag.
#pragma once

#include <vector>

#include "protocol/link/aead.h"
#include "protocol/link/frame.h"

namespace uma {

static_assert(kEnvelopeBytes == sizeof(uint64_t) + Aead::kTagBytes);

// Seals frames on their way to a sink. Each transmission takes the next number, which is its nonce.
class Sealer : public media::Sink {
 public:
  explicit Sealer(const LinkKeys& keys) : aead_(keys.protection, keys.sending) {}

  // Sends what the last sink had no room for, and directs send() to `sink`.
  void begin(media::Sink& sink);
  size_t send(std::span<const media::Message> frames) override;

 private:
  void drain();

  Aead aead_;
  uint64_t next_number_ = 0;
  media::Sink* sink_ = nullptr;
  // At most one batch. It is kept, or a slow peer would have the same frames sealed many times.
  std::vector<Buffer> unsent_;
};

// Opens each of the peer's envelopes at most once.
class Unsealer {
 public:
  // The forgeries that one link may be offered. RFC 9001, section 6.6, allows 16 times as many.
  static constexpr uint64_t kMaxForgeries = uint64_t{1} << 32;
  // A frame that this many have overtaken is taken for a replay, and so is lost.
  static constexpr uint64_t kReplayWindow = 64;

  explicit Unsealer(const LinkKeys& keys) : aead_(keys.protection, keys.receiving) {}

  enum class Verdict { kOpened, kForged, kReplayed };
  // Sets `frame` if it is opened.
  Verdict open(Bytes envelope, Buffer& frame);

 private:
  bool is_fresh(uint64_t number) const;
  void remember(uint64_t number);

  Aead aead_;
  uint64_t latest_ = 0;
  uint64_t opened_ = 0;  // bit i: number `latest_ - i` has been
};

}  // namespace uma
