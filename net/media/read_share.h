// How much one connection may read in a round, when its process serves others too.
#pragma once

#include <limits>

#include "base/clock.h"
#include "protocol/link/message.h"

namespace uma::media {

// Long reads make a stream fast, and make every other connection wait for them. So while some
// connection carries a quick exchange of small messages, all read one large message at a time.
class ReadShare {
 public:
  // Each connection has one. Those that take turns are given the same `exchange_until`.
  explicit ReadShare(TimePoint& exchange_until) : exchange_until_(exchange_until) {}

  size_t limit(TimePoint now) const {
    return now < exchange_until_ ? kMaxMessageBytes : std::numeric_limits<size_t>::max();
  }

  void sent(size_t bytes, TimePoint now) {
    if (bytes > kSmallBytes) bulk_until_ = now + kBulkMemory;
  }

  // Heartbeats are too far apart to count, and a stream's acknowledgements are part of the stream.
  void read(size_t bytes, TimePoint now) {
    sent(bytes, now);
    if (now > bulk_until_ && now < last_read_ + kQuick) exchange_until_ = now + kQuick;
    last_read_ = now;
  }

 private:
  static constexpr size_t kSmallBytes = 8 * kKiB;
  static constexpr Duration kBulkMemory = 50ms;
  static constexpr Duration kQuick = 5ms;

  TimePoint& exchange_until_;
  TimePoint bulk_until_;
  TimePoint last_read_;
};

}  // namespace uma::media
