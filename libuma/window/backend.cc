// Tries each way to get a userfaultfd, and notes why it failed.
#include "libuma/window/backend.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "libuma/support/error.h"
#include "libuma/support/file_holder.h"

namespace uma::lib {
namespace {

// The kernel's own accesses fail instead of waiting, which is what makes it need no privilege.
constexpr int kFlags = O_CLOEXEC | UFFD_USER_MODE_ONLY;

int close_keeping_errno(int fd, int result) {
  const int error = errno;
  close(fd);
  errno = error;
  return result;
}

int from_system_call() { return static_cast<int>(syscall(SYS_userfaultfd, kFlags)); }

int from_device() {
  const int device = open("/dev/userfaultfd", O_RDWR | O_CLOEXEC);
  if (device < 0) return -1;
  return close_keeping_errno(device, ioctl(device, USERFAULTFD_IOC_NEW, kFlags));
}

// With SIGBUS, the faulting thread serves itself and has its registers at hand.
int with_sigbus(int fd) {
  uffdio_api api{.api = UFFD_API, .features = UFFD_FEATURE_SIGBUS};
  if (fd < 0 || ioctl(fd, UFFDIO_API, &api) == 0) return fd;
  return close_keeping_errno(fd, -1);
}

void note(Backend& backend, const char* way, const char* result) {
  const size_t used = std::strlen(backend.detail);
  std::snprintf(backend.detail + used, sizeof backend.detail - used, "%s%s: %s",
                used == 0 ? "" : "; ", way, result);
}

bool attempt(Backend& backend, const char* way, int (*create)()) {
  backend.userfaultfd = KeptDescriptor(Fd(with_sigbus(create())));
  note(backend, way, backend.userfaultfd ? "works" : std::strerror(errno));
  return static_cast<bool>(backend.userfaultfd);
}

}  // namespace

bool under_valgrind() {
  const char* preload = std::getenv("LD_PRELOAD");
  return preload != nullptr && std::strstr(preload, "vgpreload_") != nullptr;
}

uma_status open_backend(Backend& backend) {
  const char* variable = std::getenv("UMA_TRAP");
  const std::string_view forced = variable != nullptr ? variable : "";
  backend = {.name = "sigsegv"};
  if (forced == "sigsegv") {
    note(backend, "UMA_TRAP", "forces it");
  } else if (!forced.empty() && forced != "userfaultfd") {
    return fail(UMA_ERROR_INVALID_ARGUMENT,
                "UMA_TRAP is \"%.40s\"; set it to userfaultfd or sigsegv, or unset it", variable);
  } else if (forced.empty() && under_valgrind()) {
    note(backend, "valgrind", "does not know userfaultfd");
  } else if (forced.empty() && !FileHolder::is_available()) {
    // Remote memory would read as zeros if a raw system call closed the only descriptor.
    note(backend, "close_range", std::strerror(errno));
  } else if (attempt(backend, "the userfaultfd system call", from_system_call) ||
             attempt(backend, "/dev/userfaultfd", from_device)) {
    backend.name = "userfaultfd";
  } else if (!forced.empty()) {
    return fail(UMA_ERROR_UNSUPPORTED,
                "UMA_TRAP asks for userfaultfd, which is unavailable (%s); unset it to use SIGSEGV",
                backend.detail);
  }
  return UMA_OK;
}

}  // namespace uma::lib
