// cvt.
#include <limits>

#include "ptx/alu/float_steps.h"

namespace uma::ptx {
namespace {

uint64_t largest_of(Type type) {
  return ~uint64_t{0} >> (64 - type.bits + (type.is_signed() ? 1 : 0));
}
int64_t least_of(Type type) {
  return type.is_signed() ? static_cast<int64_t>(~largest_of(type)) : 0;
}

// From a value with no junk, of 32 or 64 bits.
Value resize(Builder& b, Value value, bool is_signed, Type to) {
  return to.bits == 64 ? b.widen(value, is_signed) : b.extend(b.narrow(value), to);
}

Value integer_to_integer(Builder& b, Type to, Type from) {
  Value value = b.in_extended(1, from);
  if (b.take("sat")) {
    const auto clamp = [](uint64_t x, uint32_t is_signed, int64_t least,
                          uint64_t most) -> uint64_t {
      return is_signed != 0 && static_cast<int64_t>(x) < 0
                 ? std::max(static_cast<int64_t>(x), least)
                 : std::min(x, most);
    };
    value = b.compute_slowly(
        clamp, b.widen(value, from.is_signed()), b.constant(from.is_signed() ? 1 : 0),
        b.constant(least_of(to), Width::k64), b.constant(largest_of(to), Width::k64));
  }
  return resize(b, value, from.is_signed(), to);
}

Value integer_to_float(Builder& b, Type to, Type from) {
  const Rounding rounding = take_rounding(b);
  const bool saturates = b.take("sat");
  b.take("ftz");
  Value value = b.in_extended(1, from);
  if (to.is_half() && !saturates) {
    const auto encode = [](uint64_t x, uint32_t is_signed, uint8_t kind, uint8_t mode) {
      const long double exact = is_signed != 0 ? static_cast<long double>(static_cast<int64_t>(x))
                                               : static_cast<long double>(x);
      return encode_float(exact, {Type::Kind{kind}, 16}, Rounding{mode}, false);
    };
    return b.compute_slowly(encode, b.widen(value, from.is_signed()),
                            b.constant(from.is_signed() ? 1 : 0), b.constant(to.kind),
                            b.constant(static_cast<uint8_t>(rounding)));
  }
  if (to != kF32 && to != kF64) b.fail_unimplemented();
  // The compiler's sequences for unsigned values can turn 0 into -0 when rounding down.
  value = with_integer(from, [&]<class T>(T) {
    return to == kF32 ? b.compute([](T x) { return x == 0 ? 0 : static_cast<float>(x); }, value)
                      : b.compute([](T x) { return x == 0 ? 0 : static_cast<double>(x); }, value);
  });
  round_last(b, rounding);
  return clamp_float(b, value, saturates, false);
}

// `mode` is in the order of .rni, .rzi, .rmi and .rpi.
Value round_to_whole(Builder& b, Value value, int mode) {
  return with_float(value, [&]<class T>(T) {
    switch (mode) {
      case 0:
        return b.compute([](T x) { return canonical(std::nearbyint(x)); }, value);
      case 1:
        return b.compute([](T x) { return canonical(std::trunc(x)); }, value);
      case 2:
        return b.compute([](T x) { return canonical(std::floor(x)); }, value);
      default:
        return b.compute([](T x) { return canonical(std::ceil(x)); }, value);
    }
  });
}

// It saturates. A NaN gives 0, or the top bit alone if either type has 64 bits.
Value float_to_integer(Builder& b, Type to, Type from) {
  const int mode = b.choose({"rni", "rzi", "rmi", "rpi"});
  b.take("sat");
  Value value = unpack_float(b, b.in(1, from), from, 0, b.take("ftz") && from == kF32);
  if (mode != 1) value = round_to_whole(b, value, mode);
  if (value.width == Width::k32 && to.is_signed() && to.bits == 32) {
    const auto truncate = [](float x) {
      const auto within = static_cast<int32_t>(std::fabs(x) < 0x1p31F ? x : 0);
      return x >= 0x1p31F ? INT32_MAX : x <= -0x1p31F ? INT32_MIN : within;
    };
    return b.compute(truncate, value);
  }
  const uint64_t for_nan = from.bits == 64 || to.bits == 64 ? uint64_t{1} << (to.bits - 1) : 0;
  const Value wide = with_float(value, [&]<class T>(T) {
    const auto truncate = [](T x, int64_t least, uint64_t most, uint64_t nan) -> uint64_t {
      if (std::isnan(x)) return nan;
      if (x >= static_cast<double>(most)) return most;
      if (x <= static_cast<double>(least)) return least;
      return x < 0 ? static_cast<int64_t>(x) : static_cast<uint64_t>(x);
    };
    return b.compute_slowly(truncate, value, b.constant(least_of(to), Width::k64),
                            b.constant(largest_of(to), Width::k64),
                            b.constant(for_nan, Width::k64));
  });
  return resize(b, wide, to.is_signed(), to);
}

Value float_to_float(Builder& b, Type to, Type from) {
  const int whole = b.take_one_of({"rni", "rzi", "rmi", "rpi"});
  const Rounding rounding = take_rounding(b);
  const bool flushes = b.take("ftz");
  const bool saturates = b.take("sat");
  const bool rectifies = b.take("relu");
  const bool is_finite = b.take("satfinite");
  const bool has_two_sources = to.count == 2 && from.count == 1;
  if (to.count != from.count && !has_two_sources) b.fail_unimplemented();
  Values results;
  for (unsigned part = 0; part < to.count; ++part) {
    // The first of two sources goes to the upper half.
    Value value = unpack_float(b, b.in(has_two_sources ? 2 - part : 1, from), from,
                               has_two_sources ? 0 : part, flushes && from == kF32);
    if (whole >= 0) value = round_to_whole(b, value, whole);
    value = clamp_float(b, value, saturates, rectifies);
    if (to == kF64 && value.width == Width::k32) {
      value = b.compute([](float x) -> double { return x; }, value);
    } else if (to != kF64 && (to != kF32 || value.width == Width::k64)) {
      value = narrow_float(b, value, to.element(), rounding, is_finite);
    }
    results.push_back(flushes && to == kF32 ? flush_subnormal(b, value, to) : value);
  }
  return pack(b, results, to.bits);
}

void lower_cvt(Builder& b) {
  const Type to = b.take_type();
  const Type from = b.take_type();
  const auto is_plain = [](Type type) {
    return type.count == 1 && type.bits <= 64 && type != kPredicate;
  };
  const bool has_integer = to.is_integer() || from.is_integer();
  if (to == kPredicate || (to.bits == 32 && to.count > 1) ||
      (has_integer && !(is_plain(to) && is_plain(from))))
    b.fail_unimplemented();
  const auto convert = from.is_integer() ? (to.is_integer() ? integer_to_integer : integer_to_float)
                                         : (to.is_integer() ? float_to_integer : float_to_float);
  b.set(0, to, convert(b, to, from));
}

}  // namespace

Opcodes conversion_opcodes() { return {{"cvt", lower_cvt}}; }

}  // namespace uma::ptx
