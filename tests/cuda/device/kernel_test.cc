// Runs each KERNEL_TEST, and sees that all of its threads came to its end.
#include "tests/cuda/device/kernel_test.h"

#include <gtest/gtest.h>

namespace uma::test {
namespace {

class KernelTest : public testing::Test {
 public:
  KernelTest(void (*kernel)(Scratch*), Shape shape) : kernel_(kernel), shape_(shape) {}

  void TestBody() override {
    Scratch* scratch = nullptr;
    ASSERT_EQ(cudaMalloc(&scratch, sizeof *scratch), cudaSuccess);
    ASSERT_EQ(cudaMemset(scratch, 0, sizeof *scratch), cudaSuccess);
    cudaLaunchAttribute attribute{};
    if (shape_.is_cooperative) {
      attribute.id = cudaLaunchAttributeCooperative;
      attribute.val.cooperative = 1;
    } else {
      attribute.id = cudaLaunchAttributeClusterDimension;
      attribute.val.clusterDim = {shape_.cluster, 1, 1};
    }
    const cudaLaunchConfig_t launch{.gridDim = shape_.grid,
                                    .blockDim = shape_.block,
                                    .attrs = &attribute,
                                    .numAttrs = shape_.is_cooperative || shape_.cluster > 1};
    ASSERT_EQ(cudaLaunchKernelEx(&launch, kernel_, scratch), cudaSuccess);
    unsigned finished = 0;
    ASSERT_EQ(cudaMemcpy(&finished, &scratch->finished_threads, sizeof finished, cudaMemcpyDefault),
              cudaSuccess);
    const auto count = [](dim3 shape) { return shape.x * shape.y * shape.z; };
    EXPECT_EQ(finished, count(shape_.grid) * count(shape_.block));
    EXPECT_EQ(cudaFree(scratch), cudaSuccess);
  }

 private:
  void (*kernel_)(Scratch*);
  Shape shape_;
};

}  // namespace

bool add_kernel_test(const char* suite, const char* name, void (*kernel)(Scratch*), Shape shape) {
  return testing::RegisterTest(suite, name, nullptr, nullptr, __FILE__, __LINE__,
                               [=]() -> testing::Test* { return new KernelTest(kernel, shape); }) !=
         nullptr;
}

}  // namespace uma::test
