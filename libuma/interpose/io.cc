// System calls that take one buffer.
#include <sys/socket.h>
#include <sys/stat.h>

#include "libuma/interpose/staging.h"
#include "libuma/support/next.h"

namespace uma::lib {
namespace {

off_t advanced(off_t offset, size_t bytes) { return offset + static_cast<off_t>(bytes); }

// Only a file can be asked for a second piece without waiting for data that may never come.
Flow flow_of_read(int fd, const void* buffer, size_t bytes) {
  if (bytes <= kStagingBytes || !touches_window(buffer, bytes)) return Flow::kInOnce;
  struct stat file{};
  return fstat(fd, &file) == 0 && S_ISSOCK(file.st_mode) ? Flow::kInOnce : Flow::kIn;
}

Flow flow_of_receive(int flags) {
  return (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL ? Flow::kIn : Flow::kInOnce;
}

}  // namespace

UMA_WRAPPER(ssize_t, write, int fd, const void* buffer, size_t bytes) {
  return transfer(Flow::kOut, buffer, bytes, [&](const char* piece, size_t size, size_t) {
    return UMA_NEXT(write)(fd, piece, size);
  });
}

UMA_WRAPPER(ssize_t, pwrite, int fd, const void* buffer, size_t bytes, off_t offset) {
  return transfer(Flow::kOut, buffer, bytes, [&](const char* piece, size_t size, size_t done) {
    return UMA_NEXT(pwrite)(fd, piece, size, advanced(offset, done));
  });
}
UMA_ALIAS(pwrite64, pwrite);

UMA_WRAPPER(ssize_t, send, int fd, const void* buffer, size_t bytes, int flags) {
  return transfer(Flow::kOut, buffer, bytes, [&](const char* piece, size_t size, size_t) {
    return UMA_NEXT(send)(fd, piece, size, flags);
  });
}

UMA_WRAPPER(ssize_t, sendto, int fd, const void* buffer, size_t bytes, int flags,
            const sockaddr* peer, socklen_t peer_bytes) {
  sockaddr_storage local_peer;
  if (touches_window(peer, peer_bytes) && peer_bytes <= sizeof local_peer) {
    if (!copy_or_fault(&local_peer, peer, peer_bytes)) return -1;
    peer = reinterpret_cast<const sockaddr*>(&local_peer);
  }
  return transfer(Flow::kOut, buffer, bytes, [&](const char* piece, size_t size, size_t) {
    return UMA_NEXT(sendto)(fd, piece, size, flags, peer, peer_bytes);
  });
}

UMA_WRAPPER(ssize_t, read, int fd, void* buffer, size_t bytes) {
  return transfer(
      flow_of_read(fd, buffer, bytes), buffer, bytes,
      [&](char* piece, size_t size, size_t) { return UMA_NEXT(read)(fd, piece, size); });
}

UMA_WRAPPER(ssize_t, pread, int fd, void* buffer, size_t bytes, off_t offset) {
  return transfer(Flow::kIn, buffer, bytes, [&](char* piece, size_t size, size_t done) {
    return UMA_NEXT(pread)(fd, piece, size, advanced(offset, done));
  });
}
UMA_ALIAS(pread64, pread);

UMA_WRAPPER(ssize_t, recv, int fd, void* buffer, size_t bytes, int flags) {
  return transfer(flow_of_receive(flags), buffer, bytes, [&](char* piece, size_t size, size_t) {
    return UMA_NEXT(recv)(fd, piece, size, flags);
  });
}

UMA_WRAPPER(ssize_t, recvfrom, int fd, void* buffer, size_t bytes, int flags, sockaddr* peer,
            socklen_t* peer_bytes) {
  const auto receive = [&](sockaddr* name, socklen_t* name_bytes) {
    return transfer(flow_of_receive(flags), buffer, bytes, [&](char* piece, size_t size, size_t) {
      return UMA_NEXT(recvfrom)(fd, piece, size, flags, name, name_bytes);
    });
  };
  if (peer == nullptr || peer_bytes == nullptr ||
      (!touches_window(peer, 1) && !touches_window(peer_bytes, 1))) {
    return receive(peer, peer_bytes);
  }
  sockaddr_storage name;
  socklen_t name_bytes = sizeof name;
  const ssize_t result = receive(reinterpret_cast<sockaddr*>(&name), &name_bytes);
  if (result < 0 || !copy_or_fault(peer, &name, std::min(name_bytes, *peer_bytes))) return -1;
  *peer_bytes = name_bytes;
  return result;
}

UMA_WRAPPER(ssize_t, __read_chk, int fd, void* buffer, size_t bytes, size_t capacity) {
  return wrap_read(fd, buffer, checked(bytes, capacity));
}

UMA_WRAPPER(ssize_t, __pread_chk, int fd, void* buffer, size_t bytes, off_t offset,
            size_t capacity) {
  return wrap_pread(fd, buffer, checked(bytes, capacity), offset);
}
UMA_ALIAS(__pread64_chk, __pread_chk);

UMA_WRAPPER(ssize_t, __recv_chk, int fd, void* buffer, size_t bytes, size_t capacity, int flags) {
  return wrap_recv(fd, buffer, checked(bytes, capacity), flags);
}

UMA_WRAPPER(ssize_t, __recvfrom_chk, int fd, void* buffer, size_t bytes, size_t capacity, int flags,
            sockaddr* peer, socklen_t* peer_bytes) {
  return wrap_recvfrom(fd, buffer, checked(bytes, capacity), flags, peer, peer_bytes);
}

}  // namespace uma::lib
