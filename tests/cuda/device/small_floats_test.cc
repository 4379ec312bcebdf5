// Half, bfloat16 and fp8 on every bit pattern, beside a reference that searches a table of values.
#include "tests/cuda/device/small_floats.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>

#include "tests/cuda/device/kernel_test.h"

namespace uma::test {
namespace {

class Reference {
 public:
  Reference(int exponent_bits, int fraction_bits, bool has_infinity)
      : sign_(1U << (exponent_bits + fraction_bits)), has_infinity_(has_infinity) {
    const int unit = 1 << fraction_bits, bias = (1 << (exponent_bits - 1)) - 1;
    // The last entry is where the next value would be, if the format went on.
    for (int bits = 0; bits <= int(sign_) - (has_infinity ? unit : 1); ++bits) {
      const int exponent = bits / unit, fraction = bits % unit;
      sizes_.push_back(exponent == 0
                           ? std::ldexp(fraction, 1 - bias - fraction_bits)
                           : std::ldexp(unit + fraction, exponent - bias - fraction_bits));
    }
  }

  unsigned patterns() const { return 2 * sign_; }

  double value(unsigned bits) const {
    const size_t index = bits % sign_, beyond = sizes_.size() - 1;
    if (index > beyond || (index == beyond && !has_infinity_)) return NAN;
    return (bits & sign_ ? -1 : 1) * (index == beyond ? INFINITY : sizes_[index]);
  }

  // Half way to the next pattern's value.
  double tie_after(unsigned bits) const {
    const size_t index = bits % sign_;
    if (index + 1 >= sizes_.size()) return value(bits);
    return (bits & sign_ ? -1 : 1) * (sizes_[index] + sizes_[index + 1]) / 2;
  }

  unsigned nearest(long double exact, Mode mode = kNearest, bool saturates = false) const {
    if (std::isnan(exact)) return sign_ - 1;
    const long double size = std::abs(exact);
    const size_t beyond = sizes_.size() - 1;
    size_t index = std::upper_bound(sizes_.begin(), sizes_.end() - 1, size) - sizes_.begin() - 1;
    const long double tie = (sizes_[index] + sizes_[index + 1]) / 2;
    const bool is_away = mode == (exact < 0 ? kDown : kUp) && size > sizes_[index];
    index += std::isinf(exact) ||
             (mode == kNearest ? size > tie || (size == tie && index % 2 == 1) : is_away);
    if (index == beyond && saturates) --index;
    if (index == beyond && !has_infinity_) return sign_ - 1;
    return unsigned(index) | (std::signbit(exact) ? sign_ : 0);
  }

 private:
  unsigned sign_;
  bool has_infinity_;
  std::vector<double> sizes_;
};

// Each pattern's value, its tie with the next, and the nearest values on each side of that tie.
std::vector<Trial> trials_for(const Reference& reference) {
  std::vector<Trial> trials(size_t{4} * reference.patterns());
  for (unsigned i = 0; i < trials.size(); ++i) {
    Trial& trial = trials[i];
    const unsigned long long noise = mixed(i);
    const unsigned kind = i % 4;
    trial.a = i / 4;
    trial.b = kind == 0   ? trial.a ^ (noise & 0x8003)
              : kind == 1 ? trial.a ^ (noise & 0x87FF)
                          : noise;
    trial.c = noise >> 16;
    trial.precise = kind == 0 ? reference.value(trial.a) : reference.tie_after(trial.a);
    trial.real = float(trial.precise);
    trial.integer = std::abs(trial.precise) < 0x1p62 ? std::llrint(trial.precise)
                                                     : std::bit_cast<long long>(noise);
    if (kind >= 2) {
      trial.precise = std::nextafter(trial.precise, kind == 2 ? -INFINITY : INFINITY);
      trial.real = std::nextafter(trial.real, kind == 2 ? -INFINITY : INFINITY);
      trial.integer += kind == 2 ? -1 : 1;
    }
  }
  return trials;
}

int whole(double value, Mode mode) {
  const double choices[] = {std::nearbyint(value), std::trunc(value), std::ceil(value),
                            std::floor(value)};
  return std::isnan(value) ? 0 : int(std::clamp<double>(choices[mode], INT_MIN, INT_MAX));
}

// What the sum loses moves it off a tie.
long double fused_exactly(long double a, long double b, long double c) {
  const long double product = a * b, sum = product + c, part = sum - product;
  const long double lost = (product - (sum - part)) + (c - part);
  const bool may_be_tie = std::isfinite(sum) && sum == double(sum);
  return may_be_tie && lost != 0 ? std::nextafter(sum, lost * INFINITY) : sum;
}

#define EXPECT_SAME(got, expected)                                                        \
  if ((got) != (expected))                                                                \
  FAIL() << #got " is " << (got) << ", not " << (expected) << ", for " << trial.a << ", " \
         << trial.b << ", " << trial.c

void check_conversions(const Reference& reference, const Trial& trial) {
  const double a = reference.value(trial.a);
  const bool is_8_bits = reference.patterns() == 256;
  EXPECT_SAME(std::isnan(trial.widened), std::isnan(a));
  if (!std::isnan(a)) {
    EXPECT_SAME(std::bit_cast<unsigned>(trial.widened), std::bit_cast<unsigned>(float(a)));
  }
  EXPECT_SAME(trial.from_precise, reference.nearest(trial.precise, kNearest, is_8_bits));
  EXPECT_SAME(trial.is_pair_alike, true);
  if (is_8_bits) {
    EXPECT_SAME(trial.from_real[0], reference.nearest(trial.real, kNearest, true));
    EXPECT_SAME(trial.from_real[1], reference.nearest(trial.real));
    EXPECT_SAME(trial.from_integer[kNearest], reference.nearest(trial.integer, kNearest, true));
    EXPECT_SAME(trial.to_int[kToZero], whole(a, kToZero));
    return;
  }
  for (const Mode mode : {kNearest, kToZero, kUp, kDown}) {
    EXPECT_SAME(trial.from_real[mode], reference.nearest(trial.real, mode));
    EXPECT_SAME(trial.from_integer[mode], reference.nearest(trial.integer, mode));
    EXPECT_SAME(trial.to_int[mode], whole(a, mode));
  }
}

void check_arithmetic(const Reference& reference, const Trial& trial, bool has_fused) {
  const double a = reference.value(trial.a), b = reference.value(trial.b);
  EXPECT_SAME(trial.sum, reference.nearest(a + b));
  EXPECT_SAME(trial.difference, reference.nearest(a - b));
  EXPECT_SAME(trial.product, reference.nearest(a * b));
  EXPECT_SAME(trial.quotient, reference.nearest(a / b));
  EXPECT_SAME(trial.least, a == b ? trial.a | trial.b : reference.nearest(std::fmin(a, b)));
  EXPECT_SAME(trial.negated, reference.nearest(-a));
  EXPECT_SAME(trial.saturated_sum, reference.nearest(a + b > 0 ? std::min(a + b, 1.0) : 0));
  EXPECT_SAME(trial.is_less, a < b);
  EXPECT_SAME(trial.differs, a != b);
  if (has_fused) {
    EXPECT_SAME(trial.fused, reference.nearest(fused_exactly(a, b, reference.value(trial.c))));
  }
}

void check_everywhere(Small type, const Reference& reference) {
  for (const bool is_on_device : {false, true}) {
    SCOPED_TRACE(is_on_device ? "on the device" : "on the host");
    std::vector<Trial> trials = trials_for(reference);
    ASSERT_TRUE(!is_on_device || try_on_device(type, trials));
    for (Trial& trial : trials) {
      if (!is_on_device) try_one(type, trial);
      check_conversions(reference, trial);
      if (reference.patterns() > 256) check_arithmetic(reference, trial, is_on_device);
      if (testing::Test::HasFatalFailure()) return;
    }
  }
}

TEST(SmallFloats, Half) { check_everywhere(Small::half, Reference(5, 10, true)); }
TEST(SmallFloats, Bfloat16) { check_everywhere(Small::bfloat16, Reference(8, 7, true)); }
TEST(SmallFloats, E4M3) { check_everywhere(Small::e4m3, Reference(4, 3, false)); }
TEST(SmallFloats, E5M2) { check_everywhere(Small::e5m2, Reference(5, 2, true)); }

}  // namespace
}  // namespace uma::test
