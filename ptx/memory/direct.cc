#include "ptx/memory/direct.h"

namespace uma::ptx {
namespace {

template <class Element, size_t kCount, bool kStores>
void access_directly(const Instruction& instruction, Warp& warp) {
  constexpr size_t kBytes = sizeof(Element) * kCount;
  const Addresses addresses{warp.read<uint64_t>(instruction.slots[kStores ? 0 : kCount]),
                            static_cast<uint64_t>(instruction.immediate), kBytes};
  const Lanes active = warp.active;
  const Region& region = warp.core->region_of(warp, addresses[first_lane(active)]);
  const size_t stride = lane_stride_of(warp, region);
  const bool is_run = active == kAllLanes && stride == 0 && addresses.are_a_run_in(region);
  if (region.kind != Region::kDirect || (kStores && !region.writable) ||
      !(is_run || addresses.are_in(region, active))) {
    return (kStores ? store_anywhere : load_anywhere)(instruction, warp);
  }
  if (kStores && stride == 0) warp.note_progress();
  const uint64_t shift = region.target - region.begin + addresses.offset;
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    const std::array values{const_cast<Stored<Element>*>(
        warp.read<Stored<Element>>(instruction.slots[(kStores ? 1 : 0) + kIndex]))...};
    const auto move = [&](size_t lane, Element* place) {
      if constexpr (kStores) {
        ((place[kIndex] = static_cast<Element>(values[kIndex][lane])), ...);
      } else {
        ((values[kIndex][lane] = +place[kIndex]), ...);
      }
    };
    const auto place_of = [&](size_t lane) {
      return reinterpret_cast<Element*>(addresses.bases[lane] + shift + lane * stride);
    };
    if (is_run) {
      Element* run = place_of(0);
      UMA_INDEPENDENT_ITERATIONS
      for (size_t lane = 0; lane < kWarpSize; ++lane) move(lane, run + lane * kCount);
    } else if (active == kAllLanes) {
#pragma GCC unroll 4
      for (size_t lane = 0; lane < kWarpSize; ++lane) move(lane, place_of(lane));
    } else {
      for (const size_t lane : EachLane{active}) move(lane, place_of(lane));
    }
  }(std::make_index_sequence<kCount>{});
}

template <class Element, size_t kCount = 1>
Effect of_shape(bool stores) {
  return stores ? arch::widest<&access_directly<std::make_unsigned_t<Element>, kCount, true>>()
                : arch::widest<&access_directly<Element, kCount, false>>();
}

}  // namespace

Effect find_direct_access(const Layout& layout, bool stores) {
  const unsigned element = layout.type.bytes();
  const bool is_signed = layout.type.is_signed();
  if (layout.bytes == 1) return (is_signed ? of_shape<int8_t> : of_shape<uint8_t>)(stores);
  if (layout.bytes == 2 && element == 2)
    return (is_signed ? of_shape<int16_t> : of_shape<uint16_t>)(stores);
  if (element < 4 || layout.bytes > 16) return stores ? store_anywhere : load_anywhere;
  if (element >= 8) return (layout.bytes == 8 ? of_shape<uint64_t> : of_shape<uint64_t, 2>)(stores);
  return std::array{of_shape<uint32_t>, of_shape<uint32_t, 2>,
                    of_shape<uint32_t, 4>}[layout.count / 2](stores);
}

}  // namespace uma::ptx
