#include "ptx/warp/stack.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/bytes.h"
#include "ptx/warp/warp.h"

namespace uma::ptx {

void Stack::grow(uint64_t bytes, unsigned lane) {
  if (bytes > kMaxStackBytes) {
    throw_fault(Fault::kStackOverflow, lane,
                fmt::format("its stack needs more than {} KiB", kMaxStackBytes / kKiB));
  }
  Stack larger;
  larger.stride_ = round_up(std::clamp<uint64_t>(stride_ + stride_ / 2, bytes, kMaxStackBytes),
                            sizeof(RegisterLine));
  larger.lines_.resize(size_t{kWarpSize} * larger.stride_ / sizeof(RegisterLine));
  for (unsigned each = 0; each < kWarpSize; ++each) std::copy_n(of(each), stride_, larger.of(each));
  *this = std::move(larger);
}

}  // namespace uma::ptx
