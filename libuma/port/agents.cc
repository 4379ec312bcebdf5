#include "libuma/port/agents.h"

#include <array>
#include <atomic>
#include <bit>

namespace uma::lib {
namespace {

constexpr uint32_t kWordBits = 64;
constinit std::array<std::atomic<uint64_t>, kMaxAgents / kWordBits> taken{};

}  // namespace

uint32_t take_agent_number() {
  for (uint32_t index = 0; index < taken.size(); ++index) {
    for (uint64_t bits = taken[index]; bits != ~uint64_t{0};) {
      const uint32_t bit = std::countr_one(bits);
      if (taken[index].compare_exchange_weak(bits, bits | uint64_t{1} << bit))
        return index * kWordBits + bit;
    }
  }
  return kMaxAgents - 1;
}

void give_back_agent_number(uint32_t number) {
  taken[number / kWordBits] &= ~(uint64_t{1} << number % kWordBits);
}

}  // namespace uma::lib
