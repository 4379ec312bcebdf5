#include "ptx/alu/float_steps.h"

#include <cfenv>

namespace uma::ptx {
namespace {

// The compiler cannot move arithmetic out of a call through a pointer.
void run_rounded(const Instruction& instruction, const Warp& warp, std::byte* result) {
  std::fesetround(static_cast<int>(instruction.immediate));
  instruction.detail_as<Compute>()(instruction, warp, result);
  std::fesetround(FE_TONEAREST);
}

}  // namespace

Rounding take_rounding(Builder& b) {
  return static_cast<Rounding>(std::max(b.take_one_of({"rn", "rz", "rm", "rp", "rna"}), 0));
}

void round_last(Builder& b, Rounding rounding) {
  constexpr std::array kModes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  if (rounding == Rounding::kNearest) return;
  if (rounding == Rounding::kNearestAway) b.fail_unimplemented();
  Instruction& last = b.last();
  last.detail = static_cast<const void*>(b.keep(std::exchange(last.compute, run_rounded)));
  last.immediate = kModes[static_cast<size_t>(rounding)];
}

Value flush_subnormal(Builder& b, Value value, Type type) {
  if (type.bits == 64) {
    return b.compute_slowly(
        [](double x) { return std::isnormal(x) || !std::isfinite(x) ? x : x * 0; }, value);
  }
  const uint32_t exponent = type.bits == 32              ? 0x7F80'0000
                            : type.kind == Type::kBfloat ? 0x7F80
                                                         : 0x7C00;
  const auto flush = [](uint32_t x, uint32_t field, uint32_t sign) {
    return (x & field) == 0 ? x & sign : x;
  };
  return b.compute(flush, value, b.constant(exponent), b.constant(uint64_t{1} << (type.bits - 1)));
}

Value unpack_float(Builder& b, Value packed, Type type, unsigned index, bool flushes) {
  if (type.is_integer() || type == kPredicate) b.fail_unimplemented();
  Value value = extract(b, packed, type.bits, index);
  if (flushes) value = flush_subnormal(b, value, type);
  if (type.bits >= 32) return value;
  if (type.kind == Type::kBfloat)
    return b.compute([](uint32_t x) { return widen_bfloat(x); }, value);
  if (type.kind == Type::kFloat) return b.compute([](uint32_t x) { return widen_half(x); }, value);
  const auto decode = [](uint32_t x, uint8_t kind) {
    return decode_float(x, {Type::Kind{kind}, 8});
  };
  return b.compute_slowly(decode, value, b.constant(type.kind));
}

Value narrow_float(Builder& b, Value value, Type type, Rounding rounding, bool saturates) {
  if (type == kF32) {
    const Value result =
        b.compute([](double x) { return canonical(static_cast<float>(x)); }, value);
    round_last(b, rounding);
    return result;
  }
  if (value.width == Width::k32 && rounding == Rounding::kNearest && !saturates && type.is_half()) {
    return type.kind == Type::kBfloat
               ? b.compute([](float x) { return narrow_to_bfloat(x); }, value)
               : b.compute([](float x) { return narrow_to_half(x); }, value);
  }
  return with_float(value, [&]<class T>(T) {
    const auto encode = [](T x, uint8_t kind, uint8_t bits, uint8_t mode, uint32_t is_finite) {
      return encode_float(x, {Type::Kind{kind}, bits}, Rounding{mode}, is_finite != 0);
    };
    return b.compute_slowly(encode, value, b.constant(type.kind), b.constant(type.bits),
                            b.constant(static_cast<uint8_t>(rounding)),
                            b.constant(saturates ? 1 : 0));
  });
}

Value clamp_float(Builder& b, Value value, bool saturates, bool rectifies) {
  if (!saturates && !rectifies) return value;
  return with_float(value, [&]<class T>(T) {
    return saturates ? b.compute_slowly([](T x) -> T { return x > 1   ? 1
                                                              : x > 0 ? x
                                                                      : 0; }, value)
                     : b.compute_slowly([](T x) -> T { return x <= 0 ? 0 : x; }, value);
  });
}

}  // namespace uma::ptx
