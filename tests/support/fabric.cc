// Drives `uma up`, `status` and `down` as an operator would.
#include "tests/support/fabric.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/failure.h"
#include "tools/launch/files.h"

namespace uma::test {

Fabric::Fabric(const Words& options) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  const Fd reader(ends[0]);
  lifeline_.reset(ends[1]);
  // The pipe closes however the test ends.
  const Fd nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  tools::spawn({.command = {"sh", "-c", R"(read -r _; "$0" down --dir "$1/fabric"; rm -rf "$1")",
                            program("uma"), scratch_.path()},
                .input = reader.get(),
                .output = nowhere.get(),
                .errors = nowhere.get(),
                .detach = true});
  Words arguments = {"up"};
#ifdef __SANITIZE_THREAD__
  // TSan leaves this window free.
  arguments.insert(arguments.end(), {"--window", "16GiB@0x800000000"});
#endif
  arguments.insert(arguments.end(), options.begin(), options.end());
  operate(arguments);
}

Fabric::~Fabric() { EXPECT_TRUE(run_uma({"down"}, environment()).ok()); }

Environment Fabric::environment(Environment more) const {
  more["UMA_DIR"] = dir();
  return more;
}

nlohmann::json Fabric::status() const {
  return nlohmann::json::parse(operate({"status", "--json"}).out);
}

pid_t Fabric::pid(const std::string& daemon) const {
  // The record needs no manager, which a test may have stopped.
  const auto record = nlohmann::json::parse(tools::read_file(dir() + "/daemons.json").value());
  for (const auto& entry : record.at("daemons")) {
    if (entry.at("name") == daemon) return entry.at("pid");
  }
  throw Failure(UMA_ERROR_INVALID_ARGUMENT, "the fabric has no daemon " + daemon);
}

uint64_t Fabric::bytes_forwarded() const {
  const nlohmann::json planes = status().at("switches");
  uint64_t sum = 0;
  for (const auto& plane : planes) sum += plane.value("bytes_forwarded", uint64_t{0});
  return sum;
}

void Fabric::kill(const std::string& daemon) const {
  const auto process = tools::ProcessId::of(pid(daemon));
  process.signal(SIGKILL);
  ASSERT_TRUE(eventually([&] { return !process.alive(); }));
}

void Fabric::repair() const { operate({"up", "--repair"}); }

std::string Fabric::log(const std::string& daemon) const {
  return tools::read_file(dir() + "/" + daemon + ".log").value_or("");
}

Words Fabric::job(unsigned ranks, const Words& command) const {
  Words words = {"env",      "UMA_DIR=" + dir(), program("uma"), "run",
                 "--attach", "--keep-going",     "-n",           std::to_string(ranks),
                 "--"};
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

Result Fabric::run(unsigned ranks, const Words& command, const Environment& variables) const {
  return test::run(job(ranks, command), variables);
}

Result Fabric::operate(const Words& arguments) const {
  Result result = run_uma(arguments, environment());
  if (result.status == 0) return result;
  throw Failure(UMA_ERROR_NO_FABRIC, "uma " + arguments[0] + " failed: " + result.err);
}

}  // namespace uma::test
