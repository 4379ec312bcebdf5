// `uma up`, `status` and `down`, and the host lists and launchers that clusters bring.
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/failure.h"
#include "base/launcher.h"
#include "tests/support/fabric.h"
#include "tools/launch/files.h"

namespace uma::test {
namespace {

mode_t mode_of(const std::string& path) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 ? info.st_mode & 0777 : 0;
}

TEST(Standing, ServesTwoJobsAndShowsTheirTraffic) {
  const Fabric fabric({"--nodes", "3", "--planes", "2"});
  Process other(fabric.job(3, {program("guest")}));
  EXPECT_TRUE(fabric.run(2, {program("guest")}).ended(0, "2 ranks counted 400"));
  EXPECT_TRUE(other.wait().ended(0, "3 ranks counted 600"));

  const nlohmann::json status = fabric.status();
  EXPECT_EQ(status["nodes"][2]["pid"], fabric.pid("node-2"));
  EXPECT_EQ(status["switches"].size(), 2U);
  EXPECT_GT(fabric.bytes_forwarded(), 0U);
  EXPECT_TRUE(run_uma({"status"}, fabric.environment()).ended(0, "BYTES FORWARDED"));
  EXPECT_TRUE(run_uma({"doctor", "--links"}, fabric.environment()).ended(0, "node 0 to node 2: "));
  EXPECT_TRUE(run_uma({"up"}, fabric.environment()).ended(1, "a fabric already runs"));
}

TEST(Standing, OpensItsNodesToOtherUsersButNotItsKey) {
  const mode_t before = umask(077);
  const Fabric fabric;
  umask(before);
  EXPECT_EQ(mode_of(fabric.dir()), 0755U);
  EXPECT_EQ(mode_of(fabric.dir() + "/node-0.sock") & 0666, 0666U);
  EXPECT_EQ(mode_of(fabric.dir() + "/key"), 0600U);
}

TEST(Standing, RepairRestartsOnlyTheDead) {
  const Fabric fabric;
  const pid_t survivor = fabric.pid("node-0");
  fabric.kill("node-1");
  EXPECT_TRUE(eventually([&] {
    return run_uma({"status", "--check", "all"}, fabric.environment()).ended(1, "node-1 is lost");
  }));
  EXPECT_TRUE(run_uma({"status", "--check", "node-0"}, fabric.environment()).ok());
  fabric.repair();
  EXPECT_EQ(fabric.pid("node-0"), survivor);
  EXPECT_TRUE(fabric.run(2, {program("guest")}).ok());
}

TEST(Standing, DownEndsFrozenDaemonsAndRemovesTheFolder) {
  const Fabric fabric;
  const auto node = tools::ProcessId::of(fabric.pid("node-0"));
  node.signal(SIGSTOP);
  fabric.kill("manager");
  EXPECT_TRUE(run_uma({"down"}, fabric.environment()).ended(0, "Ended 3 daemons"));
  EXPECT_FALSE(node.alive());
  EXPECT_NE(access(fabric.dir().c_str(), F_OK), 0);
  EXPECT_TRUE(run_uma({"status"}, fabric.environment()).ended(1, "no fabric runs"));
}

TEST(Standing, DownSparesAProcessThatReusesARecordedId) {
  const Scratch folder;
  Process bystander({"sleep", "600"});
  const nlohmann::json daemon = {
      {"name", "node-0"}, {"pid", bystander.pid()}, {"birth", "earlier"}, {"command", {"x"}}};
  folder.write("daemons.json",
               nlohmann::json{{"made_folder", false}, {"daemons", {daemon}}}.dump());
  EXPECT_TRUE(run_uma({"down", "--dir", folder.path()}).ended(0, "No daemon"));
  EXPECT_TRUE(bystander.running());
}

TEST(Standing, LeavesTheUsersFilesAlone) {
  const Scratch folder;
  const std::string own = folder.write("topology.json", R"({"nodes": 1})");
  EXPECT_TRUE(run_uma({"up", "--dir", folder.path(), "--topology", own}).ended(1, "is in the way"));
  EXPECT_TRUE(run_uma({"down", "--dir", folder.path()}).ok());
  EXPECT_EQ(tools::read_file(own), R"({"nodes": 1})");
  chmod(folder.path().c_str(), 0777);
  EXPECT_TRUE(run_uma({"up", "--dir", folder.path()}).ended(1, "could replace the key"));
}

TEST(Standing, AFailedStartLeavesNothing) {
  const Scratch folder;
  const Words options = {"--medium", "verbs", "--rdma-device", "no_such_device"};
  for (Words command : {Words{"up", "--dir", folder.file("fabric")}, Words{"run"}}) {
    command.insert(command.end(), options.begin(), options.end());
    if (command[0] == "run") command.emplace_back("true");
    EXPECT_TRUE(run_uma(command, {{"TMPDIR", folder.path()}}).ended(1, "could not start"));
    EXPECT_EQ(folder.names(), Words{});
  }
}

JobIdentity identity_with(const Environment& variables) {
  const Environment before = tools::current_environment();
  const auto install = [](const Environment& environment) {
    clearenv();
    for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
  };
  const std::shared_ptr<void> restore(nullptr, [&](void*) { install(before); });
  install(variables);
  return find_job_identity();
}

TEST(Launcher, TheInnermostOneCounts) {
  Environment variables = {{"SLURM_JOB_ID", "9"}, {"SLURM_PROCID", "1"}, {"SLURM_NTASKS", "2"}};
  EXPECT_EQ(identity_with(variables).size, 1) << "a batch script is no rank";
  for (const char* step : {"4294967290", "-6", "0xfffffffa", "4294967291", "4294967292"}) {
    Environment shell = variables;
    shell["SLURM_STEP_ID"] = step;
    EXPECT_EQ(identity_with(shell).size, 1) << "srun did not start step " << step;
  }
  const Environment layers[] = {
      {{"SLURM_STEP_ID", "0"}, {"SLURM_LOCALID", "0"}},
      {{"PMI_RANK", "2"}, {"PMI_SIZE", "3"}, {"MPI_LOCALRANKID", "1"}},
      {{"OMPI_COMM_WORLD_RANK", "3"},
       {"OMPI_COMM_WORLD_SIZE", "4"},
       {"OMPI_COMM_WORLD_LOCAL_RANK", "2"}},
      {{"TORCHELASTIC_RUN_ID", "none"}, {"RANK", "4"}, {"WORLD_SIZE", "5"}, {"LOCAL_RANK", "3"}},
      {{"UMA_RANK", "5"}, {"UMA_SIZE", "6"}, {"UMA_LOCAL_RANK", "4"}, {"UMA_JOB", "mine"}},
  };
  int rank = 0;
  for (const Environment& layer : layers) {
    variables.insert(layer.begin(), layer.end());
    const JobIdentity found = identity_with(variables);
    ++rank;
    EXPECT_EQ(std::tuple(found.rank, found.size, found.local_rank),
              std::tuple(rank, rank + 1, rank - 1));
  }
  EXPECT_EQ(identity_with(variables).job, "mine");
  EXPECT_THROW(identity_with({{"UMA_RANK", "2"}, {"UMA_SIZE", "2"}}), Failure);
}

TEST(Wrap, WorksOnOneHostWithOrWithoutALauncher) {
  const Scratch shared;
  const Words wrap = uma_command(
      {"wrap", "--interface", "lo", "--shared-dir", shared.path(), "--", program("guest")});
  EXPECT_TRUE(run(wrap).ended(0, "1 ranks counted 200 on 1 GPUs"));
  Words launched = {"mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "3"};
  launched.insert(launched.end(), wrap.begin(), wrap.end());
  EXPECT_TRUE(run(launched).ended(0, "3 ranks counted 600 on 3 GPUs"));
  EXPECT_EQ(shared.names(), Words{});
}

}  // namespace
}  // namespace uma::test
