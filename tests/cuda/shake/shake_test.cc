// CUDA programs under --shake: wrong ones fail, and alike for one seed, and correct ones pass.
#include "tests/support/fabric.h"

namespace uma::test {
namespace {

Result shake(int seed, const Words& program_and_arguments) {
  Words command{"run", "--shake", std::to_string(seed), "--deadline=80", "--", UMA_MPIEXEC,
                "-n",  "2"};
  command.insert(command.end(), program_and_arguments.begin(), program_and_arguments.end());
  return run_uma(command);
}

std::string line_of(const std::string& kernel, const Result& result) {
  EXPECT_TRUE(result.ended(0, kernel + ": "));
  const size_t start = std::min(result.out.find(kernel + ": "), result.out.size());
  return result.out.substr(start, result.out.find('\n', start) - start);
}

bool is_right(const std::string& line) { return line.find(": 0 wrong") != std::string::npos; }

TEST(CudaShake, WrongKernelsFailAlikeForOneSeedAndTheirFixedFormsPass) {
  const std::string shaken = program("cuda_shaken");
  Words unbroken{"barrier", "blocks", "signal"};
  for (int seed = 1; seed <= 8 && !unbroken.empty(); ++seed) {
    const Result first = shake(seed, {shaken});
    const auto has_failed = [&](const std::string& name) {
      return !is_right(line_of(name, first));
    };
    if (std::erase_if(unbroken, has_failed) == 0) continue;
    EXPECT_EQ(shake(seed, {shaken}).out, first.out) << "seed " << seed;
    const Result fixed = shake(seed, {shaken, "fixed"});
    for (const char* name : {"barrier", "blocks", "signal"})
      EXPECT_TRUE(is_right(line_of(name, fixed))) << fixed.out << "seed " << seed;
  }
  EXPECT_EQ(unbroken, Words{});
}

TEST(CudaShake, TheExamplesPass) {
  for (int seed = 1;
       const char* name : {"cuda_allreduce", "cuda_kv_cache", "cuda_mixture_of_experts"})
    EXPECT_TRUE(shake(seed++, {program(name)}).ok()) << name;
  EXPECT_TRUE(
      run_uma({"run", "--shake=4", "--deadline=80", "-n", "2", "--", program("nvshmem_experts")})
          .ok());
}

}  // namespace
}  // namespace uma::test
