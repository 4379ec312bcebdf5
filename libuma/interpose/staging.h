// The kernel does not trap for us, so remote buffers pass through ordinary memory on their way to
// or from it. Safe in a signal handler, as the calls that it serves are.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>

#include "libuma/support/call_scratch.h"
#include "libuma/window/window.h"

namespace uma::lib {

// More than any datagram, so splitting a transfer here never splits a message.
inline constexpr size_t kStagingBytes = size_t{8} << 20;

// memmove on any pointers that fails as a system call does: false, with errno set to EFAULT.
bool copy_or_fault(void* destination, const void* source, size_t bytes);

// Maps the native parts of a buffer. If it has others, returns how many of its bytes exist;
// otherwise 0, and the kernel can take the buffer as it is, bad addresses included.
size_t bytes_to_stage(const void* buffer, size_t bytes, bool writing);

// strnlen that reads remote text a piece at a time, never past the page that holds its end. Text
// that cannot be read ends there, so copying its terminator fails.
size_t text_length(const char* text, size_t limit);

enum class Flow { kOut, kIn, kInOnce };

// Moves `bytes` through `call(piece, piece_bytes, bytes_done)`, which returns what write or read
// does, until a piece comes up short. kInOnce is for calls that a second piece could make block.
template <typename Ticket>
[[gnu::noinline]] ssize_t transfer_staged(Flow flow, const void* start, size_t bytes, Ticket call) {
  char* buffer = const_cast<char*>(static_cast<const char*>(start));
  const CallScratch scratch(std::min(bytes, kStagingBytes));
  if (scratch.data() == nullptr) return -1;
  size_t done = 0;
  const auto failed = [&] { return done > 0 ? static_cast<ssize_t>(done) : -1; };
  while (done < bytes) {
    const size_t piece = std::min(bytes - done, kStagingBytes);
    if (flow == Flow::kOut && !copy_or_fault(scratch.data(), buffer + done, piece)) return failed();
    const ssize_t result = call(scratch.data(), piece, done);
    if (result < 0) return failed();
    const auto moved = static_cast<size_t>(result);  // more than `piece` under MSG_TRUNC
    if (flow != Flow::kOut &&
        !copy_or_fault(buffer + done, scratch.data(), std::min(moved, piece))) {
      return failed();
    }
    done += moved;
    if (moved != piece || flow == Flow::kInOnce) break;
  }
  return static_cast<ssize_t>(done);
}

template <typename Ticket>
ssize_t transfer(Flow flow, const void* buffer, size_t bytes, Ticket call) {
  char* start = const_cast<char*>(static_cast<const char*>(buffer));
  const size_t staged = bytes_to_stage(buffer, bytes, flow != Flow::kOut);
  return staged == 0 ? call(start, bytes, 0) : transfer_staged(flow, start, staged, call);
}

}  // namespace uma::lib
