#include "ptx/warp/readings.h"

namespace uma::ptx {

void Readings::add(const Warp& warp, const Poll::Reading& reading, uint64_t digest) {
  uint64_t signature = 0;
  for (const uint64_t part :
       {reinterpret_cast<uint64_t>(&warp), reinterpret_cast<uint64_t>(reading.instruction),
        reading.address, reading.value, digest}) {
    signature = (std::rotl(signature, 29) ^ part) * 0x9E37'79B9'7F4A'7C15;
  }
  if (signatures_.contains(signature)) {
    ++repeats_;
    return;
  }
  ++news_;
  repeats_ = 0;
  if (entries_.size() == kMaxKept) return;
  signatures_.insert(signature);
  entries_.push_back({&warp, reading});
}

}  // namespace uma::ptx
