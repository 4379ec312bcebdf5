// Each event is one write to a file that all processes append to. The kernel puts them in one
// order, and keeps them whatever becomes of the process.
#include "libuma/inspect/log.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include <atomic>
#include <cerrno>
#include <span>
#include <string>

#include "base/failure.h"
#include "base/fd.h"
#include "libuma/port/observer.h"
#include "libuma/support/code_place.h"
#include "libuma/support/kept_fd.h"
#include "libuma/window/window.h"

namespace uma::lib::inspect {
namespace {

using check::LogHeader;

constexpr unsigned kEventsPerLookAtSize = 256;

// Mapped code. Frames in the libraries that stand between a program and the fabric are skipped.
struct Code {
  enum Owner : uint8_t { kProgram, kLibc, kRuntime };

  std::atomic<uint64_t> end;  // set last
  uint64_t start;
  Owner owner;
};

// It outlasts uma_finalize, and the files stay open, since any thread may be writing at any time.
constinit struct {
  KeptDescriptor events_fd;
  KeptDescriptor modules_fd;
  LogHeader* header = nullptr;
  std::atomic<bool> is_open{false};
  uint32_t process = 0;
  std::atomic<uint64_t> appended{0};
  std::atomic<uint64_t> news{0};  // events that a signal to the outside would pass on
  std::array<Code, 256> known_code{};
  std::atomic<size_t> known_count{0};
} the_log;

int open_for_appending(const std::string& path) {
  const int fd = open(path.c_str(), O_RDWR | O_APPEND | O_CLOEXEC);
  if (fd < 0)
    throw_errno("cannot open " + path + "; " + check::kFolderVariable +
                " is set by `uma run --check` alone");
  return fd;
}

uint64_t log_bytes() { return static_cast<uint64_t>(lseek(the_log.events_fd.get(), 0, SEEK_END)); }

// Events that follow a lost one would make no sense.
void cut_log(uint64_t bytes, int error) {
  the_log.is_open = false;
  const std::atomic_ref limit(the_log.header->limit);
  for (uint64_t now = limit; bytes < now && !limit.compare_exchange_weak(now, bytes);) {
  }
  uint32_t none = 0;
  std::atomic_ref(the_log.header->cut).compare_exchange_strong(none, error);
}

Code::Owner owner_of(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (name.starts_with("libc.so") || name.starts_with("libc-2") || name.starts_with("ld-linux")) {
    return Code::kLibc;
  }
  for (const char* prefix : {"libuma.", "libuma_", "libasan.", "libstdc++."}) {
    if (name.starts_with(prefix)) return Code::kRuntime;
  }
  return Code::kProgram;
}

// Two threads may enter the same module twice, which does no harm.
Code::Owner owner_of(uint64_t instruction) {
  const size_t count = std::min(the_log.known_count.load(), the_log.known_code.size());
  for (const Code& code : std::span(the_log.known_code).first(count)) {
    if (instruction < code.end.load() && instruction >= code.start) return code.owner;
  }
  check::Module module{.process = the_log.process};
  CodeMapping mapping;
  if (count == the_log.known_code.size() || !find_code({instruction}, mapping, module.path)) {
    return Code::kProgram;
  }
  module.start = mapping.start.value;
  module.end = mapping.end.value;
  module.file_offset = mapping.file_offset;
  syscall(SYS_write, the_log.modules_fd.get(), &module, sizeof module);
  const Code::Owner owner = owner_of(module.path);
  if (const size_t index = the_log.known_count++; index < the_log.known_code.size()) {
    the_log.known_code[index].start = module.start;
    the_log.known_code[index].owner = owner;
    the_log.known_code[index].end = module.end;
  }
  return owner;
}

struct Walk {
  check::Stack stack{};
  size_t depth = 0;
};

_Unwind_Reason_Code visit(_Unwind_Context* frame, void* argument) {
  Walk& walk = *static_cast<Walk*>(argument);
  int is_exact = 0;
  const uint64_t address = _Unwind_GetIPInfo(frame, &is_exact);
  if (address == 0) return _URC_END_OF_STACK;
  const uint64_t instruction = is_exact != 0 ? address : address - 1;
  if (owner_of(instruction) == Code::kProgram) walk.stack[walk.depth++] = instruction;
  return walk.depth < walk.stack.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
}

}  // namespace

void open_log(const char* folder) {
  if (the_log.header == nullptr) {
    Fd events(open_for_appending(std::string(folder) + "/" + check::kLogName));
    Fd modules(open_for_appending(std::string(folder) + "/" + check::kModulesName));
    LogHeader found{.version = 0};
    if (pread(events.get(), &found, sizeof found, 0) != sizeof found ||
        found.version != check::kVersion) {
      throw Failure(UMA_ERROR_PROTOCOL, "the log of --check is from another version of UMA");
    }
    void* page = mmap(nullptr, sizeof found, PROT_READ | PROT_WRITE, MAP_SHARED, events.get(), 0);
    if (page == MAP_FAILED) throw_errno("cannot map the log of --check");
    the_log.header = static_cast<LogHeader*>(page);
    the_log.events_fd = KeptDescriptor(std::move(events));
    the_log.modules_fd = KeptDescriptor(std::move(modules));
  }
  the_log.process = std::atomic_ref(the_log.header->processes)++;
  for (Code& code : the_log.known_code) code.end = 0;
  the_log.known_count = 0;
  the_log.is_open = true;
  if (the_log.process >= check::kMaxProcesses) cut_log(log_bytes(), EUSERS);
  // The unwinder sets itself up on first use, which a signal handler must not do.
  here();
}

void close_log() { the_log.is_open = false; }

bool is_logging() { return the_log.is_open.load(std::memory_order_relaxed) && !in_forked_child(); }

void log(check::Event event) {
  if (!is_logging()) return;
  event.stack = here();
  append(event);
}

void append(check::Event event) {
  if (!the_log.is_open.load(std::memory_order_relaxed)) return;
  const int saved_errno = errno;
  event.process = the_log.process;
  if (const long written = syscall(SYS_write, the_log.events_fd.get(), &event, sizeof event);
      written != sizeof event) {
    const int error = written < 0 ? errno : ENOSPC;
    cut_log(log_bytes(), error);
  } else if (++the_log.appended % kEventsPerLookAtSize == 0) {
    const uint64_t limit = std::atomic_ref(the_log.header->limit);
    if (log_bytes() > limit) cut_log(limit, EFBIG);
  }
  if (event.address != check::kOutsideKey) ++the_log.news;
  errno = saved_errno;
}

void signal_outside() {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local uint64_t told = 0;
  const uint64_t now = the_log.news;
  if (std::exchange(told, now) == now) return;
  append({.kind = check::Kind::kSignal, .address = check::kOutsideKey});
  ++std::atomic_ref(the_log.header->outside_signals);
}

void observe_outside() {
  using Heard = std::pair<uint32_t, uint32_t>;
  [[gnu::tls_model("initial-exec")]] static constinit thread_local Heard heard{};
  const Heard now{the_log.process, std::atomic_ref(the_log.header->outside_signals)};
  if (std::exchange(heard, now) == now) return;
  append({.kind = check::Kind::kObserve, .address = check::kOutsideKey});
}

bool is_in_libc(uint64_t instruction) { return owner_of(instruction) == Code::kLibc; }

check::Stack here() {
  // Unwinding would double the cost of a trap.
  if (access_context.instruction != 0 && owner_of(access_context.instruction) == Code::kProgram) {
    return {access_context.instruction};
  }
  Walk walk;
  _Unwind_Backtrace(visit, &walk);
  return walk.depth == 0 && access_context.origin != nullptr ? *access_context.origin : walk.stack;
}

}  // namespace uma::lib::inspect
