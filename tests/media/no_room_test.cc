// A kernel that has no room to watch a socket costs that connection, and not the process.
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/media/end.h"

namespace {
int additions_until_failure = 0;
}

// Stands in for libc's, in this whole program.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int epoll_ctl(int set, int change, int fd, epoll_event* event) noexcept {
  if (change == EPOLL_CTL_ADD && additions_until_failure == 1) {
    additions_until_failure = 0;
    errno = ENOSPC;
    return -1;
  }
  if (change == EPOLL_CTL_ADD && additions_until_failure > 1) --additions_until_failure;
  return static_cast<int>(syscall(SYS_epoll_ctl, set, change, fd, event));
}

namespace uma::media {
namespace {

struct NoRoom : MediaTest {
  // Fails each of the watches that a connection takes, at either end, in turn.
  void fail_each(const std::string& name, const Address& address, int watches) {
    medium = open(loop, {.name = name});
    listen(address);
    for (int nth = 1; nth <= watches; ++nth) {
      additions_until_failure = nth;
      End end;
      dial(end, listener->address());
      ASSERT_TRUE(until([&] { return end.closed.has_value(); })) << nth;
      ASSERT_EQ(additions_until_failure, 0);
      run_for(1ms);  // The listener takes what is left of the attempt.
    }
    accepted.clear();
    EXPECT_NO_THROW(connect());
  }
};

TEST_F(NoRoom, OnTcp) { fail_each("tcp", {.host = "127.0.0.1"}, 2); }
TEST_F(NoRoom, OnShm) { fail_each("shm", {.path = scratch.file("here")}, 2); }

}  // namespace
}  // namespace uma::media
