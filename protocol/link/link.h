// One end of a link: packets in order and exactly once, with credits for each lane. It does no I/O.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/buffer.h"
#include "base/clock.h"
#include "protocol/link/faults.h"
#include "protocol/link/message.h"
#include "protocol/link/protection.h"

namespace uma {

// Packets that share a window of credit. The number means nothing to the link.
using Lane = uint32_t;

inline constexpr size_t kMaxLinkPacketBytes = 64 * kKiB + 192;
// The most bytes on one lane that the receiver has not released.
inline constexpr size_t kLaneWindowBytes = 1 * kMiB;
// A link is full while it keeps this much for resending.
inline constexpr size_t kMaxRetainedBytes = 1 * kMiB;

struct LinkConfig {
  Duration dead_after = 5s;  // of silence
  size_t max_lanes = 16384;  // that the peer may use
  LinkFaults faults;
  LinkKeys keys;  // from the handshake
};

struct LinkCounters {
  // Packets and their bytes count once, however often they travel.
  uint64_t packets_sent = 0;
  uint64_t packets_received = 0;
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;
  uint64_t frames_sent = 0;
  uint64_t frames_received = 0;
  uint64_t retransmits = 0;
  uint64_t crc_errors = 0;  // frames that failed their CRC or their tag
};

class Link {
 public:
  // Only receive() calls these. They may call anything but receive(), or destroy the link.
  struct Handlers {
    // The bytes last until it returns, are aligned to nothing, and on shm can still be changed by
    // the peer. Every byte must be given to release(), now or later.
    std::function<void(Lane, Bytes)> on_packet;
    // A lane has more credit, after can_send() found too little.
    std::function<void(Lane)> on_credit;
    // The link has room, after can_send() found it full.
    std::function<void()> on_writable;
  };

  // `wants_flush` asks for a call to flush() soon, but not from inside it.
  Link(const LinkConfig& config, TimePoint now, std::function<void()> wants_flush = {});
  ~Link();
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  // For the layer above.

  void set_handlers(Handlers handlers);
  // After false, on_credit(lane) or on_writable() says when to ask again.
  bool can_send(Lane lane, size_t bytes);
  // Whether the link takes nothing on any lane. After true, on_writable() follows.
  bool full();
  // Needs can_send(). A packet has at least one byte, and must not change afterwards.
  void send(Lane lane, const Buffer& packet);
  void send(Lane lane, Bytes packet);  // copies
  // Returns the credit of received packets that have been passed on.
  void release(Lane lane, size_t bytes);

  void set_faults(const LinkFaults& faults);
  void set_dead_after(Duration silence);
  // For a while, it asks after a frame as soon as it would on a link that has lost some.
  void expect_loss(TimePoint now);
  Protection protection() const;
  const LinkCounters& counters() const;
  // The bytes that are not yet sent, or not yet acknowledged.
  size_t retained_bytes() const;

  // For whoever moves the frames: an Endpoint, or a fake network.

  void receive(Bytes frame, TimePoint now);
  // Sends what is due. Call it when asked, at deadline(), and when a full sink has room again.
  void flush(media::Sink& sink, TimePoint now);
  // Only receive() and flush() change it.
  TimePoint deadline() const;
  // Fails the link. The next flush() sends what it can, and tells the peer the reason.
  void close(const Failure& reason);
  // Why the link is dead, if it is: close() at either end, silence, or a broken protocol. A dead
  // link delivers nothing and discards what it is given.
  const std::optional<Failure>& failure() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace uma
