// What the trap and the memcpy wrapper cost by themselves, on the fake fabric, beside their floors.
#include <dlfcn.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "libuma/support/plain.h"
#include "libuma/window/backend.h"
#include "tests/trap/memory.h"

namespace uma::test {
namespace {

constexpr int kTraps = 2000;
constexpr int kCopies = 200'000;

// The least mean of 25 batches, which leaves out those that lost the CPU.
template <typename Work>
double nanoseconds(int count, Work work) {
  double best = 1e30;
  for (int batch = 0; batch < 25; ++batch) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; ++i) work();
    const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
    best = std::min(best, took.count() / count);
  }
  return best;
}

// NOLINTBEGIN(bugprone-macro-parentheses): asm takes a bare string
#define MEASURE(name, pointer, text)                                          \
  std::printf("%-28s %8.0f ns\n", name, nanoseconds(kTraps, [&] {             \
                asm volatile(text : : "D"(pointer) : "ax", "xmm0", "memory"); \
              }))
// NOLINTEND(bugprone-macro-parentheses)

void measure_bare_trap() {
  struct sigaction action = {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int, siginfo_t*, void* context) {
    static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP] += 2;
  };
  sigaction(SIGSEGV, &action, nullptr);
  void* page = mmap(nullptr, kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  MEASURE("bare SIGSEGV and resume", page, "mov (%0), %%eax");
  signal(SIGSEGV, SIG_DFL);
}

void measure_traps() {
  void* word = remote_bytes(kPage);
  std::printf("back end: %s\n", lib::current_backend().name);
  MEASURE("load", word, "mov (%0), %%eax");
  MEASURE("store", word, "mov %%eax, (%0)");
  MEASURE("lock xadd", word, "lock xadd %%eax, (%0)");
  MEASURE("vector load", word, "paddd (%0), %%xmm0");
  MEASURE("vector store", word, "movups %%xmm0, (%0)");
}

void measure_copies() {
  alignas(kPage) static std::array<char, 3 * kPage> memory;
  for (const size_t bytes : {8, 64, 512, 4096}) {
    const auto measure = [&](lib::MoveFunction function) {
      const volatile lib::MoveFunction copy = function;
      return nanoseconds(kCopies, [&] { copy(memory.data(), &memory[kPage + 512], bytes); });
    };
    std::printf("local memcpy of %4zu bytes: libc %5.1f ns, wrapped %5.1f ns\n", bytes,
                measure(reinterpret_cast<lib::MoveFunction>(dlsym(RTLD_NEXT, "memcpy"))),
                measure(std::memcpy));
  }
}

}  // namespace
}  // namespace uma::test

int main() {
  uma::test::measure_bare_trap();
  uma::test::measure_traps();
  uma::test::measure_copies();
}
