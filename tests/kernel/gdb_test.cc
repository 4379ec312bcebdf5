// gdb under `uma run`, on a program that uses remote memory.
#include "tests/support/process.h"
#include "tests/support/scratch.h"

namespace uma::test {
namespace {

class Gdb : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    const Words probe = {"sh", "-c", "gdb -nx -batch -ex 'python pass' -ex run /bin/true"};
    if (!run(probe).ended(0, "exited normally")) GTEST_SKIP() << "no gdb can run programs here";
  }

  static Result debug(const Words& commands) {
    Words line = {"run", "--", "gdb", "-nx", "-batch"};
    for (const std::string& command : commands) line.insert(line.end(), {"-ex", command});
    line.push_back(program("kernel_debugged"));
    return run_uma(line, {{"UMA_TRAP", GetParam()}});
  }
};

TEST_P(Gdb, StepsOverRemoteAccessesAndPrintsThem) {
  const Result result =
      debug({"break walk", "run", "next", "print *head", "step", "p head->next->value * 2", "next",
             "print head->weight", "print head->value = 300", "stepi 30", "finish", "continue"});
  EXPECT_TRUE(result.ended(0, "value = 5, weight = 0}\n14\t"));
  EXPECT_TRUE(result.ended(0, "$2 = 22\n15\t"));
  EXPECT_TRUE(result.ended(0, "$3 = 1.5\n"));
  EXPECT_TRUE(result.ended(0, "sum 33, head 300, weight 1.5"));
}

TEST_P(Gdb, BreaksOnARemoteAccessEachTime) {
  // The line's second instruction loads head->next.
  const Result result = debug({"tbreak 17", "run", "stepi", "break *$pc", "continue", "continue",
                               "print turn", "continue"});
  EXPECT_TRUE(result.ended(0, "$1 = 2\n"));
  EXPECT_TRUE(result.ended(0, "sum 33, head 5, weight 1.5"));
}

TEST_P(Gdb, StopsAtARealFault) {
  const Result result = debug({"run crash", "bt"});
  EXPECT_TRUE(result.ended(0, "Program received signal SIGSEGV"));
  EXPECT_TRUE(result.ended(0, "debugged.c:32"));
}

INSTANTIATE_TEST_SUITE_P(BackEnds, Gdb, testing::Values("", "sigsegv"));

}  // namespace
}  // namespace uma::test
