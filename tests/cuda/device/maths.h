// The C library's maths, as device code and the host compute it.
#pragma once

#include <vector>

namespace uma::test {

struct MathsResult {
  const char* function;
  double a, b;
  double on_device, on_host, float_on_device, float_on_host;
};

std::vector<MathsResult> compute_maths();

}  // namespace uma::test
