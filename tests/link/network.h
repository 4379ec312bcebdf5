// Two links joined by a fake network, with a fake clock.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <map>

#include "protocol/link/frame.h"

namespace uma {

// One direction of the network. It has a fixed latency, and holds `capacity` frames.
struct Wire : media::Sink {
  size_t send(std::span<const media::Message> messages) override {
    size_t taken = 0;
    for (; taken < messages.size() && frames.size() < capacity; ++taken) {
      std::string frame(media::size_of(messages[taken]), 0);
      EXPECT_LE(frame.size(), media::kMaxMessageBytes);
      media::gather(messages[taken], reinterpret_cast<std::byte*>(frame.data()));
      recording.push_back(frame);
      if (lose_next > 0) {
        --lose_next;
      } else {
        frames.emplace_back(*now + 20us, std::move(frame));
      }
    }
    refused = refused || taken < messages.size();
    return taken;
  }

  const TimePoint* now = nullptr;
  std::deque<std::pair<TimePoint, std::string>> frames;
  std::vector<std::string> recording;  // all that it was given
  size_t capacity = 1000;
  size_t lose_next = 0;
  bool refused = false;
};

// It flushes only when an Endpoint would, and sends again only when the link says so.
struct Side {
  Side(const TimePoint& now, const LinkConfig& config)
      : link(config, now, [this] { wanted = true; }) {
    wire.now = &now;
    link.set_handlers({
        .on_packet =
            [this](Lane lane, Bytes packet) {
              received[lane].emplace_back(text_in(packet));
              if (lane != held_lane) link.release(lane, packet.size());
            },
        .on_credit = [this](Lane lane) { pump(lane); },
        .on_writable =
            [this] {
              for (const auto& entry : waiting) pump(entry.first);
            },
    });
  }

  void send(Lane lane, const std::string& packet) {
    sent[lane].push_back(packet);
    waiting[lane].push_back(packet);
    if (waiting[lane].size() == 1) pump(lane);
  }

  void pump(Lane lane) {
    for (auto& queue = waiting[lane]; !queue.empty() && link.can_send(lane, queue[0].size());) {
      link.send(lane, Buffer::copy_of(bytes_in(queue[0])));
      EXPECT_LT(link.retained_bytes(), kMaxRetainedBytes + media::kMaxMessageBytes);
      queue.pop_front();
    }
  }

  // Returns the time of its next event.
  TimePoint step(Side& peer, TimePoint now) {
    if (stopped) return kNever;
    for (auto& frames = peer.wire.frames; !frames.empty() && frames[0].first <= now;) {
      link.receive(bytes_in(frames[0].second), now);
      frames.pop_front();
      if (std::exchange(peer.wire.refused, false)) peer.wanted = true;
    }
    if (std::exchange(wanted, false) || link.deadline() <= now) link.flush(wire, now);
    EXPECT_GT(link.deadline(), now) << "a loop would spin";
    return link.deadline();
  }

  Link link;
  Wire wire;
  std::map<Lane, std::deque<std::string>> waiting, sent, received;
  std::optional<Lane> held_lane;
  bool wanted = false;
  bool stopped = false;
};

// As a handshake would give them to one end.
inline LinkKeys keys_for(Protection protection) {
  return {protection, {std::byte{1}}, {std::byte{2}}};
}

inline LinkConfig other_end(LinkConfig config) {
  std::swap(config.keys.sending, config.keys.receiving);
  return config;
}

struct Network {
  explicit Network(const LinkConfig& config = {}) : a(now, config), b(now, other_end(config)) {}

  void run_for(Duration duration) {
    for (const TimePoint end = now + duration; now < end;) {
      TimePoint next = std::min({end, a.step(b, now), b.step(a, now)});
      for (const auto& [side, peer] : {std::pair(&a, &b), std::pair(&b, &a)}) {
        if (side->stopped) continue;
        if (!peer->wire.frames.empty()) next = std::min(next, peer->wire.frames[0].first);
        if (side->wanted) next = now;
      }
      now = std::max(now + 1ns, next);
    }
  }

  // Hands `b` a frame with a good CRC, and returns why that ended the link.
  std::string forge(FrameHeader header, const std::string& body) {
    header.crc = frame_crc(Crc32c().add(bytes_in(body)), header);
    b.link.receive(bytes_in(std::string(text_in(bytes_of(header))) + body), now);
    return b.link.failure() ? b.link.failure()->what() : "";
  }

  TimePoint now = TimePoint() + 1h;
  Side a;
  Side b;
};

}  // namespace uma
