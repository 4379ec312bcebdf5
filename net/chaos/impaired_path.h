// One direction of a faulty connection: which frames come out, and when. It does no I/O.
#pragma once

#include <deque>
#include <optional>

#include "net/chaos/order.h"
#include "protocol/link/fault_injector.h"

namespace uma::chaos {

// All the faults of one direction. Of two of a kind, the worse counts.
struct Impairment {
  bool cut = false;
  double drop = 0;
  double corrupt = 0;
  double duplicate = 0;
  double late = 0;  // the share of frames that later ones overtake
  Duration late_by{};
  Duration latency{};           // of every frame
  double bytes_per_second = 0;  // 0: no limit
  uint64_t seed = 0;

  void add(const Order& order);
  bool operator==(const Impairment&) const = default;
};

class ImpairedPath : media::Sink {
 public:
  // More is dropped, as a full queue in a network would.
  static constexpr size_t kMaxQueuedBytes = 4 * kMiB;

  void enter(const Impairment& impairment, std::span<const media::Message> frames, TimePoint now);
  // The next frame to come out, or null if its time has not come.
  const Buffer* due(TimePoint now);
  Buffer take();
  TimePoint deadline() const;

 private:
  struct Queued {
    TimePoint due;
    Buffer frame;
  };

  size_t send(std::span<const media::Message> frames) override;

  Impairment impairment_;
  std::optional<FaultInjector> injector_;
  std::deque<Queued> queue_;
  size_t queued_bytes_ = 0;
  TimePoint now_;
  TimePoint busy_until_;
};

}  // namespace uma::chaos
