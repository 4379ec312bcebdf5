// Logic, shifts and the instructions that count, find and move bits.
#include <functional>

#include "ptx/alu/alu.h"

namespace uma::ptx {
namespace {

template <class T>
inline constexpr uint32_t kBitsIn = 8 * sizeof(T);

template <class T>
constexpr T low_bits(uint32_t count) {
  return count >= kBitsIn<T> ? ~T{0} : (T{1} << count) - 1;
}

template <class Operator>
Value logic(Builder& b, Type type, Value x, Value y) {
  if (type == kPredicate)
    return b.compute_slowly([](Mask p, Mask q) { return Mask{Operator{}(p.bits, q.bits)}; }, x, y);
  return with_unsigned(
      type, [&]<class T>(T) { return b.compute([](T p, T q) { return Operator{}(p, q); }, x, y); });
}

template <class Operator>
void lower_logic(Builder& b) {
  const Type type = b.take_type();
  b.set(0, type, logic<Operator>(b, type, b.in(1, type), b.in(2, type)));
}

void lower_not(Builder& b) {
  const Type type = b.take_type();
  b.set(0, type, logic<std::bit_xor<>>(b, type, b.in(1, type), b.constant(-1, width_of(type))));
}

void lower_cnot(Builder& b) {
  const Type type = b.take_type();
  b.set(0, type, with_unsigned(type, [&]<class T>(T) {
          return b.compute_slowly([](T x) -> T { return x == 0 ? 1 : 0; }, b.in_extended(1, type));
        }));
}

void lower_lop3(Builder& b) {
  const auto look_up = [](uint32_t x, uint32_t y, uint32_t z, uint32_t table) {
    const auto by_z = [&](unsigned row) {
      return (z & -(table >> (row + 1) & 1)) | (~z & -(table >> row & 1));
    };
    return (x & ((y & by_z(6)) | (~y & by_z(4)))) | (~x & ((y & by_z(2)) | (~y & by_z(0))));
  };
  const Type type = b.take_type();
  b.set(0, type, b.compute(look_up, b.in(1, type), b.in(2, type), b.in(3, type), b.in(4, type)));
}

// A count beyond the width is the width.
void lower_shl(Builder& b) {
  const Type type = b.take_type();
  b.set(0, type, with_unsigned(type, [&]<class T>(T) {
          return b.compute([](T x, uint32_t n) { return n < kBitsIn<T> ? x << n : 0; },
                           b.in(1, type), b.in(2, kB32));
        }));
}

void lower_shr(Builder& b) {
  const Type type = b.take_type();
  b.set(0, type, with_integer(type, [&]<class T>(T) {
          const auto shift = [](T x, uint32_t n) -> T {
            if constexpr (std::is_signed_v<T>) return x >> std::min(n, kBitsIn<T> - 1);
            return n < kBitsIn<T> ? x >> n : 0;
          };
          return b.compute(shift, b.in_extended(1, type), b.in(2, kB32));
        }));
}

// For the instructions that say .clamp or .wrap of an operand.
Value bit_count_in(Builder& b, size_t index, bool clamps) {
  return b.compute([](uint32_t n, uint32_t mask) { return std::min(n & mask, 32U); },
                   b.in(index, kB32), b.constant(clamps ? -1 : 31));
}

void lower_shf(Builder& b) {
  const Type type = b.take_type();
  const bool is_left = b.choose({"r", "l"}) == 1;
  const Value count = bit_count_in(b, 3, b.choose({"wrap", "clamp"}) == 1);
  const auto funnel = [](uint32_t low, uint32_t high, uint32_t n, uint32_t left) {
    const uint32_t down = left != 0 ? 32 - n : n;
    return (down < 32 ? low >> down : 0) | (down > 0 ? high << (32 - down) : 0);
  };
  b.set(0, type,
        b.compute(funnel, b.in(1, type), b.in(2, type), count, b.constant(is_left ? 1 : 0)));
}

void lower_bfe(Builder& b) {
  const Type type = b.take_type();
  b.set(0, type, with_integer(type, [&]<class T>(T) {
          const auto field = [](T x, uint32_t start, uint32_t length) -> T {
            using U = std::make_unsigned_t<T>;
            start &= 0xFF;
            length = std::min(length & 0xFF, kBitsIn<T>);
            const T moved = std::is_signed_v<T> || start < kBitsIn<T>
                                ? x >> std::min(start, kBitsIn<T> - 1)
                                : 0;
            const uint32_t unused = (kBitsIn<T> - length) % kBitsIn<T>;
            return length == 0 ? 0 : static_cast<T>(static_cast<U>(moved) << unused) >> unused;
          };
          return b.compute(field, b.in(1, type), b.in(2, kB32), b.in(3, kB32));
        }));
}

void lower_bfi(Builder& b) {
  const Type type = b.take_type();
  b.set(0, type, with_unsigned(type, [&]<class T>(T) {
          const auto insert = [](T field, T base, uint32_t start, uint32_t length) {
            start &= 0xFF;
            if (start >= kBitsIn<T>) return base;
            const T mask = low_bits<T>(length & 0xFF) << start;
            return (base & ~mask) | (field << start & mask);
          };
          return b.compute_slowly(insert, b.in(1, type), b.in(2, type), b.in(3, kB32),
                                  b.in(4, kB32));
        }));
}

void lower_popc(Builder& b) {
  const Type type = b.take_type();
  b.set(0, kB32,
        b.compute([](uint64_t x) { return std::popcount(x); }, b.widen(b.in(1, type), false)));
}

void lower_clz(Builder& b) {
  const Type type = b.take_type();
  const auto zeros = [](uint64_t x, uint32_t bits) -> uint32_t { return bits - std::bit_width(x); };
  b.set(0, kB32, b.compute_slowly(zeros, b.widen(b.in(1, type), false), b.constant(type.bits)));
}

void lower_bfind(Builder& b) {
  const Type type = b.take_type();
  const auto find = [](uint64_t x, uint32_t is_signed, uint32_t top) -> uint32_t {
    const uint32_t width = std::bit_width(is_signed != 0 && x >> 63 != 0 ? ~x : x);
    return top != 0 && width != 0 ? top - width : width - 1;
  };
  b.set(0, kB32,
        b.compute_slowly(find, b.widen(b.in(1, type), type.is_signed()),
                         b.constant(type.is_signed() ? 1 : 0),
                         b.constant(b.take("shiftamt") ? type.bits : 0)));
}

void lower_brev(Builder& b) {
  const Type type = b.take_type();
  const auto reverse = [](uint64_t x) -> uint64_t {
    x = (x >> 1 & 0x5555'5555'5555'5555) | (x & 0x5555'5555'5555'5555) << 1;
    x = (x >> 2 & 0x3333'3333'3333'3333) | (x & 0x3333'3333'3333'3333) << 2;
    return __builtin_bswap64((x >> 4 & 0x0F0F'0F0F'0F0F'0F0F) | (x & 0x0F0F'0F0F'0F0F'0F0F) << 4);
  };
  const Value reversed = b.compute_slowly(reverse, b.widen(b.in(1, type), false));
  b.set(0, type, type.bits == 64 ? reversed : extract(b, reversed, 32, 1));
}

void lower_fns(Builder& b) {
  const auto find = [](uint32_t mask, uint32_t base, int32_t offset) -> uint32_t {
    if (offset == 0) return base < 32 && (mask >> base & 1) != 0 ? base : ~0U;
    const int step = offset > 0 ? 1 : -1;
    for (uint32_t bit = base; bit < 32; bit += step) {
      offset -= (mask >> bit & 1) != 0 ? step : 0;
      if (offset == 0) return bit;
    }
    return ~0U;
  };
  const Type type = b.take_type();
  b.set(0, type, b.compute_slowly(find, b.in(1, type), b.in(2, type), b.in(3, type)));
}

void lower_szext(Builder& b) {
  const Type type = b.take_type();
  const Value count = bit_count_in(b, 2, b.choose({"wrap", "clamp"}) == 1);
  const auto extend = [](uint32_t x, uint32_t n, uint32_t is_signed) {
    const bool is_negative = is_signed != 0 && n != 0 && (x >> (n - 1) & 1) != 0;
    return is_negative ? x | ~low_bits<uint32_t>(n) : x & low_bits<uint32_t>(n);
  };
  b.set(0, type,
        b.compute_slowly(extend, b.in(1, type), count, b.constant(type.is_signed() ? 1 : 0)));
}

void lower_bmsk(Builder& b) {
  const Type type = b.take_type();
  const bool clamps = b.choose({"wrap", "clamp"}) == 1;
  const auto mask = [](uint32_t start, uint32_t length) {
    return low_bits<uint32_t>(start + length) & ~low_bits<uint32_t>(start);
  };
  b.set(0, type, b.compute_slowly(mask, bit_count_in(b, 1, clamps), bit_count_in(b, 2, clamps)));
}

void lower_prmt(Builder& b) {
  // What the low two bits of the selector stand for in each mode, from 3 down to 0.
  constexpr std::array<uint64_t, 6> kModes{0x6543'5432'4321'3210, 0x0123'7012'6701'5670,
                                           0x3333'2222'1111'0000, 0x3333'3222'3211'3210,
                                           0x3210'2210'1110'0000, 0x3232'1010'3232'1010};
  const Type type = b.take_type();
  Value selector = b.in(3, type);
  if (const int mode = b.take_one_of({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"}); mode >= 0) {
    selector = b.compute_slowly(
        [](uint32_t c, uint64_t table) { return static_cast<uint32_t>(table >> 16 * (c & 3)); },
        selector, b.constant(kModes[mode], Width::k64));
  }
  const auto permute = [](uint32_t low, uint32_t high, uint32_t c) {
    const auto byte = [&](unsigned index) {
      const uint32_t choice = c >> 4 * index;
      const uint32_t value = ((choice & 4) != 0 ? high : low) >> 8 * (choice & 3);
      return (((choice & 8) != 0 ? -(value >> 7 & 1) : value) & 0xFF) << 8 * index;
    };
    return byte(0) | byte(1) | byte(2) | byte(3);
  };
  b.set(0, type, b.compute(permute, b.in(1, type), b.in(2, type), selector));
}

}  // namespace

Opcodes bit_opcodes() {
  return {{"and", lower_logic<std::bit_and<>>},
          {"or", lower_logic<std::bit_or<>>},
          {"xor", lower_logic<std::bit_xor<>>},
          {"not", lower_not},
          {"cnot", lower_cnot},
          {"lop3", lower_lop3},
          {"shl", lower_shl},
          {"shr", lower_shr},
          {"shf", lower_shf},
          {"bfe", lower_bfe},
          {"bfi", lower_bfi},
          {"popc", lower_popc},
          {"clz", lower_clz},
          {"bfind", lower_bfind},
          {"brev", lower_brev},
          {"fns", lower_fns},
          {"szext", lower_szext},
          {"bmsk", lower_bmsk},
          {"prmt", lower_prmt}};
}

}  // namespace uma::ptx
