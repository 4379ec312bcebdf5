// Output goes to files in memory, so a command never blocks on a test that is not reading.
#include "tests/support/process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "tests/support/scratch.h"
#include "tools/launch/files.h"

namespace uma::test {
namespace {

Fd make_capture() {
  Fd file(memfd_create("output", MFD_CLOEXEC));
  // Several ranks write at once.
  fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

std::string captured(const Fd& file) {
  return tools::read_file("/proc/self/fd/" + std::to_string(file.get())).value_or("");
}

}  // namespace

testing::AssertionResult Result::ended(int expected, const std::string& text) const {
  if (status == expected && (out + err).find(text) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "expected status " << expected << " and \"" << text
                                     << "\", got status " << status << "\n--- output\n"
                                     << out << "--- errors\n"
                                     << err;
}

Process::Process(const Words& command, const Environment& variables)
    : out_(make_capture()), err_(make_capture()) {
  tools::Spawn spec{.command = command, .input = -1, .output = out_.get(), .errors = err_.get()};
  for (const auto& [name, value] : variables) spec.environment[name] = value;
  pid_ = tools::spawn(spec);
  // The child does the same; whichever is first, the group exists on return.
  setpgid(pid_, pid_);
}

Process::~Process() {
  if (!running()) return;
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) const {
  if (!status_) kill(pid_, number);
}

bool Process::running() {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, WNOHANG) == pid_) status_ = tools::shell_status(status);
  return !status_;
}

std::string Process::out() const { return captured(out_); }

std::string Process::err() const { return captured(err_); }

bool Process::wait_for_output(const std::string& text, Duration deadline) {
  const auto printed = [&] { return (out() + err()).find(text) != std::string::npos; };
  eventually([&] { return !running() || printed(); }, deadline);
  return printed();
}

Result Process::wait(Duration deadline) {
  eventually([this] { return !running(); }, deadline);
  return {status_.value_or(-1), out(), err()};
}

Result run(const Words& command, const Environment& variables, Duration deadline) {
  return Process(command, variables).wait(deadline);
}

Words uma_command(const Words& arguments) {
  Words command = {program("uma")};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

Result run_uma(const Words& arguments, const Environment& variables) {
  return run(uma_command(arguments), variables);
}

bool eventually(const std::function<bool()>& condition, Duration deadline) {
  const TimePoint end = Clock::now() + deadline;
  for (Duration pause = 1ms; !condition(); pause = std::min<Duration>(2 * pause, 20ms)) {
    if (Clock::now() >= end) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace uma::test
