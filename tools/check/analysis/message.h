// What a write passes on to whoever sees it, and which of a word's writes a read has seen.
#pragma once

#include <boost/container/small_vector.hpp>

#include "tools/check/analysis/access.h"

namespace uma::check {

// What has been released, for each domain of agents that may acquire it.
class Lesson {
 public:
  void add(uint64_t domain, const Clock& clock);
  void add(const Lesson& other);
  Clock of(std::optional<uint64_t> domain) const;
  Lesson meet(const Lesson& other) const;

 private:
  // Of blocks and clusters. Beyond this many, the oldest is dropped.
  static constexpr ptrdiff_t kMaxNarrowDomains = 16;

  boost::container::small_vector<std::pair<uint64_t, Clock>, 1> domains_;
};

struct Message;
using MessagePtr = std::shared_ptr<const Message>;

struct Message {
  // Whether the writer came after that moment, by the rules or not.
  bool follows(const Moment& moment) const;
  // With the writer's own past, if host code's rules pass that on.
  Lesson whole_lesson() const;

  Access write;
  uint64_t place = 0;
  Lesson lesson;
  bool teaches_own_past = false;  // which is left out of the lesson, so that writes can share it

  // These three only explain findings.
  Clock known;
  Clock released;  // in any scope
  Time block_synced = 0;

  Operation operation = Operation::kSet;
  uint64_t operand = 0;
  std::optional<uint64_t> value;  // of the word after it, had the writes landed in their order

  MessagePtr previous;
  uint32_t depth = 1;
  bool has_all_previous = true;
};

// Puts a write of those bytes after the last one. With `is_cumulative`, as on x86, its reader also
// learns what the last one taught. `was_zero` is for a word that has never been written.
MessagePtr append(Message next, const Event& event, const MessagePtr& last, bool is_cumulative,
                  bool was_zero);

struct Sighting {
  Lesson lesson;
  MessagePtr seen;  // the newest write that is certain to come before the read
  // The one that the read did see, if another could have ended the same wait.
  MessagePtr not_counted;
  bool is_stale = false;  // an earlier round's signal, or another sender's, could have ended it
};

// `known` is what the reader knew before.
Sighting sight(const MessagePtr& newest, const Event& read, const Clock& known);

}  // namespace uma::check
