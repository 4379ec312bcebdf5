// Device code's maths agrees with the host's C library.
#include "tests/cuda/device/maths.h"

#include <gtest/gtest.h>

#include <cmath>

namespace uma::test {
namespace {

bool agree(double a, double b, double error) {
  return a == b || (std::isnan(a) && std::isnan(b)) ||
         std::abs(a - b) <= error * std::min(std::abs(a), std::abs(b));
}

TEST(Maths, AgreesWithTheHost) {
  const std::vector<MathsResult> results = compute_maths();
  ASSERT_GT(results.size(), 1000U);
  for (const MathsResult& result : results) {
    // C leaves it open what the exponent of NaN is.
    if (std::string(result.function) == "ilogb" && std::isnan(result.a)) continue;
    SCOPED_TRACE(testing::Message() << result.function << " of " << result.a << ", " << result.b);
    EXPECT_PRED3(agree, result.on_device, result.on_host, 1e-15);
    EXPECT_PRED3(agree, result.float_on_device, result.float_on_host, 2e-6);
  }
}

}  // namespace
}  // namespace uma::test
