#include "libuma/inspect/board.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <string_view>

#include "base/failure.h"
#include "base/fd.h"

namespace uma::lib::inspect {
namespace {

bool is_gone(int thread) { return kill(thread, 0) != 0 && errno == ESRCH; }

}  // namespace

void HoldBudget::charge(TimePoint from, TimePoint to) {
  TimePoint first{};
  if (first_.compare_exchange_strong(first, from)) first = from;
  TimePoint charged = charged_;
  while (charged < to && !charged_.compare_exchange_weak(charged, to)) {
  }
  // A holder that a debugger has stopped was not held for all that time.
  spent_ += std::clamp(to - std::max(from, charged), Duration::zero(), kLongestHold).count();
  const Duration debt = spent() - kAllowance - (to - first) / kShare;
  if (debt >= Duration::zero()) reopens_ = to + kShare * (debt + kLongestHold);
}

Board& Board::open(const char* path) {
  Fd file(::open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (file && posix_fallocate(file.get(), 0, sizeof(Board)) != 0) file = Fd();
  void* memory = mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE,
                      file ? MAP_SHARED : MAP_SHARED | MAP_ANONYMOUS, file.get(), 0);
  if (memory == MAP_FAILED) throw_errno("cannot map the schedule of --shake");
  return *static_cast<Board*>(memory);
}

Agent* Board::join(int thread) {
  for (const bool evicts : {false, true}) {
    for (uint32_t index = 0; index < kMaxAgents; ++index) {
      Agent& agent = places[index];
      int owner = agent.thread;
      if (owner != 0 && !(evicts && is_gone(owner))) continue;
      if (!agent.thread.compare_exchange_strong(owner, thread)) continue;
      for (uint32_t count = used;
           count <= index && !used.compare_exchange_weak(count, index + 1);) {
      }
      return &agent;
    }
  }
  return nullptr;
}

void Board::leave(Agent& agent) {
  agent.priority = 0;
  agent.thread = 0;
}

// Raw calls, since libuma_order takes a read for a message. Where the kernel names no wait, every
// thread that exists is going.
ThreadState look_at_thread(int thread) {
  constexpr std::string_view kEnd = "/wchan";
  std::array<char, 32> path{"/proc/"};
  char* digits = path.data() + std::string_view(path.data()).size();
  kEnd.copy(std::to_chars(digits, path.end() - kEnd.size() - 1, thread).ptr, kEnd.size());
  const long file = syscall(SYS_openat, AT_FDCWD, path.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return is_gone(thread) ? ThreadState::kGone : ThreadState::kGoing;
  std::array<char, 64> name{};
  const long bytes = syscall(SYS_read, file, name.data(), name.size());
  syscall(SYS_close, file);
  const std::string_view wait(name.data(), std::max(bytes, 0L));
  for (const std::string_view way :
       {"futex", "poll", "select", "pipe", "wait", "stop", "sig", "unix", "accept", "hrtimeout"}) {
    if (wait.find(way) != std::string_view::npos) return ThreadState::kBlocked;
  }
  return ThreadState::kGoing;
}

}  // namespace uma::lib::inspect
