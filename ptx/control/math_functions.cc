// The `__nv_` functions that are more than a few instructions. The f32 forms round those of f64.
#include <cmath>
#include <numbers>

#include "base/bytes.h"
#include "ptx/control/control.h"
#include "ptx/warp/core.h"

namespace uma::ptx {
namespace {

using std::numbers::pi;
using std::numbers::sqrt2;

// The arguments in order. A function stores what goes through a pointer at that pointer's place.
using Numbers = std::array<double, Routine::kMaxBuiltinArguments>;

struct MathFunction {
  std::string_view name;
  // The result, and then the arguments: f is the function's own type, i an int and l a long. A
  // capital is a pointer to one.
  std::string_view shape;
  double (*evaluate)(Numbers&);
};

template <double (*kFunction)(double)>
double of_one(Numbers& x) {
  return kFunction(x[0]);
}
template <double (*kFunction)(double, double)>
double of_two(Numbers& x) {
  return kFunction(x[0], x[1]);
}

// Exact at every multiple of one half.
double sine_of_pi_times(double x) {
  const double turn = std::remainder(x, 2);
  const double near = std::fabs(turn) > 0.5 ? std::copysign(1, turn) - turn : turn;
  return near == 0 ? std::copysign(0, x) : std::sin(pi * near);
}
double cosine_of_pi_times(double x) {
  return std::sin(pi * (0.5 - std::fabs(std::remainder(x, 2))));
}

// Newton's method on log(erfc), which is concave, so it falls to the root from above.
double inverse_erfc(double y) {
  if (y > 1) return -inverse_erfc(2 - y);
  if (!(y > 0)) return y == 0 ? INFINITY : NAN;
  long double x = std::sqrt(-std::log(static_cast<long double>(y)));
  for (int step = 0; step < 12 && x != 0; ++step) {
    const long double value = std::erfc(x);
    x += std::log(value / y) * value * std::exp(x * x) * std::sqrt(pi) / 2;
  }
  return static_cast<double>(x);
}

double inverse_erf(double y) {
  if (!(std::fabs(y) < 0.5)) return std::copysign(inverse_erfc(1 - std::fabs(y)), y);
  double x = y;
  for (int step = 0; step < 8 && x != 0; ++step)
    x -= (std::erf(x) - y) * std::exp(x * x) * std::sqrt(pi) / 2;
  return x;
}

double scaled_erfc(double x) {
  const long double wide = x;
  if (!(x > 100)) return static_cast<double>(std::exp(wide * wide) * std::erfc(wide));
  const double q = 1 / (2 * x * x);
  return (1 - q * (1 - 3 * q * (1 - 5 * q))) / (x * std::sqrt(pi));
}

// The modified Bessel function of the first kind, by its series.
template <int kOrder>
double bessel_i(double x) {
  const long double half = x / 2.0L;
  long double term = kOrder == 0 ? 1 : half;
  long double total = term;
  for (int k = 1; std::fabs(term) > std::fabs(total) * 1e-19L; ++k) {
    term *= half * half / k / (k + kOrder);
    total += term;
  }
  return std::isnan(x) || (std::isinf(x) && kOrder == 0) ? std::fabs(x)
                                                         : static_cast<double>(total);
}

double length_of(Numbers& x) { return std::hypot(std::hypot(x[0], x[1]), std::hypot(x[2], x[3])); }
double inverse_length_of(Numbers& x) { return 1 / length_of(x); }
double scaled_by_two(Numbers& x) { return std::ldexp(x[0], static_cast<int>(x[1])); }

// Calls a function that has a second, whole result.
template <class Call>
double with_whole(double& second, Call call) {
  int whole = 0;
  const double first = call(&whole);
  second = whole;
  return first;
}

using N = Numbers&;
constexpr MathFunction kMathFunctions[] = {
    {"acos", "ff", of_one<acos>},
    {"acosh", "ff", of_one<acosh>},
    {"asin", "ff", of_one<asin>},
    {"asinh", "ff", of_one<asinh>},
    {"atan", "ff", of_one<atan>},
    {"atan2", "fff", of_two<atan2>},
    {"atanh", "ff", of_one<atanh>},
    {"cbrt", "ff", of_one<cbrt>},
    {"cos", "ff", of_one<cos>},
    {"cosh", "ff", of_one<cosh>},
    {"cospi", "ff", of_one<cosine_of_pi_times>},
    {"cyl_bessel_i0", "ff", of_one<bessel_i<0>>},
    {"cyl_bessel_i1", "ff", of_one<bessel_i<1>>},
    {"erf", "ff", of_one<erf>},
    {"erfc", "ff", of_one<erfc>},
    {"erfcinv", "ff", of_one<inverse_erfc>},
    {"erfcx", "ff", of_one<scaled_erfc>},
    {"erfinv", "ff", of_one<inverse_erf>},
    {"exp", "ff", of_one<exp>},
    {"exp10", "ff", of_one<exp10>},
    {"exp2", "ff", of_one<exp2>},
    {"expm1", "ff", of_one<expm1>},
    {"fdim", "fff", of_two<fdim>},
    {"fmod", "fff", of_two<fmod>},
    {"frexp", "ffI", [](N x) { return with_whole(x[1], [&](int* n) { return frexp(x[0], n); }); }},
    {"hypot", "fff", of_two<hypot>},
    {"ilogb", "if", [](N x) -> double { return ilogb(x[0]); }},
    {"j0", "ff", of_one<j0>},
    {"j1", "ff", of_one<j1>},
    {"jn", "fif", [](N x) { return x[0] < 0 ? NAN : jn(static_cast<int>(x[0]), x[1]); }},
    {"ldexp", "ffi", scaled_by_two},
    {"lgamma", "ff",
     [](N x) { return with_whole(x[1], [&](int* sign) { return lgamma_r(x[0], sign); }); }},
    {"llrint", "lf", of_one<rint>},
    {"llround", "lf", of_one<round>},
    {"log", "ff", of_one<log>},
    {"log10", "ff", of_one<log10>},
    {"log1p", "ff", of_one<log1p>},
    {"log2", "ff", of_one<log2>},
    {"logb", "ff", of_one<logb>},
    {"modf", "ffF", [](N x) { return modf(x[0], &x[1]); }},
    {"nextafter", "fff", of_two<nextafter>},
    {"nextafterf", "fff",
     [](N x) -> double { return nextafterf(static_cast<float>(x[0]), static_cast<float>(x[1])); }},
    {"norm3d", "ffff", length_of},
    {"norm4d", "fffff", length_of},
    {"normcdf", "ff",
     [](N x) {
       return static_cast<double>(erfcl(-x[0] / std::numbers::sqrt2_v<long double>) / 2);
     }},
    {"normcdfinv", "ff", [](N x) { return -sqrt2 * inverse_erfc(2 * x[0]); }},
    {"pow", "fff", of_two<pow>},
    {"powi", "ffi", of_two<pow>},
    {"rcbrt", "ff", [](N x) { return 1 / cbrt(x[0]); }},
    {"remainder", "fff", of_two<remainder>},
    {"remquo", "fffI",
     [](N x) { return with_whole(x[2], [&](int* n) { return remquo(x[0], x[1], n); }); }},
    {"rhypot", "fff", inverse_length_of},
    {"rnorm3d", "ffff", inverse_length_of},
    {"rnorm4d", "fffff", inverse_length_of},
    {"round", "ff", of_one<round>},
    {"scalbn", "ffi", scaled_by_two},
    {"sin", "ff", of_one<sin>},
    {"sincos", "ffFF",
     [](N x) {
       sincos(x[0], &x[1], &x[2]);
       return 0.0;
     }},
    {"sincospi", "ffFF",
     [](N x) {
       x = {0, sine_of_pi_times(x[0]), cosine_of_pi_times(x[0])};
       return 0.0;
     }},
    {"sinh", "ff", of_one<sinh>},
    {"sinpi", "ff", of_one<sine_of_pi_times>},
    {"tan", "ff", of_one<tan>},
    {"tanh", "ff", of_one<tanh>},
    {"tgamma", "ff", of_one<tgamma>},
    {"y0", "ff", of_one<y0>},
    {"y1", "ff", of_one<y1>},
    {"yn", "fif", [](N x) { return x[0] < 0 ? NAN : yn(static_cast<int>(x[0]), x[1]); }}};

uint64_t bits_of(double value, char shape, bool is_single) {
  if (shape == 'f')
    return is_single ? std::bit_cast<uint32_t>(static_cast<float>(value))
                     : std::bit_cast<uint64_t>(value);
  return value >= 0x1p63 ? INT64_MAX : value > -0x1p63 ? static_cast<int64_t>(value) : INT64_MIN;
}

uint64_t evaluate(const MathFunction& function, bool is_single, Warp& warp, unsigned lane,
                  const Routine::Arguments& arguments) {
  const std::string_view shapes = function.shape.substr(1);
  Numbers numbers{};
  for (size_t index = 0; index < shapes.size(); ++index) {
    const auto low = static_cast<uint32_t>(arguments[index]);
    if (shapes[index] == 'i') numbers[index] = static_cast<int32_t>(low);
    if (shapes[index] == 'f')
      numbers[index] =
          is_single ? std::bit_cast<float>(low) : std::bit_cast<double>(arguments[index]);
  }
  const double result = function.evaluate(numbers);
  for (size_t index = 0; index < shapes.size(); ++index) {
    if (shapes[index] != 'F' && shapes[index] != 'I') continue;
    const uint64_t bits = bits_of(numbers[index], shapes[index] == 'F' ? 'f' : 'i', is_single);
    warp.core->write(warp, lane, arguments[index],
                     bytes_of(bits).first(shapes[index] == 'F' && !is_single ? 8 : 4));
  }
  return bits_of(result, function.shape[0], is_single);
}

}  // namespace

Routine::Builtin find_math_function(std::string_view name) {
  constexpr std::string_view kPrefix = "__nv_";
  if (!name.starts_with(kPrefix)) return {};
  name.remove_prefix(kPrefix.size());
  const auto find = [](std::string_view wanted) {
    const auto* found = std::ranges::find(kMathFunctions, wanted, &MathFunction::name);
    return found != std::end(kMathFunctions) ? found : nullptr;
  };
  const MathFunction* of_double =
      name.ends_with('f') ? find(name.substr(0, name.size() - 1)) : nullptr;
  const MathFunction* function = find(name) != nullptr ? find(name) : of_double;
  if (function == nullptr) return {};
  return std::bind_front(evaluate, std::cref(*function), of_double != nullptr);
}

}  // namespace uma::ptx
