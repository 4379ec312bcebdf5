// System calls on memory of every kind that this process has not touched.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <uma/uma.hpp>

namespace uma::test {
namespace {

// It is the next rank's, and only its address has come here.
class SystemCalls : public testing::TestWithParam<unsigned> {
 protected:
  static constexpr size_t kBytes = 2 << 16;

  SystemCalls() {
    std::array<char*, 3> all{};
    char* const mine = own_.data();
    check(uma_allgather(UMA_WORLD, static_cast<void*>(all.data()), static_cast<const void*>(&mine),
                        sizeof mine));
    fresh_ = all[(uma_rank() + 1) % 3];
  }
  ~SystemCalls() override { uma_barrier(UMA_WORLD); }

  template <class T>
  T* at(size_t offset = 0) const {
    return reinterpret_cast<T*>(fresh_ + offset);
  }

  const Allocation<char> own_{uma_device(), kBytes, GetParam()};
  char* fresh_ = nullptr;
};

TEST_P(SystemCalls, FillBuffersAndNothingElse) {
  ASSERT_EQ(getrandom(fresh_ + 65'500, 64, 0), 64);
  std::vector<char> seen(kBytes);
  check(uma_copy(seen.data(), fresh_, kBytes));
  const auto zeros = [&](size_t from, size_t to) { return std::count(&seen[from], &seen[to], 0); };
  EXPECT_EQ(zeros(0, 65'500) + zeros(65'564, 70'000), 70'000 - 64);
  EXPECT_LT(zeros(65'500, 65'564), 32);
}

TEST_P(SystemCalls, TakeNamesAndStructures) {
  ASSERT_EQ(getcwd(fresh_, 4096), fresh_);
  EXPECT_EQ(fresh_, std::filesystem::current_path().string());
  ASSERT_EQ(stat(fresh_, at<struct stat>(70'000)), 0);
  EXPECT_TRUE(S_ISDIR(at<struct stat>(70'000)->st_mode));
}

TEST_P(SystemCalls, UpdateArrays) {
  int* ends = at<int>();
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
  ASSERT_EQ(write(ends[1], "abc", 3), 3);
  *at<pollfd>(64) = {ends[0], POLLIN, 0};
  EXPECT_EQ(poll(at<pollfd>(64), 1, 10'000), 1);
  EXPECT_EQ(at<pollfd>(64)->revents, POLLIN);
  *at<pollfd>(64) = {ends[1], POLLOUT, 0};
  EXPECT_EQ(ppoll(at<pollfd>(64), 1, at<timespec>(512), nullptr), 1);
  EXPECT_EQ(at<pollfd>(64)->revents, POLLOUT);
  EXPECT_EQ(ioctl(ends[0], FIONREAD, at<int>(kBytes - sizeof(int))), 0);
  EXPECT_EQ(*at<int>(kBytes - sizeof(int)), 3);
  *at<socklen_t>(128) = sizeof(sockaddr_un);
  EXPECT_EQ(getsockname(ends[0], at<sockaddr>(256), at<socklen_t>(128)), 0);
  EXPECT_EQ(at<sockaddr>(256)->sa_family, AF_UNIX);
  close(ends[0]);
  close(ends[1]);
}

TEST_P(SystemCalls, WorkByNumber) {
  ASSERT_EQ(syscall(SYS_pipe2, fresh_, 0), 0);
  const int* ends = at<int>();
  ASSERT_EQ(write(ends[1], "abcdef", 6), 6);
  EXPECT_EQ(syscall(SYS_read, ends[0], fresh_ + 70'000, 3), 3);
  const iovec rest{fresh_ + 70'003, 3};
  EXPECT_EQ(syscall(SYS_readv, ends[0], &rest, 1), 3);
  EXPECT_STREQ(fresh_ + 70'000, "abcdef");
  close(ends[0]);
  close(ends[1]);
}

TEST_P(SystemCalls, StillRefuseBadPointers) {
  char* freed = Allocation<char>(uma_device(), kBytes, GetParam()).data();
  EXPECT_EQ(getrandom(freed, 8, 0), -1);
  EXPECT_EQ(errno, EFAULT);
  if (uma_rank() == 0) return;  // an overrun of native memory goes unnoticed
  EXPECT_EQ(stat("/", at<struct stat>(kBytes - 8)), -1);
  EXPECT_EQ(errno, EFAULT);
}

INSTANTIATE_TEST_SUITE_P(Modes, SystemCalls,
                         testing::Values(UMA_DIRECT, UMA_POSTED, UMA_CACHED, UMA_MANAGED));

TEST(UnknownSystemCalls, ReachANeighboursMemory) {
  const Allocation<char> own(uma_device(), 4096);
  std::array<char*, 3> all{};
  char* const mine = own.data();
  check(uma_allgather(UMA_WORLD, static_cast<void*>(all.data()), static_cast<const void*>(&mine),
                      sizeof mine));
  if (uma_rank() == 0) {
    EXPECT_EQ(syscall(SYS_sched_rr_get_interval, 0, all[1]), 0);
  }
  check(uma_barrier(UMA_WORLD));
}

}  // namespace
}  // namespace uma::test
