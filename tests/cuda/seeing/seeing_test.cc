// What the tools show of CUDA kernels: where they spin, and what each line moves.
#include <csignal>

#include "tests/cuda/seeing/watched.h"
#include "tests/seeing/support.h"

namespace uma::test {
namespace {

Words under_mpi(Words options, const Words& command) {
  options.insert(options.begin(), "run");
  options.insert(options.end(), {"--", UMA_MPIEXEC, "-n", "2"});
  options.insert(options.end(), command.begin(), command.end());
  return uma_command(options);
}

std::string line_that(const std::string& verb) {
  const std::string source = contents(source_path("tests/cuda/seeing/watched.cu"));
  const std::string before = source.substr(0, source.find("// the line that " + verb));
  return "watched.cu:" + std::to_string(std::ranges::count(before, '\n') + 1);
}

std::string rest_of_line(const std::string& text, const std::string& start) {
  const size_t at = text.find(start);
  return at == text.npos ? ""
                         : text.substr(at + start.size(), text.find('\n', at) - at - start.size());
}

void expect_the_spin(const std::string& said, const std::string& printed) {
  const std::string flag = rest_of_line(printed, "the flag is at ");
  ASSERT_FALSE(flag.empty());
  EXPECT_TRUE(has(said, "await_flag"));
  EXPECT_TRUE(has(said, "warp 1 of block (1,0,0) spins at " + line_that("spins") + " on " + flag +
                            ", which holds " + std::to_string(kFlagValue)));
}

TEST(CudaSeeing, StatusSaysWhereAWarpSpins) {
  const Fabric fabric;
  Process job(under_mpi({"--attach"}, {program("cuda_watched"), "spin"}), fabric.environment());
  ASSERT_TRUE(job.wait_for_output("the flag is at"));
  std::string waits;
  EXPECT_TRUE(eventually([&] {
    waits = run_uma({"status", "--waits"}, fabric.environment()).out;
    return has(waits, line_that("spins"));
  }));
  expect_the_spin(waits, job.out());
  job.signal(SIGTERM);
  job.wait();
}

TEST(CudaSeeing, StatusSaysWhereABlockPollsAndThatANodeIsGone) {
  const Fabric fabric;
  Process job(under_mpi({"--attach"}, {program("cuda_watched"), "meet"}), fabric.environment());
  std::string waits;
  EXPECT_TRUE(eventually([&] {
    waits = run_uma({"status", "--waits"}, fabric.environment()).out;
    return has(waits, line_that("polls"));
  }));
  EXPECT_TRUE(has(waits, "warp 1 of block (1,0,0) spins at " + line_that("polls") + " on " +
                             rest_of_line(job.out(), "the flag is at ") + ", which holds " +
                             std::to_string(kFlagValue) + "\n"));
  fabric.kill("node-0");
  EXPECT_TRUE(eventually([&] {
    waits = run_uma({"status", "--waits"}, fabric.environment()).out;
    return has(waits, line_that("polls")) && has(waits, "\nnode 0 ");
  })) << waits;
  job.signal(SIGTERM);
  job.wait();
}

// A slow machine may reach a short deadline before the kernel spins.
TEST(CudaSeeing, SoDoesTheDeadline) {
  Result result;
  const auto has_spun = [&] {
    return has(result.err, line_that("spins")) && has(result.out, "the flag is at");
  };
  for (int seconds = 2; seconds <= 32 && !has_spun(); seconds *= 4) {
    result =
        run(under_mpi({"--deadline", std::to_string(seconds)}, {program("cuda_watched"), "spin"}));
    ASSERT_EQ(result.status, 124) << result.err;
  }
  expect_the_spin(result.err, result.out);
}

TEST(CudaSeeing, ASpinOnLocalMemoryEndsWithItsNode) {
  const Fabric fabric;
  Process job(under_mpi({"--attach"}, {program("cuda_watched"), "spin"}), fabric.environment());
  ASSERT_TRUE(eventually([&] {
    return has(run_uma({"status", "--waits"}, fabric.environment()).out, line_that("spins"));
  }));
  fabric.kill("node-1");
  const Result result = job.wait();
  EXPECT_TRUE(result.ended(1, "cudaDeviceSynchronize() failed: cudaError"));
  expect_the_spin(result.err, result.out);
}

TEST(CudaSeeing, EveryViewHasTheTrafficOfEachLine) {
  constexpr uint64_t kWritten = 2 * sizeof(unsigned) * kStoredWords;
  constexpr uint64_t kRead = 2 * sizeof(unsigned) * kLoadedWords;
  const Fabric fabric;
  const Scratch files;
  ASSERT_TRUE(
      run(under_mpi({"--attach", "--trace", files.file("t.json"), "--report", files.file("r.html")},
                    {program("cuda_watched"), "move"}),
          fabric.environment())
          .ok());
  EXPECT_GE(fabric.bytes_forwarded(), kWritten + kRead);

  const Json kernels = fabric.status().at("profile").at("kernels");
  ASSERT_EQ(kernels.size(), 1U) << kernels;
  Json lines;
  for (const auto& [place, bytes] : kernels.front().items())
    lines[place.substr(place.rfind('/') + 1)] = {bytes.at("bytes_read"), bytes.at("bytes_written")};
  const Json expected{{line_that("stores"), {0, kWritten}}, {line_that("loads"), {kRead, 0}}};
  EXPECT_EQ(lines, expected);

  Json traced;
  const Json trace = Json::parse(contents(files.file("t.json")));
  for (const Json& event : trace.at("traceEvents")) {
    const std::string name = event.at("name");
    if (event.at("ph") != "C" || !has(name, "swap_words")) continue;
    const Json& bytes = event.at("args");
    traced[name.substr(name.rfind("watched.cu"))] = {bytes.at("bytes read"),
                                                     bytes.at("bytes written")};
  }
  EXPECT_EQ(traced, expected);

  const std::string top = run_uma({"top", "--once", "--interval", "0.1"}, fabric.environment()).out;
  const std::string page = contents(files.file("r.html"));
  for (const std::string& view : {top, page}) {
    EXPECT_TRUE(has(view, "swap_words"));
    EXPECT_TRUE(has(view, line_that("loads")));
    EXPECT_TRUE(has(view.substr(view.find(line_that("stores"))), "64.0 KiB"));
  }
}

TEST(CudaSeeing, TheAllReduceEndsWithAnErrorWhenANodeIsKilled) {
  const Fabric fabric;
  Process job(under_mpi({"--attach"}, {program("cuda_allreduce"), "1000000"}),
              fabric.environment());
  ASSERT_TRUE(job.wait_for_output("0 sums wrong"));
  fabric.kill("node-1");
  EXPECT_TRUE(job.wait().ended(1, " failed: cudaError"));
}

}  // namespace
}  // namespace uma::test
