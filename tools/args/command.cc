// The one file that uses CLI11.
#include "tools/args/command.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <map>

#include "base/failure.h"
#include "topology/quantity.h"

namespace uma::tools {
namespace {

using Words = std::vector<std::string>;

[[noreturn]] void refuse_word(const CLI::App& app, const std::string& word) {
  const bool is_option = word.starts_with('-');
  Words names;
  if (is_option) {
    for (const CLI::Option* option : app.get_options()) {
      for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
    }
  } else {
    for (const CLI::App* command : app.get_subcommands({})) {
      if (!command->get_group().empty()) names.push_back(command->get_name());
    }
  }
  if (names.empty()) refuse(fmt::format("{} takes no argument {}", app.get_name(), quote(word)));
  const std::vector<std::string_view> choices(names.begin(), names.end());
  refuse(fmt::format("unknown {} {}; {}", is_option ? "option" : "command", quote(word),
                     suggest(word.substr(0, word.find('=')), choices)));
}

}  // namespace

void refuse(const std::string& sentence) { throw Failure(UMA_ERROR_INVALID_ARGUMENT, sentence); }

struct Command::Shared {
  std::vector<std::shared_ptr<void>> options;
  std::map<const CLI::App*, std::function<int()>> actions;
  std::map<const CLI::App*, Words*> programs;

  // mpirun's users type -np, which CLI11 would read as -n p. The program's own words stay.
  void translate_np(const CLI::App& root, Words& words) const {
    const CLI::App* app = &root;
    for (size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
      std::string& word = words[i];
      if ((word == "-np" || word == "--np") && app->get_option_no_throw("-n")) word = "-n";
      if (word.starts_with('-')) {
        const CLI::Option* option = app->get_option_no_throw(word);
        if (option != nullptr && option->get_items_expected_min() > 0) ++i;
      } else if (programs.contains(app)) {
        return;
      } else {
        for (const CLI::App* inner : app->get_subcommands({})) {
          if (inner->get_name() == word) app = inner;
        }
      }
    }
  }

  // Returns the innermost command named. CLI11 never sees the words after "--": it would split
  // those in brackets.
  CLI::App* parse(CLI::App& root, const Words& words) {
    const auto dashes = std::ranges::find(words, "--");
    root.parse(Words(std::reverse_iterator(dashes), words.rend()));
    CLI::App* app = &root;
    for (; !app->get_subcommands().empty(); app = app->get_subcommands().front()) {
      if (!app->remaining().empty()) refuse_word(*app, app->remaining().front());
    }
    Words rest = app->remaining();
    const bool wants_program = programs.contains(app);
    if (!rest.empty() && (!wants_program || rest[0].starts_with('-'))) refuse_word(*app, rest[0]);
    if (dashes != words.end())
      rest.insert(rest.end(), dashes + (rest.empty() ? 1 : 0), words.end());
    if (!wants_program && !rest.empty()) refuse_word(*app, rest[0]);
    if (wants_program && rest.empty()) {
      refuse(fmt::format("name a program: uma {} [OPTIONS] -- COMMAND...", app->get_name()));
    }
    if (wants_program) *programs[app] = rest;
    return app;
  }
};

int Command::main(int argc, char** argv, const std::function<void(Command)>& declare) {
  CLI::App root("Emulates a scale-up memory fabric.", "uma");
  root.allow_extras()->require_subcommand(0, 1);
  root.get_formatter()->column_width(32);
  Shared shared;
  declare(Command(shared, root));
  Words words(argv + 1, argv + argc);
  // CLI11 gives the help of the innermost command named, wherever the flag stands.
  if (!words.empty() && words.front() == "help") words.front() = "--help";
  CLI::App* app = nullptr;
  try {
    shared.translate_np(root, words);
    app = shared.parse(root, words);
  } catch (const CLI::Success& request) {
    return root.exit(request);
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "uma: {}\n", error.what());
    return kExitUsage;
  }
  // `uma` alone has an action only for --version.
  if (shared.actions.contains(app) && (app != &root || argc > 1)) return shared.actions[app]();
  fmt::print(stderr, "{}", root.help());
  return kExitUsage;
}

Command Command::subcommand(const std::string& name, const std::string& description) {
  CLI::App* app = app_->add_subcommand(name, description);
  app->group(description.empty() ? "" : "Commands");
  return {*shared_, *app};
}

Command Command::section(const std::string& heading) const {
  Command copy = *this;
  copy.heading_ = heading;
  return copy;
}

void Command::keep(std::shared_ptr<void> options) {
  shared_->options.push_back(std::move(options));
}

void Command::flag(const std::string& names, bool& target, const std::string& help) {
  app_->add_flag_callback(names, [&target] { target = true; }, help)->group(heading_);
}

void Command::flag(const std::string& names, const Setter& set, const std::string& help) {
  // CLI11 stands "true" in for a flag's missing value.
  const auto set_each = [set](const std::string& text) { set(text == "true" ? "" : text); };
  app_->add_flag(names, help)->each(set_each)->group(heading_);
}

void Command::option(const std::string& names, const std::string& value, const Setter& set,
                     const std::string& help) {
  const auto set_each = [set](const CLI::results_t& texts) {
    for (const std::string& text : texts) set(text);
    return true;
  };
  app_->add_option(names, set_each, help)->type_name(value)->group(heading_)->take_all();
}

void Command::text(const std::string& names, const std::string& value, std::string& target,
                   const std::string& help) {
  option(names, value, [&target](const std::string& text) { target = text; }, help);
}

void Command::count(const std::string& names, const std::string& value, unsigned& target,
                    unsigned min, unsigned max, const std::string& help) {
  const auto set = [=, &target](const std::string& text) {
    const auto number = parse_whole(text);
    if (!number || *number < min || *number > max) {
      refuse(fmt::format("{} must be a whole number from {} to {}, not {}",
                         names.substr(0, names.find(',')), min, max, quote(text)));
    }
    target = static_cast<unsigned>(*number);
  };
  option(names, value, set, help);
}

void Command::seconds(const std::string& names, Duration& target, const std::string& help) {
  const auto set = [names, &target](const std::string& text) {
    constexpr double kYearNs = 365 * 86'400e9;
    const auto ns = parse_nanoseconds(text, 1e9);
    if (!ns || *ns < 1 || *ns > kYearNs) {
      refuse(fmt::format("{} must be a time above 0 and under a year, such as 30 or 5min, not {}",
                         names, quote(text)));
    }
    target = from_seconds(*ns / 1e9);
  };
  option(names, "S", set, help);
}

void Command::program(Words& target) {
  app_->prefix_command();
  app_->footer("The program and its arguments follow the options: -- COMMAND...");
  shared_->programs[app_] = &target;
}

void Command::action(std::function<int()> run) { shared_->actions[app_] = std::move(run); }

}  // namespace uma::tools
