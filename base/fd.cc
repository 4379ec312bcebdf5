#include "base/fd.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

#include "base/failure.h"

namespace uma {
namespace {

// A socket address for any path: a long one goes through a descriptor of its folder.
class UnixAddress {
 public:
  explicit UnixAddress(std::string path) {
    if (const size_t slash = path.rfind('/');
        path.size() >= sizeof address_.sun_path && slash != std::string::npos) {
      folder_.reset(open(path.substr(0, slash).c_str(), O_PATH | O_CLOEXEC));
      path = "/proc/self/fd/" + std::to_string(folder_.get()) + path.substr(slash);
    }
    path.copy(address_.sun_path, sizeof address_.sun_path - 1);
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }

 private:
  Fd folder_;
  sockaddr_un address_{.sun_family = AF_UNIX};
};

struct alignas(cmsghdr) FdSpace {
  std::byte bytes[CMSG_SPACE(kMaxFdsPerMessage * sizeof(int))];
};

}  // namespace

void Fd::reset(int fd) {
  const int error = errno;
  // close() is a cancellation point, and a destructor must not be one.
  if (fd_ >= 0) syscall(SYS_close, fd_);
  fd_ = fd;
  errno = error;
}

Fd make_sealed_memfd(const char* name, size_t bytes) {
  Fd fd(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!fd || ftruncate(fd.get(), static_cast<off_t>(bytes)) != 0 ||
      fcntl(fd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    throw_errno(std::string("cannot create the memory file ") + name);
  }
  return fd;
}

Fd make_doorbell() {
  Fd fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!fd) throw_errno("cannot create an eventfd");
  return fd;
}

void ring_doorbell(int fd) {
  const eventfd_t one = 1;
  syscall(SYS_write, fd, &one, sizeof one);  // which is no cancellation point
}

void clear_doorbell(int fd) {
  eventfd_t count = 0;
  // Whoever shares the doorbell can make it blocking; this flag is ours alone.
  const iovec part{&count, sizeof count};
  if (preadv2(fd, &part, 1, -1, RWF_NOWAIT) < 0 && errno != EAGAIN) eventfd_read(fd, &count);
}

Fd listen_unix(const std::string& path) {
  if (connect_unix(path)) throw Failure(UMA_ERROR_SYSTEM, "another process listens on " + path);
  if (errno == ECONNREFUSED) unlink(path.c_str());
  Fd fd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!fd || bind(fd.get(), UnixAddress(path).get(), sizeof(sockaddr_un)) != 0 ||
      listen(fd.get(), SOMAXCONN) != 0) {
    throw_errno("cannot listen on " + path);
  }
  return fd;
}

Fd connect_unix(const std::string& path) {
  // A stopped listener's backlog fills up, and a blocking connect would then wait for ever.
  Fd fd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const UnixAddress address(path);
  if (fd && (connect(fd.get(), address.get(), sizeof(sockaddr_un)) != 0 ||
             fcntl(fd.get(), F_SETFL, 0) != 0)) {
    fd.reset();
  }
  return fd;
}

bool send_message(int socket, Bytes message, std::span<const int> fds) {
  UMA_ASSERT(fds.size() <= kMaxFdsPerMessage);
  iovec part{const_cast<std::byte*>(message.data()), message.size()};
  msghdr header{.msg_iov = &part, .msg_iovlen = 1};
  FdSpace space{};
  if (!fds.empty()) {
    header.msg_control = &space;
    header.msg_controllen = CMSG_SPACE(fds.size_bytes());
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(fds.size_bytes());
    std::memcpy(CMSG_DATA(rights), fds.data(), fds.size_bytes());
  }
  return TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL)) >= 0;
}

ptrdiff_t receive_message(int socket, MutableBytes message, std::vector<Fd>* fds) {
  iovec part{message.data(), message.size()};
  msghdr header{.msg_iov = &part, .msg_iovlen = 1};
  FdSpace space;
  if (fds != nullptr) {
    header.msg_control = &space;
    header.msg_controllen = sizeof space;
  }
  const ptrdiff_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC));
  if (size < 0) return size;
  for (cmsghdr* part_fds = CMSG_FIRSTHDR(&header); part_fds != nullptr;
       part_fds = CMSG_NXTHDR(&header, part_fds)) {
    if (part_fds->cmsg_level != SOL_SOCKET || part_fds->cmsg_type != SCM_RIGHTS) continue;
    Reader list(
        {reinterpret_cast<std::byte*>(CMSG_DATA(part_fds)), part_fds->cmsg_len - CMSG_LEN(0)});
    for (int fd = -1; list.read(fd);) fds->emplace_back(fd);
  }
  if ((header.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) != 0) {
    errno = (header.msg_flags & MSG_TRUNC) != 0 ? EMSGSIZE : EMFILE;
    return -1;
  }
  return size;
}

Fd duplicate(int fd) {
  Fd copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  if (!copy) throw_errno("cannot duplicate a descriptor");
  return copy;
}

void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace uma
