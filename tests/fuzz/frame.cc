// What a connection carries: the stream's lengths, the handshake, and a link's frames.
#include "protocol/link/frame.h"

#include "net/media/stream_buffer.h"
#include "protocol/link/handshake.h"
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
  Handshake handshake(role, ClusterKey(), "hello");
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

void fuzz_link(Reader input) {
  TimePoint now;
  Nowhere nowhere;
  Link link({.max_lanes = 4}, now);
  link.set_handlers({.on_packet = [&](Lane lane, Bytes packet) {
    UMA_ASSERT(!packet.empty() && packet.size() <= kMaxLinkPacketBytes);
    if (link.can_send(lane, packet.size())) link.send(lane, packet);
    link.release(lane, packet.size());
  }});
  while (!input.empty()) {
    auto frame = next_piece(input);
    make_plausible(frame);
    link.receive(frame, now);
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
  fuzz_link(reader);
}

}  // namespace uma
