// A program closes and replaces descriptors that it does not know of.
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include <thread>

#include "tests/hosting/support.h"

namespace uma::test {
namespace {

std::set<int> open_numbers() {
  std::set<int> numbers;
  for (int fd = 0; fd < 1024; ++fd) {
    if (fcntl(fd, F_GETFD) >= 0) numbers.insert(fd);
  }
  return numbers;
}

// Each test is a program of its own, so that it may close everything.
class Descriptors : public testing::TestWithParam<const char*> {
 protected:
  // `abuse` gets libuma's numbers.
  void expect_survives(const std::function<void(const std::set<int>&)>& abuse) const {
    EXPECT_TRUE(in_program([&](const std::set<int>& before) {
      std::vector<Allocation<uint64_t>> all;
      for (const unsigned mode : {UMA_DIRECT, UMA_CACHED, UMA_MANAGED}) {
        all.emplace_back(1, kWords, mode);
        for (const size_t index : {size_t{0}, kWords - 1})
          check(uma_store_release_u64(&all.back()[index], 42));
        EXPECT_EQ(peek(all.back().data()), 42);
      }
      abuse(added_to(before));
      for (const auto& memory : all) EXPECT_EQ(peek(&memory[0]) + peek(&memory[kWords - 1]), 84);
      expect_fabric_works();
      all.clear();
      EXPECT_EQ(uma_finalize(), UMA_OK);
    }));
  }

  bool in_program(const std::function<void(const std::set<int>&)>& body) const {
    setenv("UMA_TRAP", GetParam(), 1);
    const std::set<int> before = open_numbers();
    const bool passed = in_other_program(fabric_, 0, [&] { body(before); });
    unsetenv("UMA_TRAP");
    return passed;
  }

  static std::set<int> added_to(const std::set<int>& before) {
    std::set<int> added = open_numbers();
    for (const int fd : before) added.erase(fd);
    EXPECT_GE(added.size(), 3);
    return added;
  }

  static constexpr size_t kWords = 1 << 19;
  const Fabric fabric_{kTwoNodes};
};

INSTANTIATE_TEST_SUITE_P(Hosting, Descriptors, testing::Values("", "sigsegv"),
                         [](const auto& backend) {
                           return *backend.param != 0 ? backend.param : "preferred";
                         });

TEST_P(Descriptors, SurviveEveryWayToCloseAll) {
  const std::function<void()> ways[] = {[] { closefrom(3); },
                                        [] { EXPECT_EQ(syscall(SYS_close_range, 3, ~0U, 0), 0); },
                                        [] {
                                          for (int fd = 3; fd < 1024; ++fd) syscall(SYS_close, fd);
                                        },
                                        [] { EXPECT_EQ(close_range(3, ~0U, 0), 0); },
                                        [] {
                                          for (int fd = 3; fd < 1024; ++fd) close(fd);
                                        }};
  expect_survives([&](std::set<int> kept) {
    kept.insert({0, 1, 2});
    for (const auto& close_all : ways) {
      for (const int lowest : {3, *kept.rbegin()}) EXPECT_GE(fcntl(2, F_DUPFD, lowest), 0);
      close_all();
      EXPECT_TRUE(std::ranges::includes(kept, open_numbers()));
    }
  });
}

TEST_P(Descriptors, MoveOutOfTheWayWhileAThreadUsesThem) {
  expect_survives([](const std::set<int>& kept) {
    const Fd own(eventfd(0, EFD_NONBLOCK));
    const Allocation<uint64_t> word(1, 1);
    {
      const std::jthread user([&](const std::stop_token& stop) {
        for (; !stop.stop_requested(); usleep(300)) EXPECT_EQ(add_one(word.data()), UMA_OK);
      });
      // Each is met several times, since it moves to a number that is yet to come.
      for (int fd = *kept.begin(); fd < *kept.begin() + 100; ++fd, usleep(100))
        EXPECT_EQ(fd % 2 == 0 ? dup2(own.get(), fd) : dup3(own.get(), fd, O_CLOEXEC), fd);
    }
    expect_fabric_works();
    eventfd_t written = 0;
    EXPECT_EQ(eventfd_read(own.get(), &written), -1);
  });
}

TEST_P(Descriptors, AreNotDisturbedByChildren) {
  expect_survives([](const std::set<int>& kept) {
    for (const bool shares_memory : {false, true}) {
      const int first = *kept.begin();
      // NOLINTNEXTLINE(bugprone-unsafe-functions): programs do call it.
      const pid_t child = shares_memory ? vfork() : fork();
      if (child == 0) {
        const bool replaced = dup2(2, first) == first;
        closefrom(3);
        _exit(replaced && fcntl(first, F_GETFD) < 0 ? 0 : 1);
      }
      int status = -1;
      waitpid(child, &status, 0);
      EXPECT_EQ(status, 0);
    }
  });
}

TEST_P(Descriptors, KeepClearOfTheStandardThree) {
  EXPECT_TRUE(in_program([](const std::set<int>& /*before*/) {
    check(uma_finalize());
    const Fd output = duplicate(1);
    close_range(0, 2, 0);
    check(uma_init());
    expect_fabric_works();
    const int lowest = *open_numbers().begin();
    for (const int fd : {0, 1, 2}) dup2(output.get(), fd);
    EXPECT_GT(lowest, 2);
    expect_fabric_works();
  }));
}

#ifdef __x86_64__
TEST_P(Descriptors, ARawCloseFailsAloudAndSparesTheNumbers) {
  EXPECT_TRUE(in_program([](const std::set<int>& before) {
    uint64_t* word = nullptr;
    check(uma_alloc(1, 8, UMA_DIRECT, reinterpret_cast<void**>(&word)));
    *word = 42;
    const std::set<int> kept = added_to(before);
    const Fd own(eventfd(0, EFD_NONBLOCK));
    for (const int fd : kept) {
      long result = SYS_dup2;
      asm volatile("syscall" : "+a"(result) : "D"(own.get()), "S"(fd) : "rcx", "r11", "memory");
      EXPECT_EQ(result, fd);
    }
    const auto load = [](void* it) { EXPECT_EQ(peek(it), 42); };
    EXPECT_TRUE(eventually([&] { return uma_try(load, word) != UMA_OK; }));
    EXPECT_TRUE(refused(add_one(word), UMA_ERROR_NO_FABRIC, "raw system call"));
    uma_finalize();
    eventfd_t written = 0;
    EXPECT_EQ(eventfd_read(own.get(), &written), -1);
    EXPECT_TRUE(std::ranges::includes(open_numbers(), kept));
    check(uma_init());
    expect_fabric_works();
  }));
}
#endif

}  // namespace
}  // namespace uma::test
