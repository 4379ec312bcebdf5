// Integer arithmetic.
#include <limits>

#include "ptx/alu/alu.h"

namespace uma::ptx {
namespace {

Type take_integer_type(Builder& b) {
  const Type type = b.take_type();
  if (!type.is_integer() || type.bits > 64) b.fail_unimplemented();
  return type;
}

Type take_scalar_type(Builder& b) {
  const Type type = take_integer_type(b);
  if (type.count != 1) b.fail_unimplemented();
  return type;
}

// d = op(a, b), for each half if the type is packed.
void binary(Builder& b, Type type, Value (*op)(Builder&, Type, Value, Value)) {
  const Value x = b.in(1, type);
  const Value y = b.in(2, type);
  Values results;
  for (unsigned part = 0; part < type.count; ++part) {
    results.push_back(
        op(b, type.element(), extract(b, x, type.bits, part), extract(b, y, type.bits, part)));
  }
  b.set(0, type, pack(b, results, type.bits));
}

Value sum(Builder& b, Type type, Value x, Value y) {
  const Value total = with_unsigned(
      type, [&]<class T>(T) { return b.compute([](T p, T q) { return p + q; }, x, y); });
  if (total.width == Width::k64) b.last().flags = Instruction::kAdds;
  return total;
}

Value difference(Builder& b, Type type, Value x, Value y) {
  return with_unsigned(type,
                       [&]<class T>(T) { return b.compute([](T p, T q) { return p - q; }, x, y); });
}

Value saturated_sum(Builder& b, Value x, Value y, bool subtracts) {
  const auto add = [](int32_t p, int32_t q, int32_t sign) {
    return static_cast<int32_t>(std::clamp<int64_t>(p + int64_t{q} * sign, INT32_MIN, INT32_MAX));
  };
  return b.compute_slowly(add, x, y, b.constant(subtracts ? -1 : 1));
}

// d = x + y, or x - y, with the carry in if `carries`, and out if the instruction says .cc.
void finish_sum(Builder& b, Type type, Value x, Value y, bool subtracts, bool carries) {
  const auto step = subtracts ? difference : sum;
  if (b.take("sat")) return b.set(0, type, saturated_sum(b, x, y, subtracts));
  const Value carry = carries ? b.copy(b.carry()) : b.constant(0);
  if (b.take("cc")) {
    b.assign(b.carry(), with_unsigned(type, [&]<class T>(T) {
               const auto carry_of = [](T p, T q, uint32_t in, uint32_t borrows) -> uint32_t {
                 using Wide = unsigned __int128;
                 return (borrows != 0 ? Wide{p} - q - in : Wide{p} + q + in) >> (8 * sizeof(T)) & 1;
               };
               return b.compute_slowly(carry_of, x, y, carry, b.constant(subtracts ? 1 : 0));
             }));
  }
  const Value plain = step(b, type, x, y);
  if (!carries) return b.set(0, type, plain);
  b.set(0, type, step(b, type, plain, type.bytes() > 4 ? b.widen(carry, false) : carry));
}

template <bool kSubtracts, bool kCarries>
void lower_sum(Builder& b) {
  const Type type = take_integer_type(b);
  if (type.count > 1 && !kCarries) return binary(b, type, kSubtracts ? difference : sum);
  finish_sum(b, type, b.in(1, type), b.in(2, type), kSubtracts, kCarries);
}

Value low_product(Builder& b, Type type, Value x, Value y) {
  return with_unsigned(type,
                       [&]<class T>(T) { return b.compute([](T p, T q) { return p * q; }, x, y); });
}

Value wide_product(Builder& b, Type type, Value x, Value y) {
  if (type.bits < 32) return low_product(b, type, b.extend(x, type), b.extend(y, type));
  return type.is_signed() ? b.compute([](int32_t p, int32_t q) { return int64_t{p} * q; }, x, y)
                          : b.compute([](uint32_t p, uint32_t q) { return uint64_t{p} * q; }, x, y);
}

Value high_product(Builder& b, Type type, Value x, Value y) {
  if (type.bits < 64) return extract(b, wide_product(b, type, x, y), type.bits, 1);
  const auto of_signed = [](int64_t p, int64_t q) {
    return static_cast<int64_t>(__int128{p} * q >> 64);
  };
  const auto of_unsigned = [](uint64_t p, uint64_t q) {
    return static_cast<uint64_t>(static_cast<unsigned __int128>(p) * q >> 64);
  };
  return type.is_signed() ? b.compute_slowly(of_signed, x, y) : b.compute_slowly(of_unsigned, x, y);
}

// It changes `type` to the product's.
Value take_product(Builder& b, Type& type) {
  constexpr std::array kParts{low_product, high_product, wide_product};
  const int part = b.choose({"lo", "hi", "wide"});
  const Value product = kParts[part](b, type, b.in(1, type), b.in(2, type));
  if (part != 2) return product;
  if (type.bits == 32 && b.operand(2).kind == Operand::kLiteral) {
    b.last().flags = Instruction::kScales | (type.is_signed() ? Instruction::kSignedIndex : 0);
    b.last().immediate = static_cast<int64_t>(b.operand(2).literal.bits_for(type));
  }
  type.bits *= 2;
  return product;
}

Value take_product24(Builder& b, Type type) {
  const auto multiply = [](uint32_t p, uint32_t q, uint32_t is_signed, uint32_t shift) {
    const auto value = [&](uint32_t v) -> int64_t {
      return is_signed != 0 ? static_cast<int32_t>(v << 8) >> 8
                            : static_cast<int32_t>(v & 0xFFFFFF);
    };
    return static_cast<uint32_t>(value(p) * value(q) >> shift);
  };
  return b.compute_slowly(multiply, b.in(1, type), b.in(2, type),
                          b.constant(type.is_signed() ? 1 : 0),
                          b.constant(b.choose({"lo", "hi"}) == 0 ? 0 : 16));
}

void lower_mul(Builder& b) {
  Type type = take_scalar_type(b);
  const Value product = take_product(b, type);
  b.set(0, type, product);
}

template <bool kCarries>
void lower_mad(Builder& b) {
  Type type = take_scalar_type(b);
  if (!kCarries && type.bits == 32 && b.has_only("lo")) {
    b.take("lo");
    const Value result = b.compute([](uint32_t x, uint32_t y, uint32_t z) { return x * y + z; },
                                   b.in(1, type), b.in(2, type), b.in(3, type));
    return b.set(0, type, result);
  }
  const Value product = take_product(b, type);
  finish_sum(b, type, product, b.in(3, type), false, kCarries);
}

// Dividing by zero gives all ones, and so does not trap.
template <class T>
T quotient(T x, T y) {
  if (y == 0) return ~T{0};
  if (std::is_signed_v<T> && y == ~T{0}) return -static_cast<std::make_unsigned_t<T>>(x);
  // Doubles are exact for 32 bits, and unlike integers can be divided in vectors.
  if constexpr (sizeof(T) == 4) return static_cast<T>(static_cast<double>(x) / y);
  return x / y;
}

template <bool kRemainder>
void lower_division(Builder& b) {
  const Type type = take_scalar_type(b);
  const Value x = b.in_extended(1, type);
  const Value y = b.in_extended(2, type);
  const Value whole = with_integer(
      type, [&]<class T>(T) { return b.compute([](T p, T q) { return quotient(p, q); }, x, y); });
  b.set(0, type, kRemainder ? difference(b, type, x, low_product(b, type, whole, y)) : whole);
}

template <bool kLargest>
Value extreme(Builder& b, Type type, Value x, Value y) {
  return with_integer(type, [&]<class T>(T) {
    return b.compute([](T p, T q) { return (p < q) == kLargest ? q : p; }, b.extend(x, type),
                     b.extend(y, type));
  });
}

template <bool kLargest>
void lower_extreme(Builder& b) {
  const auto clamped = [](Builder& builder, Type type, Value x, Value y) {
    const Value result = extreme<kLargest>(builder, type, x, y);
    return extreme<true>(builder, type, result, builder.constant(0, result.width));
  };
  binary(b, take_integer_type(b), b.take("relu") ? +clamped : extreme<kLargest>);
}

void lower_neg(Builder& b) {
  const Type type = take_scalar_type(b);
  b.set(0, type, difference(b, type, b.constant(0, width_of(type)), b.in(1, type)));
}

void lower_abs(Builder& b) {
  const Type type = take_scalar_type(b);
  const Value x = b.in(1, type);
  b.set(0, type, extreme<true>(b, type, x, difference(b, type, b.constant(0, x.width), x)));
}

void lower_sad(Builder& b) {
  const Type type = take_scalar_type(b);
  const Value x = b.in(1, type);
  const Value y = b.in(2, type);
  const Value distance =
      difference(b, type, extreme<true>(b, type, x, y), extreme<false>(b, type, x, y));
  b.set(0, type, sum(b, type, distance, b.in(3, type)));
}

// dp4a and dp2a.
template <unsigned kTerms>
void lower_dot_product(Builder& b) {
  const Type left{take_scalar_type(b).kind, 32 / kTerms};
  const Type right{take_scalar_type(b).kind, 8};
  const unsigned first = kTerms == 2 ? 2 * b.choose({"lo", "hi"}) : 0;
  Value total = b.in(3, kB32);
  for (unsigned term = 0; term < kTerms; ++term) {
    const Value x = b.extend(extract(b, b.in(1, kB32), left.bits, term), left);
    const Value y = b.extend(extract(b, b.in(2, kB32), right.bits, first + term), right);
    total = sum(b, kB32, total, low_product(b, kB32, x, y));
  }
  b.set(0, kB32, total);
}

}  // namespace

Opcodes integer_opcodes() {
  return {{"add", lower_sum<false, false>},
          {"addc", lower_sum<false, true>},
          {"sub", lower_sum<true, false>},
          {"subc", lower_sum<true, true>},
          {"mul", lower_mul},
          {"mad", lower_mad<false>},
          {"madc", lower_mad<true>},
          {"mul24", [](Builder& b) { b.set(0, kB32, take_product24(b, take_scalar_type(b))); }},
          {"mad24",
           [](Builder& b) {
             const Value product = take_product24(b, take_scalar_type(b));
             finish_sum(b, kB32, product, b.in(3, kB32), false, false);
           }},
          {"div", lower_division<false>},
          {"rem", lower_division<true>},
          {"min", lower_extreme<false>},
          {"max", lower_extreme<true>},
          {"neg", lower_neg},
          {"abs", lower_abs},
          {"sad", lower_sad},
          {"dp4a", lower_dot_product<4>},
          {"dp2a", lower_dot_product<2>}};
}

}  // namespace uma::ptx
