// A frame on the wire: a header, then records that carry packets and credit.
#pragma once

#include <string>

#include "protocol/link/link.h"

namespace uma {

enum FrameFlags : uint32_t {
  kProbe = 1,    // answer at once
  kGoodbye = 2,  // the body is the reason why the link ends
};

// A frame with records has a sequence number, and is resent until it is acknowledged. Every
// transmission, a resend or a bare header too, has a serial number of its own. So a frame is known
// to be lost when the peer echoes a later serial without acknowledging it.
struct FrameHeader {
  uint32_t crc;  // CRC32C of the body and then the rest of the header; unused if it is sealed
  uint32_t flags;
  uint32_t serial;
  uint32_t sequence;
  uint32_t echo;      // the latest serial received
  uint32_t expected;  // every frame before this one has been received
  uint64_t received;  // bit i: so has frame `expected + i`
};
static_assert(sizeof(FrameHeader) == 32);

struct RecordHeader {
  static constexpr uint32_t kCredit = 1U << 31;

  Lane lane;
  uint32_t size;  // of the packet that follows; or with kCredit, the bytes returned
};

// What sealing adds to a frame.
inline constexpr size_t kEnvelopeBytes = 24;
inline constexpr size_t kMaxFrameBodyBytes =
    media::kMaxMessageBytes - kEnvelopeBytes - sizeof(FrameHeader);
static_assert(sizeof(RecordHeader) + kMaxLinkPacketBytes <= kMaxFrameBodyBytes);

// The most frames in flight: one for each bit of FrameHeader::received.
inline constexpr uint32_t kWindowFrames = 64;

// Numbers start just short of wrapping, so that every link exercises the wrap.
inline constexpr uint32_t kFirstNumber = 0xffff'ff00;
constexpr bool precedes(uint32_t a, uint32_t b) { return static_cast<int32_t>(a - b) < 0; }

class Crc32c {
 public:
  Crc32c& add(Bytes bytes);
  uint32_t value() const { return ~state_; }

 private:
  uint32_t state_ = ~uint32_t{0};
};

inline uint32_t frame_crc(Crc32c body, const FrameHeader& header) {
  return body.add(bytes_of(header).subspan(sizeof header.crc)).value();
}

// A Failure as a goodbye or a refusal carries it: a 32-bit status, then a short sentence.
std::string encode_reason(const Failure& reason);
// The sentence is safe to print, and follows `prefix`.
Failure decode_reason(Bytes bytes, const std::string& prefix);
// A peer's error status, or UMA_ERROR_PROTOCOL if the number cannot be one.
uma_status error_from_wire(uint64_t number);

}  // namespace uma
