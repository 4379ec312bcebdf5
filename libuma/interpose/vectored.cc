// System calls that take a list of buffers. Each stays one call, on one joined buffer.
#include <sys/socket.h>
#include <sys/uio.h>

#include <climits>
#include <cstring>
#include <span>

#include "libuma/interpose/staging.h"
#include "libuma/support/next.h"

namespace uma::lib {
namespace {

// The most that Linux moves in one call.
constexpr size_t kMaxCallBytes = 0x7FFF'F000;

bool has_window() { return window_end.load(std::memory_order_relaxed) != 0; }

// The lists themselves are read through plain pointers, which trap if they are remote.
bool needs_staging(const iovec* list, size_t count, Flow flow) {
  if (!has_window() || list == nullptr || count > IOV_MAX) return false;
  bool remote = bytes_to_stage(list, count * sizeof *list, false) != 0;
  for (const iovec& part : std::span(list, count)) {
    remote |= bytes_to_stage(part.iov_base, part.iov_len, flow != Flow::kOut) != 0;
  }
  return remote;
}

bool copy_parts(std::span<const iovec> parts, char* joined, size_t bytes, Flow flow) {
  for (const iovec& part : parts) {
    const size_t size = std::min(part.iov_len, bytes);
    const bool copied = flow == Flow::kOut ? copy_or_fault(joined, part.iov_base, size)
                                           : copy_or_fault(part.iov_base, joined, size);
    if (!copied) return false;
    joined += size;
    bytes -= size;
  }
  return true;
}

template <typename Ticket>
ssize_t transfer_list(Flow flow, const iovec* list, size_t count, Ticket call) {
  if (!needs_staging(list, count, flow)) return call(list, count);
  const std::span parts(list, count);
  size_t bytes = 0;
  for (const iovec& part : parts) bytes += std::min(part.iov_len, kMaxCallBytes - bytes);
  const CallScratch scratch(bytes);
  if (scratch.data() == nullptr) return -1;
  if (flow == Flow::kOut && !copy_parts(parts, scratch.data(), bytes, flow)) return -1;
  const iovec joined{scratch.data(), bytes};
  const ssize_t result = call(&joined, 1);
  if (flow == Flow::kOut || result <= 0) return result;
  const size_t received = std::min(static_cast<size_t>(result), bytes);
  return copy_parts(parts, scratch.data(), received, flow) ? result : -1;
}

// For readv, writev and their forms with an offset and flags.
template <typename... Rest>
ssize_t transfer_file(Flow flow, ssize_t (*next)(int, const iovec*, int, Rest...), int fd,
                      const iovec* list, int count, Rest... rest) {
  return transfer_list(flow, list, static_cast<size_t>(count),
                       [&](const iovec* parts, size_t size) {
                         return next(fd, parts, static_cast<int>(size), rest...);
                       });
}

// A message's address or control data: in place if the kernel can reach it, or else a copy.
class Annex {
 public:
  Annex(void* place, size_t bytes, Flow flow)
      : place_(place), bytes_(bytes_to_stage(place, bytes, flow != Flow::kOut)), scratch_(bytes_) {
    whole_ = bytes_ == 0 || bytes_ == bytes;
  }

  void* pointer() const { return bytes_ == 0 ? place_ : scratch_.data(); }
  bool fetch() const {
    if (!whole_) errno = EFAULT;
    return whole_ && scratch_.data() != nullptr && copy_or_fault(scratch_.data(), place_, bytes_);
  }
  bool put_back() const { return copy_or_fault(place_, scratch_.data(), bytes_); }

 private:
  void* place_;
  size_t bytes_;
  CallScratch scratch_;
  bool whole_;
};

template <typename Ticket>
ssize_t transfer_message(Flow flow, msghdr* message, Ticket call) {
  if (!has_window() || message == nullptr) return call(message);
  msghdr local = *message;
  const Annex name(local.msg_name, local.msg_namelen, flow);
  const Annex control(local.msg_control, local.msg_controllen, flow);
  if (!name.fetch() || !control.fetch()) return -1;
  local.msg_name = name.pointer();
  local.msg_control = control.pointer();
  const ssize_t result =
      transfer_list(flow, local.msg_iov, local.msg_iovlen, [&](const iovec* parts, size_t count) {
        local.msg_iov = const_cast<iovec*>(parts);
        local.msg_iovlen = count;
        return call(&local);
      });
  if (flow == Flow::kOut || result < 0) return result;
  message->msg_namelen = local.msg_namelen;
  message->msg_controllen = local.msg_controllen;
  message->msg_flags = local.msg_flags;
  return name.put_back() && control.put_back() ? result : -1;
}

bool any_needs_staging(const mmsghdr* messages, unsigned count, Flow flow) {
  if (!has_window() || messages == nullptr) return false;
  if (touches_window(messages, count * sizeof *messages)) return true;
  return std::any_of(messages, messages + std::min<unsigned>(count, IOV_MAX),
                     [&](const mmsghdr& one) {
                       const msghdr& header = one.msg_hdr;
                       return touches_window(header.msg_name, header.msg_namelen) ||
                              touches_window(header.msg_control, header.msg_controllen) ||
                              needs_staging(header.msg_iov, header.msg_iovlen, flow);
                     });
}

// As in the kernel, an error is reported only if no message went through.
template <typename Ticket>
int each_message(mmsghdr* messages, unsigned count, Ticket call) {
  int done = 0;
  for (mmsghdr& message : std::span(messages, std::min<unsigned>(count, IOV_MAX))) {
    const ssize_t result = call(message.msg_hdr, done);
    if (result < 0) return done > 0 ? done : -1;
    message.msg_len = static_cast<unsigned>(result);
    ++done;
  }
  return done;
}

}  // namespace

// For writev, these are writev, pwritev and pwritev2, and the aliases pwritev64 and pwritev64v2.
#define UMA_VECTORED_WRAPPERS(name, flow)                                              \
  UMA_WRAPPER(ssize_t, name, int fd, const iovec* list, int count) {                   \
    return transfer_file(flow, UMA_NEXT(name), fd, list, count);                       \
  }                                                                                    \
  UMA_WRAPPER(ssize_t, p##name, int fd, const iovec* list, int count, off_t offset) {  \
    return transfer_file(flow, UMA_NEXT(p##name), fd, list, count, offset);            \
  }                                                                                    \
  UMA_WRAPPER(ssize_t, p##name##2, int fd, const iovec* list, int count, off_t offset, \
              int flags) {                                                             \
    return transfer_file(flow, UMA_NEXT(p##name##2), fd, list, count, offset, flags);  \
  }                                                                                    \
  UMA_ALIAS(p##name##64, p##name);                                                     \
  UMA_ALIAS(p##name##64v2, p##name##2)

UMA_VECTORED_WRAPPERS(writev, Flow::kOut);
UMA_VECTORED_WRAPPERS(readv, Flow::kIn);

UMA_WRAPPER(ssize_t, sendmsg, int fd, const msghdr* message, int flags) {
  return transfer_message(Flow::kOut, const_cast<msghdr*>(message),
                          [&](const msghdr* local) { return UMA_NEXT(sendmsg)(fd, local, flags); });
}

UMA_WRAPPER(ssize_t, recvmsg, int fd, msghdr* message, int flags) {
  return transfer_message(Flow::kIn, message,
                          [&](msghdr* local) { return UMA_NEXT(recvmsg)(fd, local, flags); });
}

UMA_WRAPPER(int, sendmmsg, int fd, mmsghdr* messages, unsigned count, int flags) {
  if (!any_needs_staging(messages, count, Flow::kOut)) {
    return UMA_NEXT(sendmmsg)(fd, messages, count, flags);
  }
  return each_message(messages, count, [&](const msghdr& message, int) {
    return wrap_sendmsg(fd, &message, flags);
  });
}

// The kernel checks a timeout only between messages; this stops at the first that would wait.
UMA_WRAPPER(int, recvmmsg, int fd, mmsghdr* messages, unsigned count, int flags,
            timespec* timeout) {
  if (!any_needs_staging(messages, count, Flow::kIn)) {
    return UMA_NEXT(recvmmsg)(fd, messages, count, flags, timeout);
  }
  const bool waits_once = (flags & MSG_WAITFORONE) != 0 || timeout != nullptr;
  return each_message(messages, count, [&](msghdr& message, int done) {
    const int patience = waits_once && done > 0 ? MSG_DONTWAIT : 0;
    return wrap_recvmsg(fd, &message, (flags & ~MSG_WAITFORONE) | patience);
  });
}

// Only the caller's side can be staged: the other list names another process's addresses.
#define UMA_PROCESS_WRAPPER(name, flow)                                                      \
  UMA_WRAPPER(ssize_t, name, pid_t pid, const iovec* list, size_t count, const iovec* other, \
              size_t other_count, unsigned long flags) {                                     \
    return transfer_list(flow, list, count, [&](const iovec* parts, size_t size) {           \
      return UMA_NEXT(name)(pid, parts, size, other, other_count, flags);                    \
    });                                                                                      \
  }

UMA_PROCESS_WRAPPER(process_vm_writev, Flow::kOut)
UMA_PROCESS_WRAPPER(process_vm_readv, Flow::kIn)

}  // namespace uma::lib
