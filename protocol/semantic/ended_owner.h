// The owner whose end freed a piece of memory, for the sentence of whoever uses it later.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace uma {

// One word, which is 0 for memory that its owner freed itself, or of which nothing is known.
struct EndedOwner {
  static constexpr EndedOwner of(uint32_t rank, bool died) {
    return {(rank + 1) << 1 | (died ? 1 : 0)};
  }
  explicit operator bool() const { return value > 1; }
  // "rank 2, the owner, died".
  std::string clause() const;

  uint32_t value = 0;
};

// Remembers it for ranges of numbers: addresses, or keys.
class EndedOwners {
 public:
  // Beyond this many, the oldest is forgotten.
  static constexpr size_t kMaxKept = 4096;

  void add(uint64_t first, uint64_t count, EndedOwner owner);
  // For a range that is in use again.
  void forget(uint64_t first, uint64_t count);
  EndedOwner find(uint64_t number) const;

 private:
  struct Range {
    uint64_t end;
    uint64_t age;
    EndedOwner owner;
  };

  std::map<uint64_t, Range> ranges_;     // by their first number; none overlap
  std::map<uint64_t, uint64_t> by_age_;  // their first numbers
  uint64_t added_ = 0;
};

// Why no allocation has an address.
std::string explain_absence(EndedOwner owner);

}  // namespace uma
