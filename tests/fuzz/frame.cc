// What a connection carries: the stream's lengths, the handshake, and a link's frames, plain and
// sealed.
#include "protocol/link/frame.h"

#include "net/media/stream_buffer.h"
#include "protocol/link/handshake.h"
#include "protocol/link/seal.h"
#include "tests/fuzz/fuzz.h"

namespace uma {
namespace {

struct Nowhere : media::Sink {
  size_t send(std::span<const media::Message> frames) override {
    for (const auto frame : frames) UMA_ASSERT(media::size_of(frame) <= media::kMaxMessageBytes);
    return frames.size();
  }
};

void fuzz_stream(Reader input) {
  media::StreamBuffer stream;
  while (!input.empty() && !stream.corrupt()) {
    const auto piece = next_piece(input);
    std::ranges::copy(piece, stream.space().begin());
    stream.commit(piece.size());
    while (const auto message = stream.next()) UMA_ASSERT(!message->empty());
  }
}

void fuzz_handshake(Reader input, Handshake::Role role) {
  Handshake handshake(role, ClusterKey(), {}, "hello");
  while (!input.empty() && !handshake.failure()) {
    handshake.outbox().clear();
    handshake.receive(next_piece(input));
    UMA_ASSERT(!handshake.succeeded());
  }
}

// The fuzzer cannot compute a CRC, and would be slow to find where the numbers start.
void make_plausible(MutableBytes frame) {
  FrameHeader header{};
  if (!Reader(frame).read(header) || header.crc == 1) return;
  for (uint32_t* number : {&header.serial, &header.sequence, &header.echo, &header.expected}) {
    *number += kFirstNumber;
  }
  header.crc = frame_crc(Crc32c().add(frame.subspan(sizeof header)), header);
  std::memcpy(frame.data(), &header, sizeof header);
}

// On a sealed link, a piece of even size comes from a peer that has the key, and any other from
// someone who has not.
void fuzz_link(Reader input, Protection protection) {
  TimePoint now;
  Nowhere nowhere;
  Link link({.max_lanes = 4, .keys = {.protection = protection, .sending = {std::byte{1}}}}, now);
  IntoLink into_link(link);
  std::optional<Sealer> peer;
  if (is_sealed(protection)) peer.emplace(LinkKeys{.protection = protection}).begin(into_link);
  link.set_handlers({.on_packet = [&](Lane lane, Bytes packet) {
    UMA_ASSERT(!packet.empty() && packet.size() <= kMaxLinkPacketBytes);
    if (link.can_send(lane, packet.size())) link.send(lane, packet);
    link.release(lane, packet.size());
  }});
  while (!input.empty()) {
    auto frame = next_piece(input);
    make_plausible(frame);
    if (peer && !frame.empty() && frame.size() % 2 == 0) {
      peer->send_one(frame);
    } else {
      const uint64_t before = link.counters().frames_received;
      link.receive(frame, now);
      UMA_ASSERT(!peer || link.counters().frames_received == before);
    }
    link.flush(nowhere, now += 30ms);
  }
}

}  // namespace

void fuzz(Bytes input) {
  Reader reader(input);
  uint8_t layer = 0;
  if (!reader.read(layer)) return;
  if (layer == 1) return fuzz_stream(reader);
  if (layer == 2) return fuzz_handshake(reader, Handshake::Role::kAcceptor);
  if (layer == 3) return fuzz_handshake(reader, Handshake::Role::kDialer);
  if (layer == 4) return fuzz_link(reader, Protection::kAesGcm);
  if (layer == 5) return fuzz_link(reader, Protection::kChaChaPoly);
  fuzz_link(reader, Protection::kPlainOnOneHost);
}

}  // namespace uma
