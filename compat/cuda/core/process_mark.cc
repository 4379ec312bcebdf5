#include "compat/cuda/core/process_mark.h"

#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "base/fd.h"

namespace uma::cuda::api {
namespace {

uint32_t own_pid_namespace() {
  static const uint32_t inode = [] {
    struct stat about{};
    return stat("/proc/self/ns/pid", &about) == 0 ? about.st_ino : 0;
  }();
  return inode;
}

}  // namespace

uint64_t own_process_mark() { return uint64_t{own_pid_namespace()} << 32 | getpid(); }

bool has_process_ended(uint64_t mark) {
  if (mark >> 32 != own_pid_namespace()) return false;
  // Unlike a signal, this also knows a process that has ended and has not been waited for.
  const Fd process(static_cast<int>(syscall(SYS_pidfd_open, static_cast<pid_t>(mark), 0)));
  pollfd ending{process.get(), POLLIN};
  return process ? poll(&ending, 1, 0) == 1 : errno == ESRCH;
}

}  // namespace uma::cuda::api
