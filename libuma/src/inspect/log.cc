// Each event is one write to a file that all processes append to. The kernel puts them in one
// order, and keeps them whatever becomes of the process.
#include "libuma/src/inspect/log.h"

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
#include "libuma/src/inspect/inspect.h"
#include "libuma/src/trap/code_place.h"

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

// The files stay open for the life of the process, since a thread may be writing at its exit.
constinit int events_fd = -1;
constinit int modules_fd = -1;
constinit LogHeader* header = nullptr;
constinit std::atomic<bool> is_open{false};
constinit uint32_t process = 0;
constinit std::atomic<uint64_t> appended{0};
constinit std::atomic<uint64_t> news{0};  // events that a signal to the outside would pass on
constinit std::array<Code, 256> known_code{};
constinit std::atomic<size_t> known_count{0};

int open_for_appending(const std::string& path) {
  const int fd = open(path.c_str(), O_RDWR | O_APPEND | O_CLOEXEC);
  if (fd < 0)
    throw_errno("cannot open " + path + "; " + check::kFolderVariable +
                " is set by `uma run --check` alone");
  return fd;
}

uint64_t log_bytes() { return static_cast<uint64_t>(lseek(events_fd, 0, SEEK_END)); }

// Events that follow a lost one would make no sense.
void cut_log(uint64_t bytes, int error) {
  is_open = false;
  const std::atomic_ref limit(header->limit);
  for (uint64_t now = limit; bytes < now && !limit.compare_exchange_weak(now, bytes);) {
  }
  uint32_t none = 0;
  std::atomic_ref(header->cut).compare_exchange_strong(none, error);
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
  const size_t count = std::min(known_count.load(), known_code.size());
  for (const Code& code : std::span(known_code).first(count)) {
    if (instruction < code.end.load() && instruction >= code.start) return code.owner;
  }
  check::Module module{.process = process};
  CodeMapping mapping;
  if (count == known_code.size() || !find_code({instruction}, mapping, module.path)) {
    return Code::kProgram;
  }
  module.start = mapping.start.value;
  module.end = mapping.end.value;
  module.file_offset = mapping.file_offset;
  syscall(SYS_write, modules_fd, &module, sizeof module);
  const Code::Owner owner = owner_of(module.path);
  if (const size_t index = known_count++; index < known_code.size()) {
    known_code[index].start = module.start;
    known_code[index].owner = owner;
    known_code[index].end = module.end;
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
  if (header == nullptr) {
    Fd events(open_for_appending(std::string(folder) + "/" + check::kLogName));
    Fd modules(open_for_appending(std::string(folder) + "/" + check::kModulesName));
    LogHeader found{.version = 0};
    if (pread(events.get(), &found, sizeof found, 0) != sizeof found ||
        found.version != check::kVersion) {
      throw Failure(UMA_ERROR_PROTOCOL, "the log of --check is from another version of UMA");
    }
    void* page = mmap(nullptr, sizeof found, PROT_READ | PROT_WRITE, MAP_SHARED, events.get(), 0);
    if (page == MAP_FAILED) throw_errno("cannot map the log of --check");
    header = static_cast<LogHeader*>(page);
    events_fd = events.release();
    modules_fd = modules.release();
  }
  process = std::atomic_ref(header->processes)++;
  for (Code& code : known_code) code.end = 0;
  known_count = 0;
  is_open = true;
  if (process >= check::kMaxProcesses) cut_log(log_bytes(), EUSERS);
  // The unwinder sets itself up on first use, which a signal handler must not do.
  here();
}

void close_log() { is_open = false; }

void append(check::Event event) {
  if (!is_open.load(std::memory_order_relaxed)) return;
  const int saved_errno = errno;
  event.process = process;
  if (const long written = syscall(SYS_write, events_fd, &event, sizeof event);
      written != sizeof event) {
    const int error = written < 0 ? errno : ENOSPC;
    cut_log(log_bytes(), error);
  } else if (++appended % kEventsPerLookAtSize == 0) {
    const uint64_t limit = std::atomic_ref(header->limit);
    if (log_bytes() > limit) cut_log(limit, EFBIG);
  }
  if (event.address != check::kOutsideKey) ++news;
  errno = saved_errno;
}

void signal_outside() {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local uint64_t told = 0;
  const uint64_t now = news;
  if (std::exchange(told, now) == now) return;
  append({.kind = check::Kind::kSignal, .address = check::kOutsideKey});
  ++std::atomic_ref(header->outside_signals);
}

void observe_outside() {
  using Heard = std::pair<uint32_t, uint32_t>;
  [[gnu::tls_model("initial-exec")]] static constinit thread_local Heard heard{};
  const Heard now{process, std::atomic_ref(header->outside_signals)};
  if (std::exchange(heard, now) == now) return;
  append({.kind = check::Kind::kObserve, .address = check::kOutsideKey});
}

bool is_in_libc(uint64_t instruction) { return owner_of(instruction) == Code::kLibc; }

check::Stack here() {
  // Unwinding would double the cost of a trap.
  if (context.instruction != 0 && owner_of(context.instruction) == Code::kProgram) {
    return {context.instruction};
  }
  Walk walk;
  _Unwind_Backtrace(visit, &walk);
  return walk.depth == 0 && context.origin != nullptr ? *context.origin : walk.stack;
}

}  // namespace uma::lib::inspect
