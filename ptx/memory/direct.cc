#include "ptx/memory/direct.h"

namespace uma::ptx {
namespace {

template <class Element, size_t kCount, bool kStores>
class DirectAccess {
 public:
  static Effect choose(Builder& b) {
    const Effect plain = arch::widest<&at_addresses>();
    b.offer_indexed_form(plain, arch::widest<&at_indexes>());
    return plain;
  }

 private:
  static constexpr size_t kBytes = sizeof(Element) * kCount;
  static constexpr size_t kAddressSlot = kStores ? 0 : kCount;
  static constexpr size_t kWarpsAhead = 8;
  using Indexes = std::make_index_sequence<kCount>;
  using Registers = std::array<Stored<Element>*, kCount>;

  template <size_t... kIndex>
  static Registers registers_of(const Instruction& instruction, const Warp& warp,
                                std::index_sequence<kIndex...> /*all*/) {
    return {const_cast<Stored<Element>*>(
        warp.read<Stored<Element>>(instruction.slots[(kStores ? 1 : 0) + kIndex]))...};
  }
  template <size_t... kIndex>
  static void move(const Registers& values, size_t lane, Element* place,
                   std::index_sequence<kIndex...> /*all*/) {
    if constexpr (kStores) {
      ((place[kIndex] = static_cast<Element>(values[kIndex][lane])), ...);
    } else {
      ((values[kIndex][lane] = +place[kIndex]), ...);
    }
  }
  static void move_run(const Instruction& instruction, const Warp& warp, std::byte* run) {
    const Registers values = registers_of(instruction, warp, Indexes{});
    UMA_INDEPENDENT_ITERATIONS
    for (size_t lane = 0; lane < kWarpSize; ++lane)
      move(values, lane, reinterpret_cast<Element*>(run) + lane * kCount, Indexes{});
  }
  static bool permits(const Region& region) {
    return region.kind == Region::kDirect && (!kStores || region.writable);
  }

  static void at_addresses(const Instruction& instruction, Warp& warp) {
    const Addresses addresses{warp.read<uint64_t>(instruction.slots[kAddressSlot]),
                              static_cast<uint64_t>(instruction.immediate), kBytes};
    const Lanes active = warp.active;
    const Region& region = warp.core->region_of(warp, addresses[first_lane(active)]);
    const size_t stride = lane_stride_of(warp, region);
    const bool is_run = active == kAllLanes && stride == 0 && addresses.are_a_run_in(region);
    if (!permits(region) || !(is_run || addresses.are_in(region, active)))
      return (kStores ? store_anywhere : load_anywhere)(instruction, warp);
    if (kStores && stride == 0) warp.note_progress(region.begin < kSharedWindow);
    if (is_run) return move_run(instruction, warp, pointer_into(region, addresses[0]));
    const Registers values = registers_of(instruction, warp, Indexes{});
    const uint64_t shift = region.target - region.begin + addresses.offset;
    const auto move_lane = [&](size_t lane) {
      move(values, lane, reinterpret_cast<Element*>(addresses.bases[lane] + shift + lane * stride),
           Indexes{});
    };
    if (active == kAllLanes) {
#pragma GCC unroll 4
      for (size_t lane = 0; lane < kWarpSize; ++lane) move_lane(lane);
    } else {
      for (const size_t lane : EachLane{active}) move_lane(lane);
    }
  }

  static void at_indexes(const Instruction& instruction, Warp& warp) {
    const uint64_t base = *warp.write<uint64_t>(instruction.slots[kCount + 1]);
    const uint32_t* indexes = warp.write<uint32_t>(instruction.slots[kCount + 2]);
    // Below 2^30, it does not matter whether they are signed.
    uint32_t gaps = indexes[0] >> 30 | ~warp.active;
    UMA_INDEPENDENT_ITERATIONS
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) gaps |= (indexes[lane] - lane) ^ indexes[0];
    const uint64_t first = base + indexes[0] * kBytes + instruction.immediate;
    const Region* region =
        gaps == 0 && first % kBytes == 0 ? warp.core->recent_region_of(first) : nullptr;
    if (region != nullptr && permits(*region) && region->end - first >= kWarpSize * kBytes) {
      if (kStores) warp.note_progress();
      std::byte* run = pointer_into(*region, first);
      // Later warps usually go on from here, too slowly for the CPU to see a stream.
      for (size_t at = 0; at < kWarpSize * kBytes; at += sizeof(RegisterLine))
        __builtin_prefetch(run + at + kWarpsAhead * kWarpSize * kBytes, kStores);
      return move_run(instruction, warp, run);
    }
    const uint64_t sign = instruction.has(Instruction::kSignedIndex) ? uint64_t{1} << 31 : 0;
    auto* addresses = warp.write<uint64_t>(instruction.slots[kAddressSlot]);
    UMA_INDEPENDENT_ITERATIONS
    for (size_t lane = 0; lane < kWarpSize; ++lane)
      addresses[lane] = base + ((indexes[lane] ^ sign) - sign) * kBytes;
    // Through a pointer, so that this function stays small.
    instruction.detail_as<AccessForm>().handler(instruction, warp);
  }
};

template <class Element, size_t kCount = 1>
Effect of_shape(Builder& b, bool stores) {
  return stores ? DirectAccess<std::make_unsigned_t<Element>, kCount, true>::choose(b)
                : DirectAccess<Element, kCount, false>::choose(b);
}

}  // namespace

Effect find_direct_access(Builder& b, const Layout& layout, bool stores) {
  const unsigned element = layout.type.bytes();
  const bool is_signed = layout.type.is_signed();
  if (layout.bytes == 1) return (is_signed ? of_shape<int8_t> : of_shape<uint8_t>)(b, stores);
  if (layout.bytes == 2 && element == 2)
    return (is_signed ? of_shape<int16_t> : of_shape<uint16_t>)(b, stores);
  if (element < 4 || layout.bytes > 16) return stores ? store_anywhere : load_anywhere;
  if (element >= 8)
    return (layout.bytes == 8 ? of_shape<uint64_t> : of_shape<uint64_t, 2>)(b, stores);
  return std::array{of_shape<uint32_t>, of_shape<uint32_t, 2>,
                    of_shape<uint32_t, 4>}[layout.count / 2](b, stores);
}

}  // namespace uma::ptx
