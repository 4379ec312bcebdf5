// uma top: shows what a fabric is doing now.
#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/fd.h"
#include "tools/commands.h"
#include "tools/launch/manager.h"
#include "tools/launch/process.h"
#include "tools/options/manager_options.h"
#include "tools/text/text.h"
#include "tools/watch/basis.h"
#include "tools/watch/screen.h"

namespace uma::tools {
namespace {

using Line = Screen::Line;

constexpr Duration kMinInterval = 50ms;
constexpr Duration kAnswerLimit = 3s;
constexpr size_t kRowsInPlainForm = 200;

struct TopArguments {
  ManagerOptions manager;
  Duration interval = 1s;
  bool once = false;
};

// Whether a daemon that gave no counters gives them again, with all that it has ever counted.
bool any_resumed(const Json& before, const Json& now) {
  const auto resumed = [&](const char* list, const char* key) {
    return std::ranges::any_of(before.at(list), [&](const Json& old) {
      if (old.at("state") != "absent" && old.at("state") != "unresponsive") return false;
      return std::ranges::any_of(now.at(list), [&](const Json& entry) {
        return entry.at(key) == old.at(key) && entry.at("state") != old.at("state");
      });
    });
  };
  return resumed("nodes", "id") || resumed("switches", "plane");
}

// The last two looks at the fabric.
class View {
 public:
  explicit View(const Manager& manager) : manager_(manager), now_(manager.status()) {
    before_ = now_;
  }

  void look(Duration limit) {
    before_ = std::exchange(now_, manager_.status(limit));
    if (Basis::of(before_) != Basis::of(now_) || any_resumed(before_, now_)) before_ = now_;
  }

  std::vector<Line> lines(size_t max_rows) {
    Json recent = now_;
    subtract(recent, before_);
    const double seconds =
        (now_.at("time_us").get<double>() - before_.at("time_us").get<double>()) / 1e6;
    return Screen(Snapshot(now_), Snapshot(recent), std::max(seconds, 1e-3), max_rows, symbolizer_)
        .lines;
  }

 private:
  const Manager& manager_;
  Json now_;
  Json before_;
  Symbolizer symbolizer_;
};

// The alternate screen, with keys read as they come. It takes the signals that would leave it so.
class Terminal {
 public:
  enum class Event { kTimeout, kRedraw, kQuit };

  Terminal() {
    sigset_t taken;
    sigemptyset(&taken);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH}) {
      sigaddset(&taken, signal);
    }
    sigprocmask(SIG_BLOCK, &taken, nullptr);
    signals_.reset(signalfd(-1, &taken, SFD_CLOEXEC));
    enter();
  }
  ~Terminal() { leave(); }

  winsize size() const {
    winsize size{};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size.ws_row != 0 && size.ws_col != 0 ? size : winsize{24, 80};
  }

  void draw(const std::vector<Line>& lines) const {
    constexpr std::array kStyles{"0", "1", "7", "31"};
    const winsize room = size();
    std::string frame = "\x1b[H";
    for (size_t row = 0; row < std::min<size_t>(lines.size(), room.ws_row); ++row) {
      std::string text = printable(lines[row].text, room.ws_col);
      if (lines[row].style == Line::kHeading) text.append(room.ws_col - columns_of(text), ' ');
      frame += fmt::format("\x1b[{};1H\x1b[2K\x1b[{}m{}\x1b[0m", row + 1, kStyles[lines[row].style],
                           text);
    }
    if (lines.size() < room.ws_row) frame += fmt::format("\x1b[{};1H\x1b[J", lines.size() + 1);
    put(frame);
  }

  Event wait(TimePoint deadline) {
    std::array<pollfd, 2> sources{
        {{signals_.get(), POLLIN, 0}, {has_keys_ ? STDIN_FILENO : -1, POLLIN, 0}}};
    const Duration left = std::clamp<Duration>(deadline - Clock::now(), 0s, 1h);
    if (poll(sources.data(), sources.size(), static_cast<int>(left / 1ms)) == 0)
      return Event::kTimeout;
    if (char key = 'q';
        sources[1].revents != 0 && (read(STDIN_FILENO, &key, 1) <= 0 || key == 'q')) {
      return Event::kQuit;
    }
    signalfd_siginfo info{};
    if (sources[0].revents == 0 || read(signals_.get(), &info, sizeof info) <= 0)
      return Event::kRedraw;
    if (info.ssi_signo == SIGTSTP) {
      leave();
      raise(SIGSTOP);
      enter();
    }
    return info.ssi_signo == SIGTSTP || info.ssi_signo == SIGWINCH ? Event::kRedraw : Event::kQuit;
  }

 private:
  static void put(std::string_view text) {
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
  }
  void enter() {
    has_keys_ = tcgetattr(STDIN_FILENO, &saved_) == 0;
    termios raw = saved_;
    raw.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    if (has_keys_) tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    // Without wrapping, a name in wide characters cannot spill into the next row.
    put("\x1b[?1049h\x1b[?25l\x1b[?7l");
  }
  void leave() const {
    put("\x1b[?7h\x1b[?25h\x1b[?1049l");
    if (has_keys_) tcsetattr(STDIN_FILENO, TCSANOW, &saved_);
  }

  Fd signals_;
  termios saved_{};
  bool has_keys_ = false;
};

int show_live(View& view, Duration interval) {
  Terminal terminal;
  std::string trouble;
  for (TimePoint due = Clock::now() + std::min<Duration>(interval, 250ms);;) {
    std::vector<Line> lines = view.lines(terminal.size().ws_row);
    lines[0].text += " (q quits)";
    if (!trouble.empty()) lines[0] = {"No news: " + printable(trouble), Line::kTrouble};
    terminal.draw(lines);
    const Terminal::Event event = terminal.wait(due);
    if (event == Terminal::Event::kQuit) return 0;
    if (event == Terminal::Event::kRedraw) continue;
    try {
      view.look(kAnswerLimit);
      trouble.clear();
    } catch (const Failure& failure) {
      trouble = failure.what();
    }
    due = Clock::now() + interval;
  }
}

int top(const TopArguments& options) {
  if (options.interval < kMinInterval) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, "--interval is at least 0.05 s");
  }
  const Manager manager = options.manager.find();
  View view(manager);
  if (!options.once && isatty(STDOUT_FILENO) != 0 && variable_or("TERM", "dumb") != "dumb") {
    return show_live(view, options.interval);
  }
  std::this_thread::sleep_for(options.interval);
  view.look(kCallLimit);
  for (const Line& line : view.lines(kRowsInPlainForm)) fmt::print("{}\n", line.text);
  return 0;
}

}  // namespace

void declare_top(Command uma) {
  Command command = uma.subcommand("top", "Show what a fabric is doing, live");
  auto& options = command.make<TopArguments>();
  options.manager.declare(command);
  command.seconds("--interval", options.interval, "The time that each screen covers (1)");
  command.flag("--once", options.once, "Print one screen as plain text, as without a terminal");
  command.action([&options] { return top(options); });
}

}  // namespace uma::tools
