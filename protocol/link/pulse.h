// A link's sense of time: when to send a heartbeat, when to probe, and when to give the peer up.
#pragma once

#include <algorithm>
#include <utility>

#include "base/clock.h"

namespace uma {

// No timeout ever resends a frame. It sends a probe, whose answer shows what is lost, so a peer
// that is merely slow gets a few bare headers and no storm.
class Pulse {
 public:
  Pulse(Duration dead_after, TimePoint now) : heard_(now), sent_(now), probed_(now) {
    set_dead_after(dead_after);
  }

  // Silence that was allowed so far is not held against the peer: the next look restarts it.
  void set_dead_after(Duration silence) {
    const Duration clamped = std::clamp<Duration>(silence, 1ms, kForever);
    if (clamped < dead_after_) shortened_ = true;
    dead_after_ = clamped;
  }
  Duration dead_after() const { return dead_after_; }

  void heard(TimePoint now) { heard_ = now; }
  void sent(TimePoint now) { sent_ = now; }
  void saw_loss(TimePoint now) { lossy_until_ = now + kLossMemory; }

  // Frames were sent or acknowledged, so the wait for the rest starts again.
  void restart_wait(TimePoint now) {
    patience_ = now < lossy_until_ ? kLossyPatience : kPatience;
    waiting_since_ = now;
  }

  // Time by which we are late for our own deadline is not held against the peer: this process was
  // stopped or starved, and the peer's frames may be waiting unread.
  void forgive(TimePoint deadline, TimePoint now) {
    if (now > deadline) heard_ += now - deadline;
    if (std::exchange(shortened_, false) || heard_ > now) heard_ = now;
  }

  bool dead(TimePoint now) const { return now >= heard_ + dead_after_; }
  bool heartbeat_due(TimePoint now) const { return now >= heartbeat_at(); }

  // Says whether a probe is due, and if so counts it as sent.
  bool take_probe(TimePoint now, bool in_flight) {
    if (now < probe_at(in_flight)) return false;
    probed_ = waiting_since_ = now;
    patience_ = std::min(patience_ * 2, kMaxPatience);
    return true;
  }

  TimePoint deadline(bool in_flight) const {
    return std::min({heard_ + dead_after_, heartbeat_at(), probe_at(in_flight)});
  }

 private:
  static constexpr Duration kForever = 24h * 365;
  // Longer than the peer delays an acknowledgement, so a sound link sees no probes.
  static constexpr Duration kPatience = 100ms;
  static constexpr Duration kLossyPatience = 250us;
  static constexpr Duration kMaxPatience = 250ms;
  static constexpr Duration kLossMemory = 10s;
  static constexpr int kProbesPerTimeout = 16;

  // On the clock's whole seconds, so that an idle daemon wakes once for all its links.
  TimePoint heartbeat_at() const { return std::chrono::round<std::chrono::seconds>(sent_) + 1s; }

  // A peer that has been silent for half its time is asked too, so neither lost heartbeats nor a
  // timeout shorter than the heartbeat can end a sound link.
  TimePoint probe_at(bool in_flight) const {
    const TimePoint for_silence =
        std::max(heard_ + dead_after_ / 2, probed_ + dead_after_ / kProbesPerTimeout);
    return in_flight ? std::min(for_silence, waiting_since_ + patience_) : for_silence;
  }

  Duration dead_after_{};
  Duration patience_ = kPatience;
  TimePoint heard_;
  TimePoint sent_;
  TimePoint probed_;
  TimePoint waiting_since_;
  TimePoint lossy_until_ = TimePoint::min();
  bool shortened_ = false;
};

}  // namespace uma
