// The vector loops, which Highway compiles once for plain x86-64 and once for AVX2.
//
// The choice between them is made here and not by libhwy, whose start-up code calibrates a timer
// for 7 ms in every process. The conversions are not Highway's either: those truncate.
#include "protocol/collective/kernels.h"

#include <array>
#include <limits>

#include "base/arch/cpu.h"

#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3 | HWY_AVX3_DL)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "protocol/collective/kernels.cc"
// NOLINTNEXTLINE(bugprone-suspicious-include): it includes this file again for each target.
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace uma::collective::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Words = hn::ScalableTag<int32_t>;
using Floats = hn::ScalableTag<float>;

constexpr int kFloatMantissaBits = 23;
constexpr int32_t kFloatBias = 127;
constexpr int32_t kFloatInfinity = 0x7F80'0000;

template <class D>
HWY_INLINE auto load(D tag, const std::byte* array, size_t index) {
  return hn::LoadU(tag, reinterpret_cast<const hn::TFromD<D>*>(array) + index);
}

template <class D>
HWY_INLINE void store(hn::Vec<D> value, D tag, std::byte* array, size_t index) {
  hn::StoreU(value, tag, reinterpret_cast<hn::TFromD<D>*>(array) + index);
}

template <class Bits, int MantissaBits, bool HasInfinity = true>
struct NarrowFloat {
  using Tag = hn::Rebind<Bits, Words>;
  static constexpr int kSignBit = 8 * sizeof(Bits) - 1;
  static constexpr int kDroppedBits = kFloatMantissaBits - MantissaBits;
  static constexpr int32_t kBias = (1 << (kSignBit - MantissaBits - 1)) - 1;
  static constexpr int32_t kRebias = (kFloatBias - kBias) << kFloatMantissaBits;
  static constexpr int32_t kMagnitudeMask = (1 << kSignBit) - 1;
  static constexpr int32_t kFirstNormal = 1 << MantissaBits;
  static constexpr int32_t kFirstSpecial = kMagnitudeMask - (HasInfinity ? kFirstNormal - 1 : 0);
  static constexpr int32_t kOverflow = HasInfinity ? kFirstSpecial : kFirstSpecial - 1;
  static constexpr int32_t kNan = kFirstSpecial | kFirstNormal / 2;
  // The float whose last place is this type's smallest step. Adding to it rounds a subnormal.
  static constexpr int32_t kSubnormalScale = kRebias + ((kDroppedBits + 1) << kFloatMantissaBits);

  static void widen(const std::byte* from, std::byte* to, size_t count) {
    const Words d;
    const auto scale = hn::Set(d, kSubnormalScale);
    for (size_t i = 0; i < count; i += hn::Lanes(d)) {
      const auto bits = hn::PromoteTo(d, load(Tag(), from, i));
      const auto magnitude = bits & hn::Set(d, kMagnitudeMask);
      auto wide = hn::ShiftLeft<kDroppedBits>(magnitude);
      if constexpr (kRebias != 0) {
        const auto subnormal =
            hn::BitCast(Floats(), scale + magnitude) - hn::BitCast(Floats(), scale);
        wide = hn::IfThenElse(magnitude < hn::Set(d, kFirstSpecial), wide + hn::Set(d, kRebias),
                              wide | hn::Set(d, kFloatInfinity));
        wide =
            hn::IfThenElse(magnitude < hn::Set(d, kFirstNormal), hn::BitCast(d, subnormal), wide);
      }
      store(wide | hn::ShiftLeft<31 - kSignBit>(bits ^ magnitude), d, to, i);
    }
  }

  static void narrow(const std::byte* from, std::byte* to, size_t count) {
    const Words d;
    const auto scale = hn::Set(d, kSubnormalScale);
    const auto infinity = hn::Set(d, kFloatInfinity);
    for (size_t i = 0; i < count; i += hn::Lanes(d)) {
      const auto bits = load(d, from, i);
      const auto magnitude = bits & hn::Set(d, std::numeric_limits<int32_t>::max());
      const auto odd = hn::ShiftRight<kDroppedBits>(magnitude) & hn::Set(d, 1);
      const auto almost_half = hn::Set(d, (1 << (kDroppedBits - 1)) - 1 - kRebias);
      auto code = hn::ShiftRight<kDroppedBits>(hn::Min(magnitude, infinity) + almost_half + odd);
      code = hn::Min(code, hn::Set(d, kOverflow));
      if constexpr (kRebias != 0) {
        const auto scaled = hn::BitCast(Floats(), magnitude) + hn::BitCast(Floats(), scale);
        code = hn::IfThenElse(magnitude < hn::Set(d, kRebias + (1 << kFloatMantissaBits)),
                              hn::BitCast(d, scaled) - scale, code);
      }
      code = code | (hn::ShiftRight<31 - kSignBit>(bits) & hn::Set(d, 1 << kSignBit));
      code = hn::IfThenElse(magnitude > infinity, hn::Set(d, kNan), code);
      store(hn::DemoteTo(Tag(), code), Tag(), to, i);
    }
  }
};

using E4M3 = NarrowFloat<uint8_t, 3, false>;
using E5M2 = NarrowFloat<uint8_t, 2>;
using Half = NarrowFloat<uint16_t, 10>;
using Brain = NarrowFloat<uint16_t, 7>;

void widen(uint8_t type, const std::byte* from, std::byte* to, size_t count) {
  constexpr std::array kLoops = {E4M3::widen, E5M2::widen, Half::widen, Brain::widen};
  kLoops[type - UMA_F8_E4M3](from, to, count);
}

void narrow(uint8_t type, const std::byte* from, std::byte* to, size_t count) {
  constexpr std::array kLoops = {E4M3::narrow, E5M2::narrow, Half::narrow, Brain::narrow};
  kLoops[type - UMA_F8_E4M3](from, to, count);
}

template <uma_op Op, class V>
HWY_INLINE V apply(V a, V b) {
  if constexpr (Op == UMA_SUM) return hn::Add(a, b);
  if constexpr (Op == UMA_MIN) return hn::Min(a, b);
  if constexpr (Op == UMA_MAX) return hn::Max(a, b);
  if constexpr (Op == UMA_AND) return hn::And(a, b);
  if constexpr (Op == UMA_OR) return hn::Or(a, b);
  if constexpr (Op == UMA_XOR) return hn::Xor(a, b);
}

// The CPU picks between NaNs, and between zeros, by operand order. These results do not.
template <uma_op Op, class D>
HWY_INLINE hn::Vec<D> apply_to_floats(D d, hn::Vec<D> a, hn::Vec<D> b) {
  const auto nan = hn::Set(d, std::numeric_limits<hn::TFromD<D>>::quiet_NaN());
  const auto result = apply<Op>(a, b);
  if constexpr (Op == UMA_SUM) {
    return hn::IfThenElse(hn::IsNaN(result), nan, result);
  } else {
    const auto tie = Op == UMA_MIN ? hn::Or(a, b) : hn::And(a, b);
    return hn::IfThenElse(hn::Or(hn::IsNaN(a), hn::IsNaN(b)), nan,
                          hn::IfThenElse(a == b, tie, result));
  }
}

template <class T, uma_op Op>
void combine_as(const std::byte* left, const std::byte* right, std::byte* to, size_t count) {
  const hn::ScalableTag<T> d;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    if constexpr (std::is_floating_point_v<T>) {
      store(apply_to_floats<Op>(d, load(d, left, i), load(d, right, i)), d, to, i);
    } else {
      store(apply<Op>(load(d, left, i), load(d, right, i)), d, to, i);
    }
  }
}

template <class T>
auto loop_for(uint8_t op) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::array{combine_as<T, UMA_SUM>, combine_as<T, UMA_MIN>, combine_as<T, UMA_MAX>}[op];
  } else {
    using U = std::make_unsigned_t<T>;
    return std::array{combine_as<U, UMA_SUM>, combine_as<T, UMA_MIN>, combine_as<T, UMA_MAX>,
                      combine_as<U, UMA_AND>, combine_as<U, UMA_OR>,  combine_as<U, UMA_XOR>}[op];
  }
}

void combine(Reduction reduction, const std::byte* left, const std::byte* right, std::byte* to,
             size_t count) {
  switch (reduction.type) {
    case UMA_I32:
      return loop_for<int32_t>(reduction.op)(left, right, to, count);
    case UMA_U32:
      return loop_for<uint32_t>(reduction.op)(left, right, to, count);
    case UMA_I64:
      return loop_for<int64_t>(reduction.op)(left, right, to, count);
    case UMA_U64:
      return loop_for<uint64_t>(reduction.op)(left, right, to, count);
    case UMA_F64:
      return loop_for<double>(reduction.op)(left, right, to, count);
    default:
      return loop_for<float>(reduction.op)(left, right, to, count);
  }
}

constexpr Kernels kKernels{widen, narrow, combine};

}  // namespace
}  // namespace uma::collective::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uma::collective {

const Kernels& portable_kernels() { return HWY_STATIC_DISPATCH(kKernels); }

const Kernels& fastest_kernels() {
#if HWY_TARGETS & HWY_AVX2
  if (arch::has_wide_vectors()) return N_AVX2::kKernels;
#endif
  return portable_kernels();
}

}  // namespace uma::collective
#endif
