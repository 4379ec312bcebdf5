// Floating-point arithmetic. What PTX lets be approximate is as exact as the host can make it.
#include <functional>

#include "ptx/alu/float_steps.h"

namespace uma::ptx {
namespace {

// Emits an operation on f32 or f64 values, whose result will be rounded to the element type.
using FloatOperation = Value (*)(Builder&, Type, const Values&);

// f32 has more than twice the bits of a half, so rounding to it first changes no sum or product.
void lower_float(Builder& b, FloatOperation operation, size_t arity) {
  const Type type = b.take_type();
  if (type.bits < 16 || type.kind == Type::kTf32) b.fail_unimplemented();
  const Rounding rounding = take_rounding(b);
  if (type.is_half() && rounding != Rounding::kNearest) b.fail_unimplemented();
  const bool flushes = b.take("ftz");
  const bool saturates = b.take("sat");
  const bool rectifies = b.take("relu");
  b.take_one_of({"approx", "full"});
  Values results;
  for (unsigned part = 0; part < type.count; ++part) {
    Values inputs;
    for (size_t index = 1; index <= arity; ++index)
      inputs.push_back(unpack_float(b, b.in(index, type), type, part, flushes));
    Value result = operation(b, type.element(), inputs);
    round_last(b, rounding);
    result = clamp_float(b, result, saturates, rectifies);
    if (type.is_half()) result = narrow_float(b, result, type.element(), Rounding::kNearest);
    results.push_back(flushes ? flush_subnormal(b, result, type) : result);
  }
  b.set(0, type, pack(b, results, type.bits));
}

template <FloatOperation kOperation, size_t kArity>
void lower_with(Builder& b) {
  lower_float(b, kOperation, kArity);
}

template <class Operator>
Value arithmetic(Builder& b, Type /*type*/, const Values& in) {
  return with_float(in[0], [&]<class T>(T) {
    return b.compute([](T x, T y) { return canonical(Operator{}(x, y)); }, in[0], in[1]);
  });
}

// If the result is inexact, its last bit is set. Rounding it again is then like rounding once.
float fused_to_odd(float x, float y, float z) {
  const double product = double{x} * y;
  const double total = product + z;
  const double part = total - product;
  const auto rounded = static_cast<float>(total);
  const double error = (total - rounded) + ((product - (total - part)) + (z - part));
  const auto bits = std::bit_cast<uint32_t>(rounded);
  const bool moves =
      (error < 0 || error > 0) && bits % 2 == 0 && (bits & 0x7FFF'FFFF) < 0x7F80'0000;
  const uint32_t step = (error < 0) == (bits >> 31 != 0) ? 1 : ~0U;
  return std::bit_cast<float>(moves ? bits + step : bits);
}

Value fused(Builder& b, Type type, const Values& in) {
  if (type.is_half())
    return b.compute([](float x, float y, float z) { return fused_to_odd(x, y, z); }, in[0], in[1],
                     in[2]);
  return with_float(in[0], [&]<class T>(T) {
    return b.compute([](T x, T y, T z) { return canonical(std::fma(x, y, z)); }, in[0], in[1],
                     in[2]);
  });
}

Value square_root(Builder& b, Type /*type*/, const Values& in) {
  return with_float(in[0], [&]<class T>(T) {
    return b.compute([](T x) { return canonical(std::sqrt(x)); }, in[0]);
  });
}

Value reciprocal(Builder& b, Type type, const Values& in) {
  const Value one = in[0].width == Width::k64 ? b.constant(std::bit_cast<uint64_t>(1.0), Width::k64)
                                              : b.constant(std::bit_cast<uint32_t>(1.0F));
  return arithmetic<std::divides<>>(b, type, {one, in[0]});
}

Value reciprocal_root(Builder& b, Type /*type*/, const Values& in) {
  return with_float(in[0], [&]<class T>(T) {
    return b.compute([](T x) { return canonical(static_cast<T>(1 / std::sqrt(double{x}))); },
                     in[0]);
  });
}

template <float (*kFunction)(float)>
Value function_of(Builder& b, Type /*type*/, const Values& in) {
  return b.compute_slowly([](float x) { return canonical(kFunction(x)); }, in[0]);
}

// -0 is below +0. A NaN gives way to a number, unless it `spreads`.
template <bool kLargest, bool kSpreads>
Value float_extreme(Builder& b, Type /*type*/, const Values& in) {
  Value result = in[0];
  for (const Value other : std::span(in).subspan(1)) {
    result = with_float(result, [&]<class T>(T) {
      const auto choose = [](T x, T y) {
        const bool is_below = x < y || (x == y && std::copysign(T{1}, x) < 0);
        const T chosen = is_below == kLargest ? y : x;
        return canonical(std::isnan(x)   ? (kSpreads ? x : y)
                         : std::isnan(y) ? (kSpreads ? y : x)
                                         : chosen);
      };
      return b.compute(choose, result, other);
    });
  }
  return result;
}

template <bool kLargest>
void lower_float_extreme(Builder& b) {
  lower_float(b, b.take("NaN") ? float_extreme<kLargest, true> : float_extreme<kLargest, false>,
              b.operand_count() > 3 ? 3 : 2);
}

Value negative(Builder& b, Type /*type*/, const Values& in) {
  return with_float(in[0], [&]<class T>(T) { return b.compute([](T x) { return -x; }, in[0]); });
}

Value magnitude(Builder& b, Type /*type*/, const Values& in) {
  return with_float(in[0],
                    [&]<class T>(T) { return b.compute([](T x) { return std::fabs(x); }, in[0]); });
}

Value with_sign_of_first(Builder& b, Type /*type*/, const Values& in) {
  return with_float(in[0], [&]<class T>(T) {
    return b.compute([](T x, T y) { return std::copysign(y, x); }, in[0], in[1]);
  });
}

}  // namespace

Opcodes float_opcodes() {
  return {{"add", lower_with<arithmetic<std::plus<>>, 2>},
          {"sub", lower_with<arithmetic<std::minus<>>, 2>},
          {"mul", lower_with<arithmetic<std::multiplies<>>, 2>},
          {"div", lower_with<arithmetic<std::divides<>>, 2>},
          {"fma", lower_with<fused, 3>},
          {"mad", lower_with<fused, 3>},
          {"sqrt", lower_with<square_root, 1>},
          {"rcp", lower_with<reciprocal, 1>},
          {"rsqrt", lower_with<reciprocal_root, 1>},
          {"sin", lower_with<function_of<sinf>, 1>},
          {"cos", lower_with<function_of<cosf>, 1>},
          {"ex2", lower_with<function_of<exp2f>, 1>},
          {"lg2", lower_with<function_of<log2f>, 1>},
          {"tanh", lower_with<function_of<tanhf>, 1>},
          {"min", lower_float_extreme<false>},
          {"max", lower_float_extreme<true>},
          {"neg", lower_with<negative, 1>},
          {"abs", lower_with<magnitude, 1>},
          {"copysign", lower_with<with_sign_of_first, 2>}};
}

}  // namespace uma::ptx
