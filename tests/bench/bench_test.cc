// What `uma bench` prints and writes. Nothing here depends on how fast anything is.
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <set>

#include "tests/support/fabric.h"
#include "tools/bench/plan.h"
#include "tools/launch/files.h"

namespace uma::test {
namespace {

using Json = nlohmann::json;
using Names = std::set<std::string>;

Words quick_bench(Words arguments) {
  arguments.insert(arguments.begin(), {"bench", "--rounds", "1", "--time", "1ms"});
  return uma_command(arguments);
}

Names column(const Json& table, const char* name) {
  Names values;
  for (const Json& row : table) values.insert(row.at(name).get<std::string>());
  return values;
}

bool has_open_mpi() {
  return tools::find_program("ompi_info") &&
         access(build_path("lib/uma/bench-mpi.so").c_str(), R_OK) == 0;
}

TEST(Bench, ComparesUnicastWithItsFloorsAndSkipsAMissingPeer) {
  const Result result =
      run(quick_bench({"latency,rate,bandwidth", "--medium", "tcp", "--sizes", "64KiB", "--json"}),
          {{"PATH", "/nonexistent"}});
  ASSERT_TRUE(result.ok());
  const Json report = Json::parse(result.out);
  EXPECT_EQ(column(report["latency"], "what"),
            Names({"uma_copy load", "uma_fetch_add", "trapped load", "trapped store",
                   "trapped atomic", "floor, polling", "floor, sleeping", "bare trap"}));
  EXPECT_TRUE(column(report["bandwidth"], "what").contains("bare TCP relay"));
  EXPECT_EQ(column(report["rate"], "what"), Names({"uma_put"}));
  EXPECT_EQ(column(report["skipped"], "what"), Names({"OpenSHMEM on UCX TCP"}));
  ASSERT_FALSE(report["targets"].empty());
  for (const Json& target : report["targets"]) {
    const bool needs_peer = target["what"].get<std::string>().find("SHMEM") != std::string::npos;
    EXPECT_EQ(target["verdict"] == "skipped", needs_peer) << target;
    EXPECT_EQ(target["ratio"].is_null(), needs_peer) << target;
  }
}

TEST(Bench, ChecksEveryCollectiveBesideOpenMpi) {
  const Result result =
      run(quick_bench({"collectives", "--nodes", "3", "--sizes", "40", "--json"}));
  ASSERT_TRUE(result.ok());
  const Json report = Json::parse(result.out);
  for (const std::string_view name : bench::kCollectiveNames) {
    const Json& table = report.at(std::string(name));
    const Names contenders = column(table, "by");
    EXPECT_TRUE(contenders.contains("uma")) << name;
    EXPECT_EQ(contenders.contains("uma, ring"), name == "allreduce") << name;
    EXPECT_EQ(contenders.contains("Open MPI, tuned"), has_open_mpi()) << name;
    for (const Json& row : table) EXPECT_EQ(row["wrong"], 0) << name << row;
  }
  const Json& gather = report["allgather"][0];
  EXPECT_EQ(gather["size"], 120);
  EXPECT_NEAR(gather["busbw_GBps"].get<double>() / gather["algbw_GBps"].get<double>(), 2. / 3,
              1e-9);
}

TEST(Bench, RunsASwitchOfEachSizeAndSkipsAllocationsThatDoNotFit) {
  const Result result = run(quick_bench({"ports,allocations", "--hbm", "64MiB", "--json"}));
  ASSERT_TRUE(result.ok());
  const Json report = Json::parse(result.out);
  EXPECT_EQ(column(report["skipped"], "what"), Names({"allocations"}));
  ASSERT_EQ(report["ports"].size(), 4U);
  EXPECT_EQ(report["ports"].back()["ports"], 1024);
  for (const Json& row : report["ports"]) EXPECT_GT(row["packet_ns"], 0) << row;
}

TEST(Bench, ChecksCudaKernelsBesideTheirFloors) {
  if (access(build_path("lib/uma/bench-cuda").c_str(), X_OK) != 0)
    GTEST_SKIP() << "there is no CUDA compiler";
  const Result result = run(quick_bench({"cuda", "--medium", "tcp", "--sizes", "40008", "--json"}));
  ASSERT_TRUE(result.ok());
  const Json report = Json::parse(result.out);
  for (const Json& skipped : report["skipped"]) EXPECT_EQ(skipped["what"], "PoCL") << skipped;
  EXPECT_EQ(report["targets"].size(), 15U);
  for (const Json& target : report["targets"]) EXPECT_GT(target["ratio"], 0) << target;
}

TEST(Bench, ChecksNcclBesideTheNativeAllReduce) {
  const Result result = run(quick_bench({"nccl", "--nodes", "4", "--medium", "tcp", "--json"}));
  ASSERT_TRUE(result.ok());
  const Json report = Json::parse(result.out);
  ASSERT_EQ(report["targets"].size(), 1U) << report;
  EXPECT_GT(report["targets"][0]["ratio"], 0);
  EXPECT_EQ(report["nccl"][0]["library"], "built-in");
}

TEST(Bench, RunsAsRanksOfAStandingFabricAndWritesFiles) {
  const Fabric fabric({"--nodes", "2", "--gpus-per-node", "2"});
  const Scratch scratch;
  const Result result =
      fabric.run(4, quick_bench({"all-to-all", "--sizes", "8,4KiB", "--line-rate", "1Gbit/s",
                                 "--csv", scratch.file("a b.csv"), "--svg", scratch.file("plot")}));
  EXPECT_TRUE(result.ended(0, "# alltoall: 4 ranks on 2 nodes"));
  EXPECT_TRUE(result.ended(0, "did not start these ranks"));
  const std::string csv = tools::read_file(scratch.file("a b.csv")).value_or("");
  EXPECT_TRUE(csv.starts_with("table,medium,")) << csv;
  for (const char* text : {",bare TCP mesh,4096,16384,", "\npairs,", ",\"Open MPI's mpirun"}) {
    EXPECT_NE(csv.find(text), std::string::npos) << text << " in " << csv;
  }
  const std::string svg = tools::read_file(scratch.file("plot")).value_or("");
  for (const char* text : {"<polyline", ">4 KiB<", ">pairs: ", "</svg>"}) {
    EXPECT_NE(svg.find(text), std::string::npos) << text << " in " << svg;
  }
}

TEST(Bench, NamesWhatItCannotDo) {
  EXPECT_TRUE(run(quick_bench({"latncy"})).ended(2, "did you mean \"latency\""));
  EXPECT_TRUE(run(quick_bench({"--sizes", "12"})).ended(2, "multiples of 8"));
  EXPECT_TRUE(run(quick_bench({"--line-rate", "fast"})).ended(2, "100Gbit/s"));
  EXPECT_TRUE(run(quick_bench({"latency", "--nodes", "1"})).ended(0, "no GPU is remote"));
  EXPECT_TRUE(run(quick_bench({"rate", "--csv", "/nonexistent/x"})).ended(1, "cannot write"));
}

}  // namespace
}  // namespace uma::test
