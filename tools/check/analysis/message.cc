#include "tools/check/analysis/message.h"

#include <algorithm>

namespace uma::check {
namespace {

// A write is logged before it lands and a read after it is done, so a read may have seen one that
// is no longer the last. At least this many are kept, or two of those that have no value.
constexpr uint32_t kHistory = 16;

MessagePtr newest_of(const MessagePtr& message, uint32_t count) {
  if (message == nullptr || count == 0) return nullptr;
  Message copy = *message;
  copy.previous = newest_of(message->previous, count - 1);
  copy.depth = copy.previous ? copy.previous->depth + 1 : 1;
  copy.has_all_previous = false;
  return std::make_shared<const Message>(std::move(copy));
}

uint64_t cut(uint64_t value, uint64_t bytes) {
  return bytes >= sizeof value ? value : value & ((uint64_t{1} << 8 * bytes) - 1);
}

std::optional<uint64_t> value_of(const Message& message, const Event& event) {
  const bool is_same_word = message.place == event.place && message.write.bytes == event.bytes;
  return is_same_word ? message.value : std::nullopt;
}

std::optional<uint64_t> value_after(const Event& event, std::optional<uint64_t> before) {
  if (!event.has(kValued)) return std::nullopt;
  if (event.operation == Operation::kSet) return cut(event.value, event.bytes);
  if (before && event.operation == Operation::kAdd) return cut(*before + event.value, event.bytes);
  if (before && event.operation == Operation::kOr) return cut(*before | event.value, event.bytes);
  return std::nullopt;
}

bool would_end(const Event& wait, std::optional<uint64_t> value) {
  if (!value) return false;
  const auto order = wait.in_order(*value) <=> wait.in_order(wait.word);
  if (wait.operation == Operation::kAtLeast) return order >= 0;
  if (wait.operation == Operation::kAtMost) return order <= 0;
  return wait.operation == Operation::kDiffers && *value != wait.word;
}

bool adds_to(const Message& message, const Event& event) {
  return message.operation == Operation::kAdd && message.write.site->has(kValued) &&
         message.place == event.place && message.write.bytes == event.bytes;
}

bool is_same_agent(const Message& one, const Message& other) {
  return one.write.moment().key == other.write.moment().key;
}

// When the value does not tell, the read may have seen any.
Sighting sight_any(const MessagePtr& from) {
  Sighting sighting{.seen = from};
  bool is_included = false;  // in the lesson of the read-modify-write after it
  for (const Message* one = from.get(); one != nullptr; one = one->previous.get()) {
    if (!is_included) sighting.lesson.add(one->whole_lesson());
    is_included = one->operation != Operation::kSet;
    if (one->teaches_own_past) break;
  }
  return sighting;
}

// The wait is after the oldest write that would have ended it, and that the waiter could still see.
Sighting sight_for_wait(const MessagePtr& newest, const MessagePtr& seen, const Event& wait,
                        const Clock& known) {
  MessagePtr enough = seen;
  for (uint64_t value = wait.value; !known.knows(enough->write.moment()) && enough->previous;) {
    std::optional<uint64_t> before = value_of(*enough->previous, wait);
    if (!before && adds_to(*enough, wait)) before = cut(value - enough->operand, wait.bytes);
    if (!before || !would_end(wait, before)) break;
    enough = enough->previous;
    value = *before;
  }
  const bool is_old =
      known.knows(enough->write.moment()) && enough->write.site->process != wait.process;
  Sighting sighting{enough->whole_lesson(), enough, enough != seen ? seen : nullptr, is_old};
  if (wait.operation != Operation::kAtLeast || enough->operation != Operation::kAdd) {
    return sighting;
  }
  // Another sender's addition, which did not have to come later, would have done as well.
  for (const Message* rival = newest.get(); rival != enough.get(); rival = rival->previous.get()) {
    if (rival->operation != Operation::kAdd || rival->operand < enough->operand ||
        rival->follows(enough->write.moment()) || known.knows(enough->write.moment())) {
      continue;
    }
    Lesson without;
    if (enough->previous) without = enough->previous->whole_lesson();
    for (const Scope scope : kScopes) {
      if (const auto domain = rival->write.domain(scope)) without.add(*domain, rival->known);
    }
    return {sighting.lesson.meet(without), enough->previous, seen, true};
  }
  return sighting;
}

}  // namespace

void Lesson::add(uint64_t domain, const Clock& clock) {
  if (clock.empty()) return;
  const auto known = std::ranges::find(domains_, domain, &std::pair<uint64_t, Clock>::first);
  if (known != domains_.end()) return known->second.join(clock);
  const auto is_narrow = [](const auto& one) { return scope_of(one.first) >= Scope::kCluster; };
  if (std::ranges::count_if(domains_, is_narrow) == kMaxNarrowDomains)
    domains_.erase(std::ranges::find_if(domains_, is_narrow));
  domains_.emplace_back(domain, clock);
}

void Lesson::add(const Lesson& other) {
  if (domains_.empty()) {
    domains_ = other.domains_;
  } else {
    for (const auto& [domain, clock] : other.domains_) add(domain, clock);
  }
}

Clock Lesson::of(std::optional<uint64_t> domain) const {
  for (const auto& [own, clock] : domains_) {
    if (own == domain) return clock;
  }
  return {};
}

Lesson Lesson::meet(const Lesson& other) const {
  Lesson both;
  for (const auto& [domain, clock] : domains_) both.add(domain, clock.meet(other.of(domain)));
  return both;
}

bool Message::follows(const Moment& moment) const {
  const Moment own = write.moment();
  if (teaches_own_past && Moment{{own.key.root}, own.time}.covers(moment)) return true;
  return own.covers(moment) ||
         Moment{{own.key.root, Stage::kIssued, own.key.group}, block_synced}.covers(moment) ||
         known.knows(moment);
}

Lesson Message::whole_lesson() const {
  if (!teaches_own_past) return lesson;
  Clock own;
  own.join(Moment{{write.site->root}, write.time});
  Lesson whole = lesson;
  for (const Scope scope : kScopes) {
    if (const auto domain = write.domain(scope)) whole.add(*domain, own);
  }
  return whole;
}

MessagePtr append(Message next, const Event& event, const MessagePtr& last, bool is_cumulative,
                  bool was_zero) {
  next.place = event.place;
  next.operation = event.operation;
  next.operand = event.value;
  next.value = value_after(event, last       ? value_of(*last, event)
                                  : was_zero ? std::optional<uint64_t>(0)
                                             : std::nullopt);
  if (last == nullptr) return std::make_shared<const Message>(std::move(next));

  // PTX's release goes on through read-modify-writes, and the releasing agent's later writes.
  const bool is_own = is_same_agent(next, *last);
  if (is_cumulative || is_own || event.operation != Operation::kSet) {
    Lesson lesson = is_own && next.teaches_own_past ? last->lesson : last->whole_lesson();
    lesson.add(next.lesson);
    next.lesson = std::move(lesson);
  }
  const uint32_t kept = event.has(kValued) ? kHistory : 1;
  next.previous = last->depth < 2 * kept ? last : newest_of(last, kept);
  next.depth = next.previous->depth + 1;
  next.has_all_previous = next.previous->has_all_previous;
  return std::make_shared<const Message>(std::move(next));
}

Sighting sight(const MessagePtr& newest, const Event& read, const Clock& known) {
  // Read-modify-writes may have been applied in another order than they were logged in.
  if (!read.has(kValued) || read.has(kUpdate)) return sight_any(newest);
  bool saw_none = newest->has_all_previous;
  for (const MessagePtr* one = &newest; *one != nullptr; one = &(*one)->previous) {
    const std::optional<uint64_t> value = value_of(**one, read);
    // A counter's start is often unknown. Taking the read for the newest can only hide a bug.
    if (!value && adds_to(**one, read)) return sight_for_wait(newest, *one, read, known);
    if (!value) return sight_any(*one);
    if (*value == cut(read.value, read.bytes)) return sight_for_wait(newest, *one, read, known);
    // Two that are under way at once can make a value that no prefix has.
    saw_none &= (*one)->operation == Operation::kSet || (*one)->previous == nullptr;
  }
  return saw_none ? Sighting{} : sight_any(newest);
}

}  // namespace uma::check
