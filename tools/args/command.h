// Declares commands and their options. It keeps CLI11's headers out of other files.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/clock.h"

namespace CLI {
class App;
}

namespace uma::tools {

// `uma` was used wrongly.
inline constexpr int kExitUsage = 2;

// Throws a Failure for a bad argument.
[[noreturn]] void refuse(const std::string& sentence);

// A handle to one command. `names` is "--long" or "-s,--long"; `value` names the value in the help.
class Command {
 public:
  using Setter = std::function<void(const std::string&)>;

  // Parses the arguments, runs the chosen action, and returns the exit status.
  static int main(int argc, char** argv, const std::function<void(Command)>& declare);

  // With no description, the help leaves it out.
  Command subcommand(const std::string& name, const std::string& description);
  // The same command; its options are listed under `heading`.
  Command section(const std::string& heading) const;

  // Storage for option values, which lasts as long as the command.
  template <class Options>
  Options& make() {
    auto options = std::make_shared<Options>();
    keep(options);
    return *options;
  }

  void flag(const std::string& names, bool& target, const std::string& help);
  // A flag that may have "=VALUE" attached. `set` gets that value, or nothing.
  void flag(const std::string& names, const Setter& set, const std::string& help);
  // `set` is called for each use, and throws a Failure for a bad value.
  void option(const std::string& names, const std::string& value, const Setter& set,
              const std::string& help);
  // A name with no dashes is a positional argument.
  void text(const std::string& names, const std::string& value, std::string& target,
            const std::string& help);
  void count(const std::string& names, const std::string& value, unsigned& target, unsigned min,
             unsigned max, const std::string& help);
  // Seconds, unless a unit is given.
  void seconds(const std::string& names, Duration& target, const std::string& help);
  // Requires a program and its arguments after the options, and takes them as they are.
  void program(std::vector<std::string>& target);

  // Runs if this is the innermost command named. It returns the exit status, or throws a Failure.
  void action(std::function<int()> run);

 private:
  struct Shared;
  Command(Shared& shared, CLI::App& app) : shared_(&shared), app_(&app) {}
  void keep(std::shared_ptr<void> options);

  Shared* shared_;
  CLI::App* app_;
  std::string heading_ = "Options";
};

}  // namespace uma::tools
