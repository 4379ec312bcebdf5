// `uma run`: what ranks are given, how a run ends, and that it leaves nothing behind.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <set>
#include <sstream>

#include "tests/support/process.h"
#include "tests/support/scratch.h"
#include "tools/launch/files.h"

namespace uma::test {
namespace {

// Each rank leaves a grandchild that has a session of its own and ignores SIGTERM.
constexpr const char* kStubborn =
    "setsid sh -c 'trap \"\" TERM; echo ready$UMA_RANK; while :; do sleep 600; done' & ";

class Run : public testing::Test {
 protected:
  Environment variables(Environment more = {}) const {
    more["TMPDIR"] = scratch_.path();
    return more;
  }

  static Words shell_job(Words options, const std::string& script) {
    options.insert(options.begin(), "run");
    options.insert(options.end(), {"--", "sh", "-c", script, program("uma")});
    return uma_command(options);
  }

  Result run_shell(const Words& options, const std::string& script, const Environment& more = {}) {
    return run(shell_job(options, script), variables(more));
  }

  // Everything that a run starts inherits its TMPDIR.
  std::map<pid_t, std::string> processes() const {
    std::map<pid_t, std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      const std::string environment = tools::read_file(entry.path() / "environ").value_or("");
      if (environment.find("TMPDIR=" + scratch_.path()) == std::string::npos) continue;
      found[std::stoi(entry.path().filename())] =
          tools::read_file(entry.path() / "comm").value_or("");
    }
    return found;
  }

  void TearDown() override {
    EXPECT_TRUE(eventually([this] { return processes().empty() && scratch_.names().empty(); }, 30s))
        << testing::PrintToString(processes()) << testing::PrintToString(scratch_.names());
  }

  std::unique_ptr<Process> start_stubborn_job() {
    auto job = std::make_unique<Process>(
        shell_job({"-n", "2"}, std::string(kStubborn) + "sleep 600"), variables());
    EXPECT_TRUE(job->wait_for_output("ready0") && job->wait_for_output("ready1")) << job->err();
    return job;
  }

  Scratch scratch_;
};

std::multiset<std::string> lines_of(const std::string& text) {
  std::multiset<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.insert(line);
  return lines;
}

TEST_F(Run, GivesEachRankItsPlaceAndSaysNothingItself) {
  const Result result =
      run_shell({"-n", "3"}, "echo $UMA_RANK/$UMA_SIZE/$UMA_LOCAL_RANK $(stat -c %a $UMA_DIR)");
  EXPECT_TRUE(result.ok());
  EXPECT_EQ(lines_of(result.out), lines_of("0/3/0 700\n1/3/1 700\n2/3/2 700"));
  EXPECT_EQ(result.err, "");
}

TEST_F(Run, KeepsTheUsersSettingsAndArguments) {
#ifdef __SANITIZE_ADDRESS__  // it cannot find libc's functions from behind another library
  const std::string library = build_path("lib/libuma.so");
#else
  const std::string library = "libm.so.6";
#endif
  const Result result =
      run_shell({}, "echo ${UMA_JOB-none} $OMPI_MCA_mpi_yield_when_idle $LD_PRELOAD",
                {{"LD_PRELOAD", library}, {"OMPI_MCA_mpi_yield_when_idle", "0"}});
  EXPECT_TRUE(result.ended(0, "none 0 " + library + ":/"));
  EXPECT_EQ(run_uma({"run", "--", "printf", "%s|", "[a,b]", "", "--", "-n"}).out, "[a,b]||--|-n|");
  EXPECT_EQ(run_uma({"run", "-n", "1", "printf", "%s|", "-n", "[a,b]", "--", "x"}).out,
            "-n|[a,b]|--|x|");
}

TEST_F(Run, ExitsAsAShellWould) {
  EXPECT_EQ(run_shell({}, "exit 42").status, 42);
  EXPECT_TRUE(run_shell({}, "kill -9 $$").ended(137, "was killed by signal 9"));
  EXPECT_TRUE(run_uma({"run", "--", "no-such-program"}).ended(127, "no-such-program: not found"));
  EXPECT_TRUE(run_uma({"run", "--", "/etc/passwd"}).ended(126, "Permission denied"));
}

TEST_F(Run, PointsToAProgramInTheCurrentFolder) {
  const char* script = R"(cd /bin && PATH=/nowhere exec "$0" run -- true)";
  EXPECT_TRUE(run({"sh", "-c", script, program("uma")}).ended(127, "did you mean ./true?"));
}

TEST_F(Run, HelpIsACommandToo) {
  EXPECT_TRUE(run_uma({"help"}).ended(0, "Commands:"));
  EXPECT_TRUE(run_uma({"help", "run"}).ended(0, "Usage: uma run"));
}

TEST_F(Run, RefusesBadOptionsByName) {
  EXPECT_TRUE(
      run_uma({"run", "--nodse", "2", "--", "true"}).ended(2, R"(did you mean "--nodes"?)"));
  EXPECT_TRUE(run_uma({"run", "-n", "0", "--", "true"}).ended(2, "-n must be a whole number"));
  EXPECT_TRUE(run_uma({"run", "--deadline", "soon", "--", "true"}).ended(2, "--deadline must be"));
  EXPECT_TRUE(run_uma({"run", "--planes", "0", "--", "true"}).ended(1, "--planes: "));
  EXPECT_TRUE(run_uma({"topology", "--set", "channels=[]"}).ended(2, "use --topology"));
  EXPECT_TRUE(run_uma({"run"}).ended(2, "name a program"));
  EXPECT_TRUE(run_uma({"stats"}).ended(2, R"(did you mean "status"?)"));
}

TEST_F(Run, NamesTheFirstFailureAndLetsTheOthersSpeak) {
  const Result result = run_shell({"-n", "3"}, std::string(kStubborn) + R"(
      case $UMA_RANK in
        0) sleep 600;;
        1) echo $$ >$UMA_DIR/new; mv $UMA_DIR/new $UMA_DIR/first; exit 3;;
        2) until [ -e $UMA_DIR/first ] && ! [ -e /proc/$(cat $UMA_DIR/first) ]; do sleep 0.01; done
           echo last words; exit 4;;
      esac)");
  EXPECT_TRUE(result.ended(3, "uma: rank 1 (pid "));
  EXPECT_TRUE(result.ended(3, "last words"));
  EXPECT_TRUE(processes().empty());
}

TEST_F(Run, SaysWhatRanksWaitForAtTheDeadline) {
  const Result result =
      run_uma({"run", "--deadline", "4", "-n", "2", "--", program("guest"), "hang"}, variables());
  EXPECT_TRUE(result.ended(124, "the deadline of 4 s has passed"));
  EXPECT_TRUE(result.ended(124, "rank 1"));
}

TEST_F(Run, ReportsADeadDaemonAndGoesOn) {
  const Result result = run_shell({}, R"(
      kill -9 $("$0" status | awk '$1 == 1 && $2 == "up" { print $4 }')
      until ! "$0" status --check node-1; do sleep 0.02; done; echo survived)");
  EXPECT_TRUE(result.ended(0, "survived"));
  EXPECT_TRUE(result.ended(0, "uma: node-1 (pid "));
}

TEST_F(Run, CleansUpAfterSignals) {
  for (const int signal : {SIGINT, SIGTERM}) {
    const auto job = start_stubborn_job();
    job->signal(signal);
    EXPECT_EQ(job->wait().status, 128 + signal);
    EXPECT_TRUE(processes().empty() && scratch_.names().empty());
  }
}

TEST_F(Run, CleansUpWhenKilled) { start_stubborn_job()->signal(SIGKILL); }

TEST_F(Run, CleansUpWhenItsGroupIsKilled) { kill(-start_stubborn_job()->pid(), SIGKILL); }

TEST_F(Run, CleansUpWhenItsKeeperIsKilled) {
  const auto job = start_stubborn_job();
  for (const auto& [pid, name] : processes()) {
    if (name == "uma-keeper\n") kill(pid, SIGKILL);
  }
  EXPECT_TRUE(job->wait().ended(137, "the keeper of this run was killed"));
}

TEST_F(Run, RanksReadTheTerminalAndObeyCtrlC) {
  const Fd terminal(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  ASSERT_TRUE(terminal && grantpt(terminal.get()) == 0 && unlockpt(terminal.get()) == 0);
  // The first terminal that a new session opens becomes its own.
  Words command = {"setsid", "--wait", "sh", "-c", R"(exec "$@" <>"$0")", ptsname(terminal.get())};
  for (const std::string& word :
       shell_job({"-n", "2"}, "read line; echo got$UMA_RANK$line; exec sleep 600")) {
    command.push_back(word);
  }
  Process job(command, variables());
  ASSERT_EQ(write(terminal.get(), "text\n", 5), 5);
  ASSERT_TRUE(job.wait_for_output("got0text") && job.wait_for_output("got1")) << job.err();
  ASSERT_EQ(write(terminal.get(), "\x03", 1), 1);
  EXPECT_GT(job.wait().status, 0);
}

TEST_F(Run, StartsMpirunWithMoreRanksThanCores) {
  const std::string ranks = std::to_string(sysconf(_SC_NPROCESSORS_ONLN) % 16 + 3);
  EXPECT_TRUE(run_uma({"run", "--", "mpirun", "-n", ranks, program("guest")}, variables())
                  .ended(0, ranks + " ranks counted"));
}

TEST_F(Run, TwoAtOnceDoNotCollide) {
  const Words command = uma_command({"run", "--medium", "tcp", "-n", "2", "--", program("guest")});
  Process other(command, variables());
  EXPECT_TRUE(run(command, variables()).ended(0, "2 ranks counted 400"));
  EXPECT_TRUE(other.wait().ended(0, "2 ranks counted 400"));
}

TEST_F(Run, StartsLargeJobsWithDefaultDescriptorLimits) {
  const char* script = R"(ulimit -Sn 1024; exec "$0" run --topology nvl72 -n 1024 -- echo rank)";
  const Result result = run({"sh", "-c", script, program("uma")}, variables());
  EXPECT_TRUE(result.ok());
  EXPECT_EQ(lines_of(result.out).count("rank"), 1024U);
}

TEST_F(Run, DoctorTriesBothTraps) {
  const Environment no_fabric = variables({{"UMA_DIR", scratch_.file("none")}});
  const Result result = run_uma({"doctor"}, no_fabric);
  EXPECT_TRUE(result.ended(0, "ok     trap sigsegv       remote pointers work"));
  EXPECT_TRUE(result.ended(0, "trap userfaultfd"));
#ifndef __SANITIZE_ADDRESS__
  const Result limited =
      run({"sh", "-c", R"(ulimit -v 8000000; "$0" doctor)", program("uma")}, no_fabric);
  EXPECT_TRUE(limited.ended(1, "FAILED trap sigsegv"));
  EXPECT_TRUE(limited.ended(1, "Lift `ulimit -v`"));
#endif
}

TEST_F(Run, NpIsRanksOnlyBeforeTheProgram) {
  const char* show = R"(echo "$UMA_SIZE $0 $1")";
  EXPECT_TRUE(
      run_uma({"run", "--keep-going", "--nodes", "2", "-np", "2", "sh", "-c", show, "-np", "3"})
          .ended(0, "2 -np 3"));
  EXPECT_TRUE(run_uma({"run", "--np", "3", "--", "sh", "-c", show, "-np"}).ended(0, "3 -np"));
}

}  // namespace
}  // namespace uma::test
