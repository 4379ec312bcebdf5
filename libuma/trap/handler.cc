// Serves faults in the window, and hands every other signal to the program. It keeps no state
// across an access, so a failed one may jump out of it. The program's handlers wait meanwhile.
#include "libuma/trap/handler.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cinttypes>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "base/arch/emulator/emulate.h"
#include "libuma/support/interruptions.h"
#include "libuma/support/try.h"
#include "libuma/trap/actions.h"
#include "libuma/trap/debugger.h"
#include "libuma/trap/fabric_memory.h"
#include "libuma/trap/survey.h"
#include "libuma/window/backend.h"
#include "libuma/window/window.h"

namespace uma::lib {
namespace {

// Below the first, the handler leaves an alternate stack if it can; below the second it must.
constexpr size_t kAmpleStackBytes = size_t{32} << 10;
constexpr size_t kMinStackBytes = size_t{8} << 10;
// In si_errno of a signal that raise_access_failure() sent. The kernel leaves that field 0.
constexpr int kAlreadyReported = EREMOTEIO;

constinit std::atomic<uint64_t> traps{0};
// valgrind does not keep registers current at a fault, so emulating would give wrong values.
constinit bool registers_are_stale = false;

struct Retry {
  VirtualAddress address;
  uint64_t generation = 0;
  bool operator==(const Retry&) const = default;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Retry last_retry;

// An instruction needs at most a read and a write fault on each of two pages. With more, it is
// losing its pages as fast as it gets them.
constexpr unsigned kMaxPageFaults = 4;
struct Repeats {
  uint64_t fingerprint = 0;
  unsigned count = 0;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Repeats repeats;

// One write, so that the lines of many ranks do not mix; and little stack, which may have run out.
void print_line(std::string_view sentence, VirtualAddress instruction) {
  std::array<char, 16> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), instruction.value, 16).ptr;
  const auto part = [](std::string_view text) {
    return iovec{const_cast<char*>(text.data()), text.size()};
  };
  const std::array parts = {part("uma: "), part(sentence), part(" (instruction at 0x"),
                            part({digits.data(), end}), part(")\n")};
  syscall(SYS_writev, STDERR_FILENO, parts.data(), parts.size());
}

[[noreturn]] void stop(std::string_view sentence, const ucontext_t& context) {
  print_line(sentence, arch::program_counter(context));
  std::abort();
}

siginfo_t make_signal(int signal, int code, VirtualAddress address) {
  siginfo_t info{};
  info.si_signo = signal;
  info.si_code = code;
  info.si_addr = address.pointer();
  return info;
}

// Every failed pointer access passes through here.
siginfo_t report(uma_status status, VirtualAddress address, VirtualAddress instruction) {
  if (Observer* observer = current_observer()) observer->on_failed_access(address);
  leave_try(status);
  print_line(uma_last_error(), instruction);
  switch (status) {
    case UMA_ERROR_POISONED:
      return make_signal(SIGBUS, BUS_MCEERR_AR, address);
    case UMA_ERROR_NODE_LOST:
    case UMA_ERROR_SWITCH_LOST:
    case UMA_ERROR_NO_FABRIC:
    case UMA_ERROR_NO_MANAGER:
    case UMA_ERROR_TIMEOUT:
      return make_signal(SIGBUS, BUS_ADRERR, address);
    case UMA_ERROR_ACCESS_DENIED:
      return make_signal(SIGSEGV, SEGV_ACCERR, address);
    default:
      return make_signal(SIGSEGV, SEGV_MAPERR, address);
  }
}

// The functions below return true if the thread can resume, and otherwise leave in `info` the
// signal that the program gets.

bool refuse(uma_status status, VirtualAddress address, siginfo_t& info, const ucontext_t& context) {
  info = report(status, address, arch::program_counter(context));
  return false;
}

// If it is not `needed`, an instruction that cannot be emulated runs natively again.
bool emulate(VirtualAddress address, siginfo_t& info, ucontext_t& context, bool needed = true) {
  if (registers_are_stale) {
    if (!needed) return true;
    stop("under valgrind, reach remote memory with memcpy or uma_copy, not through pointers",
         context);
  }
  traps.fetch_add(1, std::memory_order_relaxed);
  const VirtualAddress instruction = arch::program_counter(context);
  Observer* observer = current_observer();
  const TrapSample sample = observer != nullptr ? observer->on_trap_begin() : TrapSample{};
  FabricMemory memory;
  const uint64_t interrupted = std::exchange(access_context.instruction, instruction.value);
  const arch::Outcome outcome = emulate_past_breakpoint(context, memory);
  access_context.instruction = interrupted;
  switch (outcome.kind) {
    case arch::Outcome::Kind::kDone:
      if (sample.weight != 0)
        observer->on_trap_end(sample, instruction,
                              arch::fault_intent(context) == arch::Intent::kWrite);
      return true;
    case arch::Outcome::Kind::kRefused:
      return refuse(outcome.status, outcome.address, info, context);
    case arch::Outcome::Kind::kFaulted:
      info = make_signal(outcome.signal, outcome.code, outcome.address);
      return false;
    case arch::Outcome::Kind::kHidden:
    case arch::Outcome::Kind::kUnsupported:
      if (!needed) return true;
  }
  fail(UMA_ERROR_UNSUPPORTED, "cannot run `%s` on remote memory at %#" PRIx64 ": %s",
       outcome.mnemonic, address.value, outcome.reason);
  stop(uma_last_error(), context);
}

bool serve_paged(VirtualAddress address, bool write, siginfo_t& info, ucontext_t& context) {
  Served served{};
  if (const uma_status status = fault(address, write, served); status != UMA_OK)
    return refuse(status, address, info, context);
  const uint64_t fingerprint = arch::fingerprint(context);
  repeats = {fingerprint, repeats.fingerprint == fingerprint ? repeats.count + 1 : 1};
  if (served == Served::kRetry && repeats.count <= kMaxPageFaults) return true;
  repeats = {};
  return emulate(address, info, context, served == Served::kEmulate);
}

bool serve(siginfo_t& info, ucontext_t& context) {
  const VirtualAddress address = VirtualAddress::of(info.si_addr);
  const arch::Intent intent = arch::fault_intent(context);
  if (intent == arch::Intent::kExecute || arch::program_counter(context) == address) {
    return refuse(
        fail(UMA_ERROR_ACCESS_DENIED,
             "cannot jump to %#" PRIx64 ": fabric memory is not executable", address.value),
        address, info, context);
  }
  Region region{};
  if (const uma_status status = locate(address, intent == arch::Intent::kWrite, region);
      status != UMA_OK) {
    return refuse(status, address, info, context);
  }
  if (region.path == Path::kRemote) return emulate(address, info, context);
  if (region.path == Path::kPaged)
    return serve_paged(address, intent == arch::Intent::kWrite, info, context);
  // A second fault with no mapping changed is not a first touch: the program protected the page.
  const Retry retry{address, mapping_generation()};
  if (std::exchange(last_retry, retry) != retry) return true;
  last_retry = {};
  return false;
}

void on_signal(int /*signal*/, siginfo_t* info, void* context);

// The handler runs on an alternate stack when the program's would, and those are often tiny.
// A handler that has called this one, such as TSan's, is not returned to after a change of stack.
bool find_stack(siginfo_t& info, ucontext_t& context, const void* caller) {
  const VirtualAddress bottom = VirtualAddress::of(context.uc_stack.ss_sp);
  const size_t size = context.uc_stack.ss_size;
  const uint64_t room = VirtualAddress::of(&context) - bottom;
  const bool is_wrapped = caller != arch::signal_return_of(context);
  if (room >= size || room >= (is_wrapped ? 2 * kMinStackBytes : kAmpleStackBytes)) return true;
  if (arch::stack_pointer(context) - bottom >= size) {
    arch::redeliver(on_signal, info, context, bottom + size);
  }
  return room >= kMinStackBytes;
}

void on_signal(int /*signal*/, siginfo_t* info, void* context) {
  auto& interrupted = *static_cast<ucontext_t*>(context);
  const bool from_kernel = info->si_code > 0;
  const bool in_window =
      from_kernel && info->si_signo != SIGFPE && touches_window(info->si_addr, 1);
  if (from_kernel && info->si_errno == kAlreadyReported) {
    info->si_errno = 0;
  } else if (from_kernel && (arch::absorb_fault(*info, interrupted) ||
                             (!in_window && arch::absorb_probe(interrupted)))) {
    return;
  } else if (in_window) {
    if (!find_stack(*info, interrupted, __builtin_return_address(0))) {
      stop(
          "a signal handler touched fabric memory with under 8 KiB of its alternate stack "
          "left; give sigaltstack() 64 KiB",
          interrupted);
    }
    const int saved_errno = errno;
    // If the access is libuma's own, signals may be held, and no wait of the trap may let them in.
    const unsigned depth = calls.depth;
    if (depth != 0) calls.depth = depth + Calls::kClosed;
    const bool served = serve(*info, interrupted);
    calls.depth = depth;
    errno = saved_errno;
    if (served) return;
  }
  tell_debugger(DebuggerEvent::kFault, static_cast<uint64_t>(info->si_signo));
  deliver_to_program(*info, interrupted);
}

}  // namespace

void install_fault_handler() {
  [[maybe_unused]] static const bool prepared = (arch::prepare(), true);
  registers_are_stale = under_valgrind();
  take_over_actions(on_signal);
  tell_debugger(DebuggerEvent::kTrapsBegin);
}

void raise_access_failure(uma_status status, VirtualAddress address, const void* caller) {
  siginfo_t info = report(status, address, VirtualAddress::of(caller));
  info.si_errno = kAlreadyReported;
  send_to_this_thread(info);
}

uint64_t trap_count() { return traps.load(std::memory_order_relaxed); }

}  // namespace uma::lib
