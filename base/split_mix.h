// SplitMix64: random numbers that are the same for a seed on every host and standard library.
#pragma once

#include <cstdint>

namespace uma {

constexpr uint64_t split_mix(uint64_t bits) {
  bits += 0x9E37'79B9'7F4A'7C15;
  bits = (bits ^ bits >> 30) * 0xBF58'476D'1CE4'E5B9;
  bits = (bits ^ bits >> 27) * 0x94D0'49BB'1331'11EB;
  return bits ^ bits >> 31;
}

}  // namespace uma
