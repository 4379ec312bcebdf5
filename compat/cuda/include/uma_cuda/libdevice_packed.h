// Functions on two or four small integers in a word, which Clang's __vadd2 and the like call.
#pragma once

namespace __uma {

enum class Packed {
  add,
  sub,
  addsat,
  subsat,
  avg,
  hadd,
  absdiff,
  abssat,
  min,
  max,
  eq,
  ne,
  ge,
  gt,
  le,
  lt
};

// Every call has constants for `operation`, `bits` and `is_signed`, so little of this remains.
UMA_CUDA_DEVICE int packed_lane(Packed operation, int bits, bool is_signed, int a, int b) {
  const int most = (1 << (bits - is_signed)) - 1;
  const int least = is_signed ? ~most : 0;
  switch (operation) {
    case Packed::add:
      return a + b;
    case Packed::sub:
      return a - b;
    case Packed::addsat:
      return __nv_max(least, __nv_min(a + b, most));
    case Packed::subsat:
      return __nv_max(least, __nv_min(a - b, most));
    case Packed::avg:
      return (a + b + (a + b >= 0)) >> 1;
    case Packed::hadd:
      return (a + b) >> 1;
    case Packed::absdiff:
      return __nv_abs(a - b);
    case Packed::abssat:
      return __nv_min(__nv_abs(a - b), most);
    case Packed::min:
      return __nv_min(a, b);
    case Packed::max:
      return __nv_max(a, b);
    case Packed::eq:
      return a == b;
    case Packed::ne:
      return a != b;
    case Packed::ge:
      return a >= b;
    case Packed::gt:
      return a > b;
    case Packed::le:
      return a <= b;
    case Packed::lt:
      return a < b;
  }
}

UMA_CUDA_DEVICE int lane_of(int word, int shift, int bits, bool is_signed) {
  const unsigned top = unsigned(word) << (32 - bits - shift);
  return is_signed ? int(top) >> (32 - bits) : int(top >> (32 - bits));
}

UMA_CUDA_DEVICE unsigned packed(Packed operation, int bits, bool is_signed, int a, int b,
                                bool sums = false) {
  unsigned result = 0;
#pragma unroll
  for (int shift = 0; shift < 32; shift += bits) {
    const int lane = packed_lane(operation, bits, is_signed, lane_of(a, shift, bits, is_signed),
                                 lane_of(b, shift, bits, is_signed));
    result += (lane & ((1U << bits) - 1)) << (sums ? 0 : shift);
  }
  return result;
}

}  // namespace __uma

#define UMA_CUDA_PACKED(name, parameters, operation, ...)               \
  UMA_CUDA_IS(int __nv_v##name##2 parameters,                           \
              __uma::packed(__uma::Packed::operation, 16, __VA_ARGS__)) \
  UMA_CUDA_IS(int __nv_v##name##4 parameters,                           \
              __uma::packed(__uma::Packed::operation, 8, __VA_ARGS__))
#define UMA_CUDA_PAIR(name, operation, is_signed) \
  UMA_CUDA_PACKED(name, (int a, int b), operation, is_signed, a, b)
#define UMA_CUDA_BOTH_SIGNS(name) \
  UMA_CUDA_PAIR(name##s, name, true) UMA_CUDA_PAIR(name##u, name, false)
#define UMA_CUDA_COMPARISON(name, operation, is_signed)                                 \
  UMA_CUDA_PAIR(set##name, operation, is_signed)                                        \
  UMA_CUDA_IS(int __nv_vcmp##name##2(int a, int b), 0xFFFFU * __nv_vset##name##2(a, b)) \
  UMA_CUDA_IS(int __nv_vcmp##name##4(int a, int b), 0xFFU * __nv_vset##name##4(a, b))
#define UMA_CUDA_ORDERING(name) \
  UMA_CUDA_COMPARISON(name##s, name, true) UMA_CUDA_COMPARISON(name##u, name, false)

UMA_CUDA_PAIR(add, add, false)
UMA_CUDA_PAIR(sub, sub, false)
UMA_CUDA_PAIR(addss, addsat, true)
UMA_CUDA_PAIR(addus, addsat, false)
UMA_CUDA_PAIR(subss, subsat, true)
UMA_CUDA_PAIR(subus, subsat, false)
UMA_CUDA_PAIR(haddu, hadd, false)
UMA_CUDA_BOTH_SIGNS(avg)
UMA_CUDA_BOTH_SIGNS(absdiff)
UMA_CUDA_BOTH_SIGNS(min)
UMA_CUDA_BOTH_SIGNS(max)
UMA_CUDA_COMPARISON(eq, eq, false)
UMA_CUDA_COMPARISON(ne, ne, false)
UMA_CUDA_ORDERING(ge)
UMA_CUDA_ORDERING(gt)
UMA_CUDA_ORDERING(le)
UMA_CUDA_ORDERING(lt)
UMA_CUDA_PACKED(abs, (int a), absdiff, true, a, 0)
UMA_CUDA_PACKED(absss, (int a), abssat, true, a, 0)
UMA_CUDA_PACKED(neg, (int a), sub, true, 0, a)
UMA_CUDA_PACKED(negss, (int a), subsat, true, 0, a)
UMA_CUDA_PACKED(sads, (int a, int b), absdiff, true, a, b, true)
UMA_CUDA_PACKED(sadu, (int a, int b), absdiff, false, a, b, true)
#undef UMA_CUDA_ORDERING
#undef UMA_CUDA_COMPARISON
#undef UMA_CUDA_BOTH_SIGNS
#undef UMA_CUDA_PAIR
#undef UMA_CUDA_PACKED
