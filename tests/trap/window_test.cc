// The window and the handler in states that only the fake fabric can arrange.
#include "libuma/window/window.h"

#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <latch>
#include <thread>

#include "libuma/window/backend.h"
#include "tests/support/mapping_limit.h"
#include "tests/trap/fake_fabric.h"

extern "C" void* __memcpy_chk(void*, const void*, size_t, size_t) noexcept;

namespace uma::test {
namespace {

using testing::ExitedWithCode;
using testing::KilledBySignal;

// Each of these runs in a new process, which has no window yet.
class Fresh : public testing::Test {
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

[[noreturn]] void reserve_and_exit() {
  const uma_status status = lib::reserve_window({kFakeBase}, size_t{32} << 40);
  std::fprintf(stderr, "%s %s", status == UMA_OK ? lib::current_backend().name : uma_last_error(),
               lib::current_backend().detail);
  std::_Exit(status);
}

// As a container's default profile does, and with no device either.
void deny_userfaultfd() {
  sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 1, 0),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 1),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog filter{std::size(rules), rules};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

size_t count_mappings() {
  std::ifstream maps("/proc/self/maps");
  size_t count = 0;
  for (std::string line; std::getline(maps, line);) count += line.starts_with("2000") ? 1 : 0;
  return count;
}

TEST_F(Fresh, ACollisionIsNamed) {
  const auto collide = [] {
    EXPECT_NE(mmap(reinterpret_cast<void*>(kFakeBase + kPage), kPage, PROT_NONE,
                   MAP_SHARED | MAP_FIXED, memfd_create("squatter", 0), 0),
              MAP_FAILED);
    reserve_and_exit();
  };
  EXPECT_EXIT(collide(), ExitedWithCode(UMA_ERROR_SYSTEM),
              "collides with .*squatter.* 0x200000001000");
}

TEST_F(Fresh, AnAddressLimitIsNamed) {
  const rlimit limit{size_t{30} << 40, size_t{30} << 40};
  EXPECT_EXIT((setrlimit(RLIMIT_AS, &limit), reserve_and_exit()), ExitedWithCode(UMA_ERROR_SYSTEM),
              "ulimit -v .*smaller window");
}

TEST_F(Fresh, TheBackEndFallsBackUnlessItIsForced) {
  EXPECT_EXIT((unsetenv("UMA_TRAP"), deny_userfaultfd(), reserve_and_exit()), ExitedWithCode(0),
              "^sigsegv .*system call: Operation not permitted; /dev/userfaultfd: ");
  EXPECT_EXIT((setenv("UMA_TRAP", "userfaultfd", 1), deny_userfaultfd(), reserve_and_exit()),
              ExitedWithCode(UMA_ERROR_UNSUPPORTED), "unavailable .*not permitted");
  EXPECT_EXIT((setenv("UMA_TRAP", "uffd", 1), reserve_and_exit()),
              ExitedWithCode(UMA_ERROR_INVALID_ARGUMENT), "UMA_TRAP is \"uffd\"");
}

TEST_F(Fresh, UnderValgrindNothingIsEmulated) {
  const auto pretend = [] { setenv("LD_PRELOAD", "vgpreload_core-amd64-linux.so", 1); };
  EXPECT_EXIT((pretend(), reserve_and_exit()), ExitedWithCode(UMA_ERROR_SYSTEM),
              "valgrind.*--window");
  EXPECT_EXIT((pretend(), remote<std::atomic<int>>()->store(1)), KilledBySignal(SIGABRT),
              "under valgrind");
}

TEST_F(Fresh, NothingChangesBeforeInit) {
  const auto observe = [] {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);
    uint64_t mask = 0;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &mask, sizeof mask);
    const bool inert = (mask >> (SIGSEGV - 1) & 1) != 0 && !lib::touches_window(nullptr, SIZE_MAX);
    std::_Exit(inert ? 0 : 1);
  };
  EXPECT_EXIT(observe(), ExitedWithCode(0), "");
}

// The loader runs this before any library's constructor.
char early_text[8] = "abcdefg";
void use_wrappers_early() {
  std::memmove(early_text + 1, early_text, 4);
  std::memset(early_text + 5, '-', 1);
  std::memcpy(early_text + 6, early_text + 2, 1);
}
[[gnu::used, gnu::section(".preinit_array")]] void (*early_call)() = use_wrappers_early;

TEST(Wrappers, WorkBeforeConstructors) { EXPECT_STREQ(early_text, "aabcd-b"); }

TEST_F(Fresh, AFortifiedCopyStillChecksItsSize) {
  char* target = remote<char>(kPage);
  EXPECT_EXIT(__memcpy_chk(target, early_text, 8, 7), KilledBySignal(SIGABRT), "buffer overflow");
}

volatile int* shared_word;

TEST_F(Fresh, HandlersAndMasksFromBeforeInitAreKept) {
  const auto scenario = [] {
    struct sigaction action = {};
    sigfillset(&action.sa_mask);
    action.sa_handler = [](int) { *shared_word = *shared_word + 10; };
    sigaction(SIGUSR1, &action, nullptr);
    signal(SIGSEGV, [](int) { std::_Exit(*shared_word); });
    sigset_t old;
    sigprocmask(SIG_BLOCK, &action.sa_mask, &old);
    std::latch initialized(1);
    std::thread early([&] {
      initialized.wait();
      *shared_word = *shared_word + 1;
    });
    shared_word = remote<volatile int>();
    *shared_word = 100;
    initialized.count_down();
    early.join();
    sigprocmask(SIG_SETMASK, &old, nullptr);
    raise(SIGUSR1);
    *static_cast<volatile int*>(freed_address()) = 0;
  };
  EXPECT_EXIT(scenario(), ExitedWithCode(111), "nothing is allocated");
}

TEST_F(Fresh, WithNoHandlerAFailureKills) {
  const auto touch = [](Page kind) {
    signal(SIGSEGV, SIG_DFL);
    signal(SIGBUS, SIG_IGN);
    *static_cast<volatile uint8_t*>(fake_pages({kind})) = 1;
  };
  EXPECT_EXIT(touch(Page::kLost), KilledBySignal(SIGBUS), "^uma: the node of .* is lost");
  EXPECT_EXIT(touch(Page::kNone), KilledBySignal(SIGSEGV), "^uma: nothing is allocated");
}

TEST_F(Fresh, AnInstructionThatCannotRunIsNamed) {
  const auto save = [] { asm volatile("xsave (%0)" : : "r"(remote<char>(kPage)), "a"(3), "d"(0)); };
  EXPECT_EXIT(save(), KilledBySignal(SIGABRT), "cannot run `xsave` .*instruction at 0x");
}

TEST_F(Fresh, AHandlerWithTooLittleStackIsToldSo) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizer's frames are several times the size of the product's";
#endif
  const auto scenario = [] {
    shared_word = remote<volatile int>();
    std::string memory(2 * sysconf(_SC_MINSIGSTKSZ) + 2048, 0);
    const stack_t stack{.ss_sp = memory.data(), .ss_size = std::min<size_t>(memory.size(), 12288)};
    sigaltstack(&stack, nullptr);
    struct sigaction action = {};
    action.sa_handler = [](int) { *shared_word = 1; };
    action.sa_flags = SA_ONSTACK;
    sigaction(SIGUSR1, &action, nullptr);
    raise(SIGUSR1);
  };
  EXPECT_EXIT(scenario(), KilledBySignal(SIGABRT), "alternate stack");
}

TEST_F(Fresh, TheLimitOnMappingsIsReportedAndUnmappingHelps) {
  size_t limit = 0;
  std::ifstream("/proc/sys/vm/max_map_count") >> limit;
  if (limit > 100'000) GTEST_SKIP() << "vm.max_map_count is too high to reach quickly";
  const auto exhaust = [] {
    lib::reserve_window({kFakeBase}, kFakeBytes);
    const int file = memfd_create("slab", 0);
    VirtualAddress at{kFakeBase};
    uma_status status = UMA_OK;
    for (; status == UMA_OK; at = at + 2 * kPage)
      status = lib::map_native(at, kPage, file, 0, true);
    for (size_t i = 1; i < 4; ++i) {
      if (!lib::unmap(VirtualAddress{kFakeBase} + 2 * i * kPage, kPage)) std::_Exit(0);
    }
    std::_Exit(lib::map_native(at, kPage, file, 0, true) == UMA_OK ? status : 0);
  };
  EXPECT_EXIT(exhaust(), ExitedWithCode(UMA_ERROR_LIMIT), "");
}

TEST_F(Fresh, AtTheLimitOnMappingsUnmapSaysWhetherItWorked) {
  if (const char* why = AllMappingsTaken::why_not()) GTEST_SKIP() << why;
  const auto scenario = [] {
    lib::reserve_window({kFakeBase}, kFakeBytes);
    const VirtualAddress first = VirtualAddress{kFakeBase} + kPage;
    lib::map_native(first, 3 * kPage, memfd_create("slab", 0), 0, true);
    const AllMappingsTaken taken;
    if (lib::unmap(first + kPage, kPage)) std::_Exit(1);
    for (size_t page = 0; page < 3; ++page) {
      if (!lib::unmap(first + page * kPage, kPage)) std::_Exit(2);
    }
    std::_Exit(0);
  };
  EXPECT_EXIT(scenario(), ExitedWithCode(0), "");
}

TEST(Window, TouchesAreExactAtBothEnds) {
  remote<char>();
  const auto* base = reinterpret_cast<const char*>(kFakeBase);
  EXPECT_FALSE(lib::touches_window(base - 8, 8));
  EXPECT_TRUE(lib::touches_window(base - 8, 9));
  EXPECT_TRUE(lib::touches_window(base + kFakeBytes - 1, 1));
  EXPECT_FALSE(lib::touches_window(base + kFakeBytes, 1));
}

TEST(Window, AdjacentRemoteRangesAreOneMapping) {
  const VirtualAddress start = VirtualAddress::of(remote<char>(64 * kPage));
  const size_t before = count_mappings();
  for (const size_t first : {0, 1}) {
    for (size_t page = first; page < 64; page += 2) {
      lib::map_remote(start + page * kPage, kPage);
      auto* word = static_cast<volatile int*>((start + page * kPage).pointer());
      *word = *word + 1;
    }
  }
  EXPECT_LE(count_mappings(), before + 2);
  EXPECT_TRUE(lib::unmap(start, 64 * kPage));
  EXPECT_EQ(count_mappings(), before);
}

TEST(Window, NoThreadReadsZerosWhileARangeIsMapped) {
  auto* word = remote<volatile int>();
  *word = 7;
  std::atomic<bool> done = false;
  const std::jthread mapper([&] {
    while (!done) {
      EXPECT_TRUE(lib::unmap(VirtualAddress::of(word), kPage));
      lib::map_remote(VirtualAddress::of(word), kPage);
      std::this_thread::yield();
    }
  });
  int zeros = 0;
  for (int i = 0; i < 3000; ++i) zeros += *word == 0 ? 1 : 0;
  done = true;
  EXPECT_EQ(zeros, 0);
}

TEST(Window, ReadOnlyMemoryRefusesWrites) {
  for (const Page kind : {Page::kReadOnlyNative, Page::kReadOnlyRemote}) {
    volatile uint8_t* page = fake_pages({kind});
    EXPECT_EQ(page[1], 0);
    const Caught caught = catch_fault([&] { page[1] = 1; });
    EXPECT_EQ(caught.code, SEGV_ACCERR);
    EXPECT_NE(caught.printed.find("read-only"), std::string::npos);
  }
}

TEST(Window, ALostNodeRaisesSigbusFromMemcpyToo) {
  uint8_t* lost = fake_pages({Page::kLost});
  char local[64];
  const Caught caught = catch_fault([&] { std::memcpy(local, lost + 8, sizeof local); });
  EXPECT_EQ(caught.signal, SIGBUS);
  EXPECT_EQ(caught.address, lost + 8);
}

TEST(Window, AProgramsOwnProtectionAndJumpsFaultInsteadOfLooping) {
  uint8_t* page = fake_pages({Page::kNative});
  *static_cast<volatile uint8_t*>(page) = 0xC3;
  EXPECT_NE(catch_fault(reinterpret_cast<void (*)()>(page)).printed.find("not executable"),
            std::string::npos);
  mprotect(page, kPage, PROT_READ);
  EXPECT_EQ(catch_fault([&] { *static_cast<volatile uint8_t*>(page) = 1; }).address, page);
}

}  // namespace
}  // namespace uma::test
