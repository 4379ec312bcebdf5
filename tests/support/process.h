// Runs commands with a deadline, and captures what they print.
#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "base/clock.h"
#include "base/fd.h"
#include "tools/launch/process.h"

namespace uma::test {

using tools::Environment;
using tools::Words;

inline constexpr Duration kDeadline = 90s;

struct Result {
  int status = -1;  // As a shell gives it; -1 if the deadline came first.
  std::string out;
  std::string err;

  // Status 0: EXPECT_TRUE(result.ok()). A failure shows all the output.
  testing::AssertionResult ok() const { return ended(0, ""); }
  // That status, with `text` somewhere in either stream.
  testing::AssertionResult ended(int expected, const std::string& text) const;
};

// A command in a process group of its own, which is killed if it outlives this object.
class Process {
 public:
  // `variables` are added to the test's own.
  explicit Process(const Words& command, const Environment& variables = {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t pid() const { return pid_; }
  void signal(int number) const;
  bool running();
  // What it has printed so far.
  std::string out() const;
  std::string err() const;
  // False if it ends, or the deadline comes, before either stream holds `text`.
  bool wait_for_output(const std::string& text, Duration deadline = kDeadline);
  Result wait(Duration deadline = kDeadline);

 private:
  Fd out_;
  Fd err_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

Result run(const Words& command, const Environment& variables = {}, Duration deadline = kDeadline);
// The built `uma`, with these arguments.
Words uma_command(const Words& arguments);
Result run_uma(const Words& arguments, const Environment& variables = {});

// Polls until the condition holds. False if the deadline comes first.
bool eventually(const std::function<bool()>& condition, Duration deadline = kDeadline);

}  // namespace uma::test
