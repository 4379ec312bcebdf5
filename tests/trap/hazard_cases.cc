// Signals, forks and failed accesses, on either fabric.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <sstream>
#include <thread>

#include "tests/trap/memory.h"

namespace uma::test {
namespace {

using Action = struct sigaction;

std::atomic<int>* counter;
std::atomic<int> handled;

void count_remotely(int /*signal*/) {
  counter->fetch_add(1);
  ++handled;
}

// Installs count_remotely with every signal blocked while it runs.
class CountingHandler {
 public:
  explicit CountingHandler(int signal, int flags = 0) : signal_(signal) {
    counter = remote<std::atomic<int>>();
    handled = 0;
    Action action{};
    action.sa_handler = count_remotely;
    action.sa_flags = flags;
    sigfillset(&action.sa_mask);
    sigaction(signal, &action, &old_);
  }
  ~CountingHandler() { sigaction(signal_, &old_, nullptr); }

 private:
  int signal_;
  Action old_{};
};

bool is_blocked(int signal) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, signal) == 1;
}

sigset_t block_everything() {
  sigset_t all;
  sigset_t old;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &old);
  return old;
}

void expect_one_line(const std::string& printed, const std::string& text) {
  EXPECT_TRUE(printed.starts_with("uma: ")) << printed;
  EXPECT_NE(printed.find(text), std::string::npos) << printed;
  EXPECT_NE(printed.find("(instruction at 0x"), std::string::npos) << printed;
  EXPECT_EQ(printed.find('\n'), printed.size() - 1) << printed;
}

std::string hex(const void* pointer) { return (std::ostringstream() << pointer).str(); }

TEST(Failure, FreedMemoryPrintsALineAndRaises) {
  char* freed = static_cast<char*>(freed_address()) + 24;
  char local[100];
  const std::function<void()> accesses[] = {[&] { *static_cast<volatile char*>(freed) = 1; },
                                            [&] { local[0] = *static_cast<volatile char*>(freed); },
                                            [&] { __sync_fetch_and_add(freed, 1); },
                                            [&] { std::memcpy(local, freed, sizeof local); },
                                            [&] { std::memset(freed, 0, 100); }};
  for (const auto& access : accesses) {
    const Caught caught = catch_fault(access);
    EXPECT_EQ(caught.signal, SIGSEGV);
    EXPECT_EQ(caught.address, freed);
    expect_one_line(caught.printed, hex(freed));
  }
}

TEST(Failure, OtherFaultsGoToTheProgramInSilence) {
  auto* divisor = remote<int>();
  auto* page = static_cast<volatile char*>(
      mmap(nullptr, kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const Caught wild = catch_fault([&] { page[5] = 1; });
  EXPECT_EQ(wild.signal, SIGSEGV);
  EXPECT_EQ(wild.code, SEGV_ACCERR);
  EXPECT_EQ(wild.address, const_cast<char*>(page + 5));
  const Caught division = catch_fault([&] {
    asm volatile("divl %0" : : "m"(*divisor) : "ax", "dx");
  });
  EXPECT_EQ(division.signal, SIGFPE);
  EXPECT_EQ(division.code, FPE_INTDIV);
  const Caught sent = catch_fault([] { raise(SIGBUS); });
  EXPECT_EQ(sent.signal, SIGBUS);
  EXPECT_EQ(wild.printed + division.printed + sent.printed, "");
}

TEST(Signals, AHandlerSetAfterInitIsReadBackAndSeesNoTrap) {
  for (const int number : {SIGSEGV, SIGBUS}) {
    const CountingHandler handler(number, SA_RESETHAND);
    EXPECT_EQ(counter->exchange(0) + counter->load(), 0);
    Action seen{};
    sigaction(number, nullptr, &seen);
    EXPECT_EQ(seen.sa_handler, count_remotely);
    EXPECT_EQ(sigismember(&seen.sa_mask, SIGBUS), 1);
    EXPECT_EQ(handled, 0);
    raise(number);
    EXPECT_EQ(counter->load(), 1);
    EXPECT_EQ(signal(number, SIG_IGN), SIG_DFL);
    raise(number);
    EXPECT_EQ(counter->fetch_add(1), 1);
  }
}

TEST(Signals, BlockedSignalsStillTrapAndReadBack) {
  auto* word = remote<volatile int>();
  const sigset_t old = block_everything();
  *word = 1;
  std::thread([&] {
    *word = *word + 1;
    EXPECT_TRUE(is_blocked(SIGSEGV) && is_blocked(SIGBUS));
  }).join();
  EXPECT_TRUE(is_blocked(SIGSEGV) && is_blocked(SIGBUS));
  pthread_sigmask(SIG_SETMASK, &old, nullptr);
  EXPECT_FALSE(is_blocked(SIGSEGV) || is_blocked(SIGBUS));
  EXPECT_EQ(int{*word}, 2);
}

TEST(Signals, AHandlerThatEndsAWaitMayTouchRemoteMemory) {
  const CountingHandler handler(SIGUSR1);
  const sigset_t old = block_everything();
  raise(SIGUSR1);
  sigset_t others;
  sigfillset(&others);
  sigdelset(&others, SIGUSR1);
  sigsuspend(&others);
  sigprocmask(SIG_SETMASK, &old, nullptr);
  EXPECT_EQ(counter->load(), 1);
  Action seen{};
  sigaction(SIGUSR1, nullptr, &seen);
  EXPECT_EQ(sigismember(&seen.sa_mask, SIGSEGV), 1);
  signal(SIGUSR1, SIG_IGN);
  sigaction(SIGUSR1, nullptr, &seen);
  EXPECT_EQ(sigismember(&seen.sa_mask, SIGSEGV), 0);
}

TEST(Signals, HandlersInterruptAccessesAndMakeTheirOwn) {
  const CountingHandler handler(SIGUSR1);
  auto* sum = remote<volatile double>();
  const std::string text = pattern(20'000);
  char* block = remote<char>(text.size() + 1);
  std::atomic<bool> done = false;
  std::thread sender([&, target = pthread_self()] {
    for (int sent = 0; sent < 200; ++sent) {
      pthread_kill(target, SIGUSR1);
      while (handled == sent) usleep(50);
      usleep(sent % 40);
    }
    done = true;
  });
  int rounds = 0;
  for (; !done; ++rounds) {
    errno = EDOM;
    asm volatile("fld1; faddl %0; fstpl %0" : "+m"(*sum) : : "memory");
    std::memcpy(block, text.c_str(), text.size() + 1);
    EXPECT_EQ(errno, EDOM);
  }
  sender.join();
  EXPECT_EQ(double{*sum}, rounds);
  EXPECT_EQ(counter->load(), 200);
  EXPECT_TRUE(local_copy(block, text.size()) == text);
}

sigjmp_buf loop_top;
std::atomic<int> deepest_stack_bytes;
const char* loop_frame;
std::atomic<bool> in_loop;  // and no longer in setitimer, whose frame may be large

// How far below the loop the thread was when interrupted: a trap's frame alone is over 1 KiB.
void jump_to_loop_top(int /*signal*/, siginfo_t* /*info*/, void* context) {
  const greg_t rsp = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RSP];
  const auto depth = static_cast<int>(loop_frame - reinterpret_cast<const char*>(rsp));
  if (in_loop.exchange(false) && depth > deepest_stack_bytes) deepest_stack_bytes = depth;
  siglongjmp(loop_top, 1);
}

TEST(Signals, AHandlerMayJumpOutOfALoopOfAccesses) {
  auto* word = remote<volatile int>();
  Action action{};
  Action old{};
  action.sa_sigaction = jump_to_loop_top;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGALRM, &action, &old);
  asm volatile("mov %%rsp, %0" : "=r"(loop_frame));
  handled = 0;
  sigsetjmp(loop_top, 1);
  if (++handled <= 300) {
    const itimerval soon{.it_value = {0, 200}};
    setitimer(ITIMER_REAL, &soon, nullptr);
    in_loop = true;
    for (;;) *word = *word + 1;
  }
  sigaction(SIGALRM, &old, nullptr);
  EXPECT_LT(deepest_stack_bytes, 1024);
  *word = -1;
  EXPECT_EQ(int{*word}, -1);
}

TEST(Signals, AFaultHandlerRunsUnderItsOwnMaskOnly) {
  const CountingHandler other(SIGUSR1);
  const sighandler_t old = signal(SIGBUS, [](int) { handled = is_blocked(SIGUSR1) ? -1 : 1; });
  raise(SIGBUS);
  signal(SIGBUS, old);
  EXPECT_EQ(handled, 1);
}

TEST(Signals, ASmallAlternateStackIsNotOverrun) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizer's frames are several times the size of the product's";
#endif
  const CountingHandler handler(SIGSEGV, SA_ONSTACK);
  auto* real = remote<volatile double>();
  const size_t size = sysconf(_SC_MINSIGSTKSZ) + 1024;
  std::string memory(4 * kPage + size, 'g');
  stack_t stack{.ss_sp = &memory[4 * kPage], .ss_size = size};
  stack_t old{};
  ASSERT_EQ(sigaltstack(&stack, &old), 0);
  for (int i = 0; i < 10; ++i) *real = *real + 0.5;
  sigaltstack(&old, nullptr);
  EXPECT_EQ(double{*real}, 5.0);
  EXPECT_GE(memory.find_first_not_of('g'), 4 * kPage);
  EXPECT_EQ(handled, 0);
}

TEST(Fork, AChildFaultsOnAllFabricMemory) {
  auto* far = remote<volatile int>();
  auto* near = static_cast<volatile int*>(native_bytes(kPage));
  *far = 1;
  *near = *far;
  int local = 0;
  const std::function<void()> accesses[] = {
      [&] { local = *far; }, [&] { local = *near; }, [&] { *near = 2; },
      [&] { std::memcpy(&local, const_cast<int*>(far), sizeof local); }};
  signal(SIGSEGV, SIG_DFL);  // a sanitizer has a handler
  for (const auto make_child : {fork, _Fork}) {
    for (const auto& access : accesses) {
      testing::internal::CaptureStderr();
      const pid_t child = make_child();
      if (child == 0) {
        access();
        _exit(0);
      }
      int status = 0;
      waitpid(child, &status, 0);
      expect_one_line(testing::internal::GetCapturedStderr(), "forked child");
      EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV) << status;
    }
  }
  EXPECT_EQ(*far + *near, 2);
}

TEST(Fork, OtherProgramsStillRun) {
  auto* word = remote<volatile int>();
  *word = 3;
  EXPECT_EQ(WEXITSTATUS(std::system("exit 7")), 7);
  FILE* pipe = popen("echo hello", "r");
  char* line = remote<char>(16);
  EXPECT_STREQ(std::fgets(line, 16, pipe), "hello\n");
  EXPECT_EQ(pclose(pipe), 0);
  const pid_t child = fork();
  if (child == 0) _exit(execlp("true", "true", nullptr));
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(int{*word}, 3);
}

}  // namespace
}  // namespace uma::test
