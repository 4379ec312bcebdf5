// fork and exec, and what /proc says of a process.
#include "tools/launch/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <set>
#include <sstream>

#include "base/failure.h"
#include "tools/launch/files.h"

namespace uma::tools {
namespace {

// The numbers among a folder's entries.
std::set<int> list_numbers(const char* folder) {
  std::set<int> numbers;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    if (std::isdigit(static_cast<unsigned char>(name[0]))) numbers.insert(std::stoi(name));
  }
  return numbers;
}

std::vector<char*> pointers_to(const Words& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = const_cast<char*>(words[i].c_str());
  return pointers;
}

// Runs between fork and exec, so it allocates nothing.
void prepare_child(const Spawn& spec, pid_t parent, const std::set<int>& unwanted_fds) {
  if (spec.detach) {
    setsid();
  } else {
    setpgid(0, spec.group);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
  }
  dup2(spec.input < 0 ? open("/dev/null", O_RDONLY | O_CLOEXEC) : spec.input, STDIN_FILENO);
  dup2(spec.output, STDOUT_FILENO);
  dup2(spec.errors, STDERR_FILENO);
  for (const int fd : unwanted_fds) {
    if (fd > STDERR_FILENO) close(fd);
  }
  // The metrics server has this process ignore it, which would outlast exec.
  signal(SIGPIPE, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

struct Stat {
  char state = 'X';
  pid_t parent = 0;
  std::string start_ticks;
};

Stat read_stat(pid_t pid) {
  Stat stat;
  const std::string text = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  if (text.empty()) return stat;
  // The second field is the program's name, which may hold anything.
  std::istringstream fields(text.substr(text.rfind(')') + 1));
  fields >> stat.state >> stat.parent;
  for (int field = 5; field <= 22; ++field) fields >> stat.start_ticks;
  return stat;
}

std::string birth_of(const Stat& stat) {
  static const std::string boot = read_file("/proc/sys/kernel/random/boot_id").value_or("");
  return stat.start_ticks.empty() ? "" : boot.substr(0, boot.find('\n')) + "/" + stat.start_ticks;
}

bool runnable(const std::string& path) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) return false;
  errno = EISDIR;
  return !S_ISDIR(info.st_mode) && access(path.c_str(), X_OK) == 0;
}

}  // namespace

Environment current_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const char* equals = std::strchr(*entry, '=');
    if (equals != nullptr) environment.emplace(std::string(*entry, equals - *entry), equals + 1);
  }
  return environment;
}

std::string variable_or(const char* name, const std::string& fallback) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

std::optional<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos)
    return runnable(name) ? std::optional(name) : std::nullopt;
  std::istringstream folders(variable_or("PATH", "/bin:/usr/bin") + ':');
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string candidate = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    if (runnable(candidate)) return candidate;
  }
  errno = ENOENT;
  return std::nullopt;
}

pid_t spawn(const Spawn& spec) {
  Words variables;
  variables.reserve(spec.environment.size());
  for (const auto& [name, value] : spec.environment) {
    variables.push_back(fmt::format("{}={}", name, value));
  }
  const std::vector<char*> arguments = pointers_to(spec.command);
  const std::vector<char*> environment = pointers_to(variables);
  const std::set<int> unwanted_fds =
      spec.inherit_fds ? std::set<int>() : list_numbers("/proc/self/fd");
  const std::string complaint = fmt::format("uma: cannot run {}: ", spec.command.at(0));

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw_errno("cannot start " + spec.command[0] + " (see ulimit -u)");
  if (child > 0) return child;
  prepare_child(spec, parent, unwanted_fds);
  execvpe(arguments[0], arguments.data(), environment.data());
  const int error = errno;
  write_error(complaint);
  write_error(strerror(error));
  write_error("\n");
  _exit(error == ENOENT ? 127 : 126);
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

std::string describe_end(int wait_status) {
  if (!WIFSIGNALED(wait_status))
    return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  return fmt::format("was killed by signal {} ({})", WTERMSIG(wait_status),
                     strsignal(WTERMSIG(wait_status)));
}

ProcessId ProcessId::of(pid_t pid) { return {pid, birth_of(read_stat(pid))}; }

bool ProcessId::alive() const {
  const Stat stat = read_stat(pid);
  return stat.state != 'Z' && stat.state != 'X' && birth_of(stat) == birth;
}

void ProcessId::signal(int number) const {
  if (alive()) kill(pid, number);
}

std::vector<pid_t> list_children() {
  std::vector<pid_t> children;
  const pid_t self = getpid();
  for (const pid_t pid : list_numbers("/proc")) {
    if (read_stat(pid).parent == self) children.push_back(pid);
  }
  return children;
}

}  // namespace uma::tools
