// The sending side of every exactly-once protocol: it numbers packets, keeps them until they are
// settled, says when to send them again, and when to give up.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <utility>

#include "base/clock.h"

namespace uma {

struct ReplayPolicy {
  // The most that the entries which are sent and not settled may cost.
  size_t window = ~size_t{0};
  // After this long without progress comes the first replay. The gaps then double, up to a limit.
  Duration first_replay = Duration::max();
  Duration longest_gap{};
  Duration give_up_after = Duration::max();
  // A longer time between two ticks means that this process was stopped or starved, which is not
  // the peer's fault.
  Duration longest_tick = Duration::max();
};

enum class ReplayOf { kUnanswered, kAll };
enum class ReplayVerdict { kIdle, kWait, kReplay, kGiveUp };

// An Entry is a packet and whatever its protocol keeps with it. `send` is called as
// send(sequence, entry), and must not change the queue.
template <class Entry>
class ReplayQueue {
 public:
  explicit ReplayQueue(const ReplayPolicy& policy = {}) : policy_(policy) {}

  bool empty() const { return kept_.empty(); }
  // All sequence numbers below this are settled or given up.
  uint64_t oldest() const { return oldest_; }
  uint64_t next() const { return oldest_ + kept_.size(); }
  size_t cost() const { return cost_; }
  uint64_t first_unanswered() const {
    return oldest_ + (std::ranges::find(kept_, false, &Kept::answered) - kept_.begin());
  }

  void push(Entry&& entry, size_t cost) {
    progressed_ = progressed_ || kept_.empty();
    kept_.emplace_back(std::move(entry), cost);
    cost_ += cost;
  }

  // Sends what the window has room for.
  template <class Send>
  void send_more(const Send& send) {
    while (sent_ < kept_.size()) {
      Kept& kept = kept_[sent_];
      if (kept.cost > policy_.window - sent_cost_) return;
      sent_cost_ += kept.cost;
      send(oldest_ + sent_++, kept.entry);
    }
  }

  // Sends again what has been sent.
  template <class Send>
  void replay(ReplayOf which, const Send& send) {
    for (size_t index = 0; index < sent_; ++index) {
      if (which == ReplayOf::kAll || !kept_[index].answered)
        send(oldest_ + index, kept_[index].entry);
    }
  }

  // Null unless it has been sent, and has no answer yet. `sequence` may come from the network.
  Entry* awaiting(uint64_t sequence) {
    if (sequence - oldest_ >= sent_) return nullptr;
    Kept& kept = kept_[sequence - oldest_];
    return kept.answered ? nullptr : &kept.entry;
  }
  // For one that awaiting() has given.
  void mark_answered(uint64_t sequence) { kept_[sequence - oldest_].answered = true; }

  // These two drop entries from the front, and never one that has not been sent.
  void settle_answered() {
    while (sent_ != 0 && kept_.front().answered) pop();
  }
  void settle_before(uint64_t sequence) {
    while (sent_ != 0 && oldest_ < sequence) pop();
  }

  // Drops everything, and then calls fail(entry) for each that had no answer. `fail` may push.
  template <class Fail>
  void give_up(const Fail& fail) {
    const std::deque<Kept> dropped = std::exchange(kept_, {});
    oldest_ += dropped.size();
    sent_ = sent_cost_ = cost_ = 0;
    for (const Kept& kept : dropped) {
      if (!kept.answered) fail(kept.entry);
    }
  }

  // Call it regularly until it says kIdle. Only it reads the time, so the hot path does not.
  ReplayVerdict tick(TimePoint now) {
    const TimePoint last = std::exchange(last_tick_, now);
    if (std::exchange(progressed_, false)) {
      stalled_ = {};
      replays_ = 0;
      next_replay_ = policy_.first_replay;
      return ReplayVerdict::kWait;
    }
    if (kept_.empty()) return ReplayVerdict::kIdle;
    stalled_ += std::min<Duration>(now - last, policy_.longest_tick);
    if (stalled_ >= policy_.give_up_after) return ReplayVerdict::kGiveUp;
    if (stalled_ < next_replay_) return ReplayVerdict::kWait;
    next_replay_ += std::min(next_replay_, policy_.longest_gap);
    ++replays_;
    return ReplayVerdict::kReplay;
  }
  // For how long nothing has been settled, and how often tick() has asked for a replay since.
  Duration stalled() const { return progressed_ ? Duration{} : stalled_; }
  unsigned replays() const { return replays_; }

 private:
  struct Kept {
    Kept(Entry&& its_entry, size_t its_cost) : entry(std::move(its_entry)), cost(its_cost) {}

    Entry entry;
    size_t cost;
    bool answered = false;
  };

  void pop() {
    sent_cost_ -= kept_.front().cost;
    cost_ -= kept_.front().cost;
    kept_.pop_front();
    --sent_;
    ++oldest_;
    progressed_ = true;
  }

  std::deque<Kept> kept_;  // from `oldest_` on
  uint64_t oldest_ = 0;
  size_t sent_ = 0;  // the first so many of `kept_`
  size_t sent_cost_ = 0;
  size_t cost_ = 0;
  bool progressed_ = false;  // since the last tick
  unsigned replays_ = 0;
  ReplayPolicy policy_;
  Duration stalled_{};
  Duration next_replay_{};
  TimePoint last_tick_;
};

}  // namespace uma
