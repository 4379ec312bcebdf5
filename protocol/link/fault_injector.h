// Drops, corrupts, repeats and delays outgoing frames, the same way for the same seed.
#pragma once

#include <deque>
#include <random>

#include "base/buffer.h"
#include "protocol/link/faults.h"
#include "protocol/link/message.h"

namespace uma {

class FaultInjector : public media::Sink {
 public:
  explicit FaultInjector(const LinkFaults& faults) : faults_(faults), random_(faults.seed) {}

  bool active() const { return faults_.any() || !delayed_.empty(); }
  // Frames that are already delayed keep their times.
  void configure(const LinkFaults& faults);

  // Sends the delayed frames that are due, and directs send() to `sink`.
  void begin(media::Sink& sink, TimePoint now);
  size_t send(std::span<const media::Message> frames) override;
  TimePoint deadline() const;

 private:
  struct Delayed {
    TimePoint due;
    Buffer frame;
  };

  bool send_frame(media::Message frame);
  bool happens(double share);

  LinkFaults faults_;
  std::mt19937_64 random_;
  std::deque<Delayed> delayed_;
  media::Sink* sink_ = nullptr;
  TimePoint now_;
};

}  // namespace uma
