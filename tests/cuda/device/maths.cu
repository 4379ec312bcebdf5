// Calls each maths function, and checks those that only CUDA has by what defines them.
#include <math_constants.h>

#include "tests/cuda/device/kernel_test.h"
#include "tests/cuda/device/maths.h"

// clang-format off
#define EACH_FUNCTION(ONE, TWO) \
  ONE(acos) ONE(acosh) ONE(asin) ONE(asinh) ONE(atan) ONE(atanh) ONE(cbrt) ONE(ceil) ONE(cos) \
  ONE(cosh) ONE(erf) ONE(erfc) ONE(exp) ONE(exp10) ONE(exp2) ONE(expm1) ONE(fabs) ONE(floor) \
  ONE(ilogb) ONE(j0) ONE(j1) ONE(lgamma) ONE(log) ONE(log10) ONE(log1p) ONE(log2) ONE(logb) \
  ONE(nearbyint) ONE(rint) ONE(round) ONE(rsqrt) ONE(sin) ONE(sinh) ONE(sqrt) ONE(tan) ONE(tanh) \
  ONE(tgamma) ONE(trunc) ONE(y0) ONE(y1) TWO(atan2) TWO(copysign) TWO(fdim) TWO(fmax) TWO(fmin) \
  TWO(fmod) TWO(hypot) TWO(nextafter) TWO(pow) TWO(remainder)
// clang-format on

namespace uma::test {
namespace {

#define NAME(name) #name,
const char* const kNames[] = {EACH_FUNCTION(NAME, NAME)};
constexpr int kFunctions = sizeof kNames / sizeof *kNames;
constexpr int kInputs = 32;

struct Values {
  double wide[kFunctions];
  float narrow[kFunctions];
};

__host__ __device__ float input(int index) {
  const float special[] = {0.0F, -0.0F, 1, -1, CUDART_INF_F, -CUDART_INF_F, CUDART_NAN_F, 1e-40F};
  return index < 8 ? special[index]
                   : float(int(mixed(index) % 2001) - 1000) / float(50 * (index - 7));
}

__host__ __device__ void compute(int index, Values& values) {
  const float a = input(index), b = input(index + 9);
  int next = 0;
#define CALL_ONE(name) \
  values.wide[next] = name(double(a)), values.narrow[next++] = float(name##f(a));
#define CALL_TWO(name) \
  values.wide[next] = name(double(a), double(b)), values.narrow[next++] = name##f(a, b);
  EACH_FUNCTION(CALL_ONE, CALL_TWO)
}

__global__ void compute_all(Values* values) { compute(int(threadIdx.x), values[threadIdx.x]); }

__device__ bool is_near(double value, double expected, double error = 2e-15) {
  return fabs(value - expected) <= error * fabs(expected);
}

}  // namespace

std::vector<MathsResult> compute_maths() {
  std::vector<MathsResult> results;
  Values* on_device = nullptr;
  if (cudaMallocHost(&on_device, kInputs * sizeof(Values)) != cudaSuccess) return results;
  compute_all<<<1, kInputs>>>(on_device);
  if (cudaDeviceSynchronize() != cudaSuccess) return results;
  for (int index = 0; index < kInputs; ++index) {
    Values on_host{};
    compute(index, on_host);
    for (int i = 0; i < kFunctions; ++i) {
      results.push_back({kNames[i], input(index), input(index + 9), on_device[index].wide[i],
                         on_host.wide[i], on_device[index].narrow[i], on_host.narrow[i]});
    }
  }
  cudaFreeHost(on_device);
  return results;
}

KERNEL_TEST(Maths, InverseErrorFunctions) {
  const double one = 1 + words[0], a = (threadIdx.x - 15.5) / 15.6;
  assert(is_near(erf(erfinv(a)), a) && is_near(erfc(erfcinv(1 + a)), 1 + a, 1e-14));
  const double tail = exp10(-9.0 * threadIdx.x - 1);
  assert(is_near(erfc(erfcinv(tail)), tail, 1e-12) &&
         is_near(normcdf(normcdfinv(tail)), tail, 1e-12));
  assert(erfinv(one) == CUDART_INF && erfcinv(2 * one) == -CUDART_INF && isnan(erfinv(2 * one)));
  assert(is_near(normcdfinv(0.975 * one), 1.959963984540054) && normcdfinvf(float(one / 2)) == 0);
  assert(is_near(normcdf(-10 * one), 7.619853024160526e-24));
  assert(is_near(erfcx(one), 0.427583576155807) && is_near(erfcx(100 * one), 0.005641613782989433));
}

KERNEL_TEST(Maths, Composed) {
  const double one = 1 + words[0], turns = (int(threadIdx.x) - 16) * 0.23 + 0.01;
  assert(fabs(sinpi(turns) - sin(CUDART_PI * turns)) < 4e-15);
  assert(fabs(cospi(turns) - cos(CUDART_PI * turns)) < 4e-15);
  assert(sinpi(1e300 * one) == 0 && cospi(1e15 + one) == -1 && cospif(float(one / 2)) == 0);
  assert(is_near(cyl_bessel_i0(one), 1.2660658777520084) &&
         is_near(cyl_bessel_i1(-one), -0.565159103992485));
  assert(is_near(norm3d(2e200, 3e200, 6e200 * one), 7e200) && is_near(rcbrt(8 * one), 0.5));
  assert(rhypotf(3, float(4 * one)) == 0.2F && pow(2 * one, -3) == 0.125);
  int count = 0;
  double whole = 0;
  assert(frexp(48 * one, &count) == 0.75 && count == 6);
  assert(frexpf(float(0x1p-140 * one), &count) == 0.5F && count == -139);
  assert(modf(-2.25 * one, &whole) == -0.25 && whole == -2 && scalbn(one, 5) == 32);
  assert(remquo(-83 * one, 4.0, &count) == 1 && count == -(21 % 8));
}

KERNEL_TEST(Maths, OverloadsForFloat) {
  const float a = input(int(threadIdx.x)), b = input(int(threadIdx.x + 9));
  const auto is_same = [](double x, double y) { return x == y || (isnan(x) && isnan(y)); };
  // Of these, C++ has no overload for the Bessel functions.
#define SAME_OF_ONE(name) assert(is_same(float(name(a)), float(name##f(a))) || #name[1] < 'a');
#define SAME_OF_TWO(name) assert(is_same(name(a, b), name##f(a, b)));
  EACH_FUNCTION(SAME_OF_ONE, SAME_OF_TWO)
  const float half = 0.5F + float(words[0]);
  int quotient = 0;
  assert(lrint(half) == 0 && llrint(half) == 0 && lround(half) == 1 && llround(half) == 1);
  assert(scalbn(half, 2) == 2 && scalbln(half, 3L) == 4 && std::fma(half, 4.0F, 1.0F) == 3);
  assert(remquo(9 * half, 2.0F, &quotient) == half && quotient == 2);
  assert(isnan(nan("")) && isnan(nanf("")));
}

KERNEL_TEST(Maths, Approximations) {
  const float a = float(threadIdx.x + 1) / 25;
  assert(is_near(__expf(a), exp(double(a)), 1e-6) && is_near(__exp10f(a), exp10(double(a)), 1e-6));
  assert(fabs(__logf(a) - log(double(a))) < 1e-6 && fabs(__log10f(a) - log10(double(a))) < 1e-6);
  assert(fabs(__sinf(a) - sin(double(a))) < 1e-6 && is_near(__tanf(a), tan(double(a)), 1e-4));
  assert(is_near(__powf(a, 3), double(a) * a * a, 1e-5) &&
         is_near(__fdividef(1, a), 1.0 / a, 1e-6));
}

}  // namespace uma::test
