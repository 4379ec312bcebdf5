// Turns a lambda on one lane's values into a Compute for the whole warp.
//
// Its parameter types say how to read each register. A `bool` is a lane's bit of a predicate. A
// lambda on `Mask` is called once, with all the bits. A predicate result is XORed with the
// instruction's immediate.
#pragma once

#include <utility>

#include "base/arch/wide.h"
#include "ptx/warp/warp.h"

namespace uma::ptx {

struct Mask {
  Lanes bits;
};

template <class T>
inline constexpr Width kWidthOf =
    std::is_same_v<T, bool> || std::is_same_v<T, Mask> ? Width::kPredicate
                                                       : (sizeof(T) == 8 ? Width::k64 : Width::k32);

// How a register holds a T.
template <class T>
using Stored = std::conditional_t<(sizeof(T) < 4), uint32_t, T>;

template <class T>
struct LaneReader {
  LaneReader(const Warp& warp, Slot slot) : values(warp.read<Stored<T>>(slot)) {}
  T operator[](unsigned lane) const { return static_cast<T>(values[lane]); }
  const Stored<T>* values;
};
template <>
struct LaneReader<bool> {
  LaneReader(const Warp& warp, Slot slot) : bits(*warp.read<Lanes>(slot)) {}
  bool operator[](unsigned lane) const { return (bits & kLaneBit[lane]) != 0; }
  Lanes bits;
};

template <class Lambda, class Call = decltype(&Lambda::operator())>
struct Lanewise;

template <class Lambda, class Result, class... Inputs>
struct Lanewise<Lambda, Result (Lambda::*)(Inputs...) const> {
  static constexpr Width kResult = kWidthOf<Result>;
  static constexpr std::array<Width, sizeof...(Inputs)> kInputs{kWidthOf<Inputs>...};

  static void run(const Instruction& instruction, const Warp& warp, std::byte* result) {
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      if constexpr (std::is_same_v<Result, Mask>) {
        *reinterpret_cast<Mask*>(result) =
            Lambda{}(*warp.read<Mask>(instruction.slots[1 + kIndex])...);
      } else {
        each_lane(instruction, result, LaneReader<Inputs>(warp, instruction.slots[1 + kIndex])...);
      }
    }(std::index_sequence_for<Inputs...>{});
  }

 private:
  template <class... Readers>
  static void each_lane(const Instruction& instruction, std::byte* result, Readers... inputs) {
    if constexpr (std::is_same_v<Result, bool>) {
      Lanes bits = 0;
      UMA_INDEPENDENT_ITERATIONS
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        bits |= kLaneBit[lane] & -static_cast<Lanes>(Lambda{}(inputs[lane]...));
      *reinterpret_cast<Lanes*>(result) = bits ^ static_cast<Lanes>(instruction.immediate);
    } else {
      auto* values = reinterpret_cast<Stored<Result>*>(result);
      UMA_INDEPENDENT_ITERATIONS
      for (unsigned lane = 0; lane < kWarpSize; ++lane) values[lane] = +Lambda{}(inputs[lane]...);
    }
  }
};

}  // namespace uma::ptx
