// The last write to each byte of the fabric, kept by ranges.
#pragma once

#include "tools/check/analysis/clock.h"
#include "tools/check/analysis/finding.h"

namespace uma::check {

struct Ticket {
  Gate* gate = nullptr;
  uint32_t number = 0;
};

// What a read of a range teaches. A write is logged before it lands, so a read may have seen an
// earlier one than the last, and a write therefore adds to the lesson of those before it.
struct Lesson {
  Clock clock;
  std::vector<Ticket> landed;  // all tickets below these

  void add(Ticket ticket) {
    const auto known = std::ranges::find(landed, ticket.gate, &Ticket::gate);
    if (known == landed.end()) {
      landed.push_back(ticket);
    } else {
      known->number = std::max(known->number, ticket.number);
    }
  }
};

struct Written {
  uint64_t end = 0;
  uint64_t grant = 0;
  Step step;
  Moment moment;
  uint16_t flags = 0;
  bool is_word = false;           // by an access of at most 16 bytes
  bool is_flag_word = false;      // which has been the target of an atomic
  bool was_read = false;          // by another process
  std::optional<uint64_t> value;  // of one instruction's store
  Ticket fence;
  Ticket signal;
  std::vector<Moment> witnesses;  // reads of it, made when it was not known to have landed
  Lesson lesson;
};

class Shadow {
 public:
  using Ranges = std::map<uint64_t, Written>;

  // The first range that ends after `address`.
  Ranges::iterator from(uint64_t address) {
    const auto next = ranges_.upper_bound(address);
    return next != ranges_.begin() && std::prev(next)->second.end > address ? std::prev(next)
                                                                            : next;
  }
  bool starts_before(Ranges::iterator range, uint64_t end) {
    return range != ranges_.end() && range->first < end;
  }
  // The range that ends exactly there, if any.
  Written* ending_at(uint64_t address) {
    const auto range = from(address - 1);
    return range != ranges_.end() && range->second.end == address ? &range->second : nullptr;
  }

  // Splits the range around `address`, if there is one. Gives the first that is not below it.
  Ranges::iterator cut(uint64_t address) {
    const auto range = from(address);
    if (!starts_before(range, address)) return range;
    const auto upper = ranges_.emplace_hint(std::next(range), address, range->second);
    range->second.end = address;
    return upper;
  }
  void erase(uint64_t begin, uint64_t end) {
    const auto first = cut(begin);
    ranges_.erase(first, cut(end));
  }
  // Into a gap.
  void put(uint64_t begin, Written written) { ranges_.emplace(begin, std::move(written)); }

 private:
  Ranges ranges_;
};

}  // namespace uma::check
