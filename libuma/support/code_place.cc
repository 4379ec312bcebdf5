// Reads /proc/self/maps a character at a time, because dladdr() takes the dynamic linker's lock.
#include "libuma/support/code_place.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace uma::lib {
namespace {

// With bare system calls, since libuma wraps libc's.
class Maps {
 public:
  Maps() : fd_(syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC)) {}
  Maps(const Maps&) = delete;
  Maps& operator=(const Maps&) = delete;
  ~Maps() {
    if (fd_ >= 0) syscall(SYS_close, fd_);
    errno = saved_errno_;
  }

  bool ended() const { return ended_; }
  // Every line ends, the one after the last too.
  char next() {
    if (place_ == filled_) {
      place_ = 0;
      filled_ = std::max(0L, syscall(SYS_read, fd_, block_.data(), block_.size()));
      ended_ = filled_ == 0;
    }
    return ended_ ? '\n' : block_[place_++];
  }
  // It takes the character after the digits as well.
  uint64_t hexadecimal() {
    for (uint64_t value = 0;;) {
      const char digit = next();
      if (digit < '0') return value;
      value = value * 16 + (digit <= '9' ? digit - '0' : digit - 'a' + 10);
    }
  }
  // Returns the one that it met.
  char skip_to(char first, char second) {
    for (;;) {
      if (const char found = next(); found == first || found == second) return found;
    }
  }

 private:
  int saved_errno_ = errno;
  long fd_;
  std::array<char, 512> block_;
  long place_ = 0;
  long filled_ = 0;
  bool ended_ = false;
};

void read_path(Maps& maps, std::span<char> path) {
  size_t length = 0;
  for (char next = maps.skip_to('/', '\n'); next != '\n' && length < path.size();
       next = maps.next()) {
    path[length++] = next;
  }
  path[length < path.size() ? length : 0] = '\0';
}

}  // namespace

// A line is "start-end rights offset device inode path".
bool find_code(VirtualAddress address, CodeMapping& mapping, std::span<char> path) {
  for (Maps maps; !maps.ended(); maps.skip_to('\n', '\n')) {
    mapping.start = {maps.hexadecimal()};
    mapping.end = {maps.hexadecimal()};
    if (address < mapping.start) return false;
    if (address >= mapping.end) continue;
    maps.skip_to(' ', '\n');
    mapping.file_offset = maps.hexadecimal();
    read_path(maps, path);
    return true;
  }
  return false;
}

}  // namespace uma::lib
