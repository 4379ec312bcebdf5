// Finds out whether a warp's loop is only waiting: it reads the same values again, and writes
// nothing.
#pragma once

#include "ptx/code/instruction.h"

namespace uma::ptx {

class Poll {
 public:
  // What a volatile or atomic access, or a barrier's test, gave. A clock has the address 0.
  struct Reading {
    const Instruction* instruction = nullptr;
    uint64_t address = 0;
    uint64_t value = 0;
  };

  void note(const Reading& reading, uint64_t digest = 0) {
    has_read_ = true;
    signature_ = (signature_ ^ reading.address ^ std::rotl(reading.value + digest, 29)) * kMixer;
    if (reading.address != 0 || last_.instruction == nullptr) last_ = reading;
  }
  void forget() {
    has_read_ = false;
    signature_ = 0;
    has_anchor_ = false;
    last_ = {};
  }

  // At each branch back. A wait may go round several flags, so this is Brent's search for a cycle.
  bool is_repeating() {
    if (!has_read_) return false;
    has_read_ = false;
    const uint64_t signature = signature_;
    signature_ = 0;
    ++steps_;
    const bool repeats = has_anchor_ && signature == anchor_;
    if (repeats || !has_anchor_ || steps_ >= patience_) {
      patience_ = !has_anchor_ ? 1 : repeats ? steps_ : std::min(2 * patience_, kMaxCycle);
      steps_ = 0;
      anchor_ = signature;
      has_anchor_ = true;
    }
    return repeats;
  }

  const Reading& last() const { return last_; }

 private:
  static constexpr uint64_t kMixer = 0x9E37'79B9'7F4A'7C15;
  static constexpr uint32_t kMaxCycle = 128;

  bool has_read_ = false;
  bool has_anchor_ = false;
  uint32_t steps_ = 0;
  uint32_t patience_ = 1;
  uint64_t signature_ = 0;  // of this iteration's readings
  uint64_t anchor_ = 0;
  Reading last_;
};

}  // namespace uma::ptx
