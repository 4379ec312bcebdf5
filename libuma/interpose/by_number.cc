// Hands syscall()'s reads, writes and closes to the wrappers of those calls.
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <type_traits>
#include <utility>

#include "libuma/interpose/system_calls.h"
#include "libuma/support/kept_fd.h"
#include "libuma/support/scoped.h"
#include "libuma/window/window.h"

namespace uma::lib {
namespace {

template <class T>
T word_as(long word) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(word);
  } else {
    return static_cast<T>(word);
  }
}

template <class Result, class... Types>
long call_with(Result (*function)(Types...), const CallWords& words) {
  return [&]<size_t... Index>(std::index_sequence<Index...>) {
    return function(word_as<Types>(words[Index])...);
  }(std::index_sequence_for<Types...>());
}

// A program may define these newer functions itself, by way of syscall(). That call goes straight
// to the kernel.
template <class Function>
std::optional<long> call_unless_inside(Function* function, const CallWords& words) {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local bool is_inside = false;
  if (is_inside) return std::nullopt;
  const Scoped inside(is_inside, true);
  return call_with(function, words);
}

}  // namespace

// libc's names are the wrappers', wherever syscall() is libuma's.
std::optional<long> transfer_by_number(long number, const CallWords& words) {
  // The kernel takes an offset in two halves, of which the second is unused.
  const CallWords with_flags = {words[0], words[1], words[2], words[3], words[5]};
  switch (number) {
    case SYS_readv:
      return call_with(readv, words);
    case SYS_writev:
      return call_with(writev, words);
    case SYS_preadv:
      return call_with(preadv, words);
    case SYS_pwritev:
      return call_with(pwritev, words);
    case SYS_preadv2:
      return call_with(preadv2, with_flags);
    case SYS_pwritev2:
      return call_with(pwritev2, with_flags);
    case SYS_sendto:
      return call_with(sendto, words);
    case SYS_recvfrom:
      return call_with(recvfrom, words);
    case SYS_sendmsg:
      return call_with(sendmsg, words);
    case SYS_recvmsg:
      return call_with(recvmsg, words);
    case SYS_sendmmsg:
      return call_with(sendmmsg, words);
    case SYS_recvmmsg:
      return call_with(recvmmsg, words);
    case SYS_process_vm_readv:
      return call_unless_inside(process_vm_readv, words);
    case SYS_process_vm_writev:
      return call_unless_inside(process_vm_writev, words);
    case SYS_close:
      if (is_kept(word_as<int>(words[0]))) return call_with(close, words);
      break;
    case SYS_close_range:
      return call_unless_inside(close_range, words);
#ifdef SYS_dup2
    case SYS_dup2:
      return call_with(dup2, words);
#endif
    case SYS_dup3:
      return call_unless_inside(dup3, words);
    default:
      break;
  }
  // The wrappers can be cancelled, which syscall() cannot, so they get only what needs them.
  if (!touches_window(word_as<const void*>(words[1]), 1)) return std::nullopt;
  switch (number) {
    case SYS_read:
      return call_with(read, words);
    case SYS_write:
      return call_with(write, words);
    case SYS_pread64:
      return call_with(pread, words);
    case SYS_pwrite64:
      return call_with(pwrite, words);
    default:
      return std::nullopt;
  }
}

}  // namespace uma::lib
