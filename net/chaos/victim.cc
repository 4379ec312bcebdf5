// Signals, a timer that wakes a stopped process, and exec.
#include "net/chaos/victim.h"

#include <unistd.h>

#include <csignal>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <optional>
#include <thread>
#include <vector>

#include "base/log/log.h"
#include "net/chaos/link_faults.h"

namespace uma::chaos {
namespace {

std::string& listen_address() {
  static std::string address;
  return address;
}

// The kernel sends the SIGCONT, and repeats it in case it came before the stop.
void freeze(Duration duration) {
  sigevent wake{};
  wake.sigev_notify = SIGEV_SIGNAL;
  wake.sigev_signo = SIGCONT;
  const itimerspec when{.it_interval = {0, 10'000'000},
                        .it_value = {duration / 1s, duration % 1s / 1ns}};
  // A timer does not repeat a signal that is ignored.
  const auto before = std::signal(SIGCONT, [](int) {});
  timer_t timer{};
  if (timer_create(CLOCK_MONOTONIC, &wake, &timer) != 0) throw_errno("cannot make a timer");
  if (duration > 0s && timer_settime(timer, 0, &when, nullptr) == 0) raise(SIGSTOP);
  timer_delete(timer);
  std::signal(SIGCONT, before);
}

std::vector<std::string> own_arguments() {
  std::vector<std::string> words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) {
    const bool replaced = !words.empty() && words.back() == "--listen" && !listen_address().empty();
    words.push_back(replaced ? listen_address() : word);
  }
  return words;
}

// To its peers this is a crash. It keeps its process ID, so whoever started it still owns it.
[[noreturn]] void restart(Duration downtime) {
  std::vector<std::string> words = own_arguments();
  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  std::error_code error;
  const std::string program = std::filesystem::read_symlink("/proc/self/exe", error);
  for (const int number : {SIGTERM, SIGINT}) std::signal(number, SIG_DFL);
  closefrom(STDERR_FILENO + 1);
  std::this_thread::sleep_for(downtime);
  execv(program.c_str(), arguments.data());
  execv("/proc/self/exe", arguments.data());  // the file has been replaced since
  _exit(1);
}

void inflict(const Order& order, TimePoint now) {
  if (is_link_fault(order.fault)) return start_link_fault(order, now);
  if (order.fault == Fault::kFreeze) return freeze(order.lasts());
  if (order.fault == Fault::kRestart) restart(order.lasts());
  raise(SIGKILL);
  _exit(128 + SIGKILL);  // the first process of a container ignores its own SIGKILL
}

// Replies leave as deferred work, and what is posted from there runs once all of that is done.
void after_replies(Loop& loop, std::function<void()> work) {
  const auto step = std::make_shared<std::optional<Deferred>>();
  step->emplace(loop,
                [&loop, step, work = std::move(work)] {
                  loop.post([step, work] {
                    step->reset();
                    work();
                  });
                })
      .schedule();
}

}  // namespace

void inflict_on_self(Loop& loop, const Order& order) {
  if (order.fault == Fault::kHeal) return end_link_faults();
  if (is_link_fault(order.fault) && order.wire != kControlWire && !order.and_control) {
    return start_link_fault(order, loop.now());
  }
  if (order.for_programs || (order.fault > Fault::kRestart && !is_link_fault(order.fault))) {
    throw Failure(UMA_ERROR_UNSUPPORTED, "this daemon has no such fault");
  }
  after_replies(loop, [&loop, order] {
    try {
      inflict(order, loop.now());
    } catch (const Failure& failure) {
      log::warning("chaos: {}", failure.what());
    }
  });
}

void keep_listen_address(const std::string& address) { listen_address() = address; }

}  // namespace uma::chaos
