// Events are written to a pipe that all processes share. The kernel puts them in one order, and
// keeps them whatever becomes of the process.
#include "libuma/inspect/log.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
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
#include "libuma/inspect/thread_order.h"
#include "libuma/port/agents.h"
#include "libuma/support/code_place.h"
#include "libuma/support/kept_fd.h"
#include "libuma/window/window.h"
#include "protocol/check/files.h"

namespace uma::lib::inspect {
namespace {

using check::LogHeader;

// A writer that waits for room looks this often whether the checker still wants its events.
constexpr timespec kRoomWait{.tv_sec = 0, .tv_nsec = 100'000'000};

// Mapped code. Frames in the libraries that stand between a program and the fabric are skipped.
struct Code {
  enum Owner : uint8_t { kProgram, kLibc, kSupport, kRuntime };

  std::atomic<uint64_t> end;  // set last
  uint64_t start;
  Owner owner;
};

// It outlasts uma_finalize, and the files stay open, since any thread may be writing at any time.
constinit struct {
  KeptDescriptor events_fd;
  KeptDescriptor modules_fd;
  KeptDescriptor labels_fd;
  pthread_key_t thread_end = 0;
  LogHeader* header = nullptr;
  std::atomic<bool> is_open{false};
  uint16_t process = 0;
  std::atomic<uint64_t> labels{0};
  std::atomic<uint64_t> news{0};  // events that a signal to the outside would pass on
  std::array<Code, 256> known_code{};
  std::atomic<size_t> known_count{0};
} the_log;

constexpr uint32_t kNoNumber = UINT32_MAX;
[[gnu::tls_model("initial-exec")]] constinit thread_local uint32_t own_number = kNoNumber;

Fd open_in(const char* folder, const char* name, int flags) {
  const std::string path = std::string(folder) + "/" + name;
  // A pipe that is open for reading too gives no SIGPIPE.
  Fd fd(open(path.c_str(), O_RDWR | O_CLOEXEC | flags));
  if (!fd)
    throw_errno("cannot open " + path + "; " + check::kFolderVariable +
                " is set by `uma run --check` alone");
  return fd;
}

// Events that follow a lost one would make no sense.
void cut_log(int error) {
  the_log.is_open = false;
  uint32_t none = 0;
  std::atomic_ref(the_log.header->cut).compare_exchange_strong(none, error);
}

// The kernel takes all of them or none.
void write_events(std::span<const check::Event> events) {
  while (std::atomic_ref(the_log.header->cut) == 0) {
    if (syscall(SYS_write, the_log.events_fd.get(), events.data(), events.size_bytes()) >= 0)
      return;
    if (errno != EAGAIN && errno != EINTR) return cut_log(errno);
    pollfd room{.fd = the_log.events_fd.get(), .events = POLLOUT};
    timespec left = kRoomWait;
    syscall(SYS_ppoll, &room, 1, &left, nullptr, 0);
  }
  the_log.is_open = false;
}

// A destructor that runs after this one may give the thread a number again.
void end_thread(void* /*value*/) {
  if (is_logging()) hand_over(reinterpret_cast<const void*>(pthread_self()), nullptr);
  give_back_agent_number(std::exchange(own_number, kNoNumber));
}

Code::Owner owner_of(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (name.starts_with("libc.so") || name.starts_with("libc-2") || name.starts_with("ld-linux")) {
    return Code::kLibc;
  }
  for (const char* prefix : {"libuma_order.", "libasan.", "libtsan.", "libstdc++."}) {
    if (name.starts_with(prefix)) return Code::kSupport;
  }
  // The unwinder takes locks on libuma's behalf.
  for (const char* prefix : {"libuma.", "libuma_", "libgcc_s.", "mpi-openmpi.", "mpi-mpich."}) {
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

// Stops at the first frame beyond libuma's hooks that is the program's or UMA's.
struct OwnerWalk {
  uint64_t start;
  bool has_started = false;
  Code::Owner owner = Code::kProgram;
};

_Unwind_Reason_Code find_owner(_Unwind_Context* frame, void* argument) {
  OwnerWalk& walk = *static_cast<OwnerWalk*>(argument);
  const uint64_t address = _Unwind_GetIP(frame);
  walk.has_started = walk.has_started || address == walk.start;
  if (address == 0) return _URC_END_OF_STACK;
  if (!walk.has_started) return _URC_NO_REASON;
  walk.owner = owner_of(address - 1);
  return walk.owner == Code::kProgram || walk.owner == Code::kRuntime ? _URC_END_OF_STACK
                                                                      : _URC_NO_REASON;
}

void open_files(const char* folder) {
  const Fd header = open_in(folder, check::kHeaderName, 0);
  LogHeader found{.version = 0};
  if (pread(header.get(), &found, sizeof found, 0) != sizeof found ||
      found.version != check::kVersion) {
    throw Failure(UMA_ERROR_PROTOCOL, "the log of --check is from another version of UMA");
  }
  Fd events = open_in(folder, check::kEventsName, O_NONBLOCK);
  Fd modules = open_in(folder, check::kModulesName, O_APPEND);
  Fd labels = open_in(folder, check::kLabelsName, O_APPEND);
  if (pthread_key_create(&the_log.thread_end, end_thread) != 0) throw std::bad_alloc();
  void* page = mmap(nullptr, sizeof found, PROT_READ | PROT_WRITE, MAP_SHARED, header.get(), 0);
  if (page == MAP_FAILED) throw_errno("cannot map the log of --check");
  the_log.header = static_cast<LogHeader*>(page);
  the_log.events_fd = KeptDescriptor(std::move(events));
  the_log.modules_fd = KeptDescriptor(std::move(modules));
  the_log.labels_fd = KeptDescriptor(std::move(labels));
}

}  // namespace

void open_log(const char* folder) {
  if (the_log.header == nullptr) open_files(folder);
  const uint32_t process = std::atomic_ref(the_log.header->processes)++;
  the_log.process = static_cast<uint16_t>(process);
  for (Code& code : the_log.known_code) code.end = 0;
  the_log.known_count = 0;
  the_log.is_open = true;
  if (process >= check::kMaxProcesses) cut_log(EUSERS);
  // The unwinder sets itself up on first use, which a signal handler must not do.
  here();
}

void close_log() { the_log.is_open = false; }

bool is_logging() { return the_log.is_open.load(std::memory_order_relaxed) && !in_forked_child(); }

void log(check::Event event) {
  if (!is_logging()) return;
  if (event.stack[0] == 0) event.stack = here();
  append(event);
}

bool has_thread_number() { return own_number != kNoNumber; }

uint32_t thread_number() {
  if (own_number == kNoNumber) {
    own_number = take_agent_number();
    pthread_setspecific(the_log.thread_end, &the_log);
  }
  return own_number;
}

void append(check::Event event) {
  if (!the_log.is_open.load(std::memory_order_relaxed)) return;
  const check::Agent& agent = access_context.agent;
  const bool is_thread = agent.actor == check::Actor::kThread;
  event.actor = agent.actor;
  event.agent = is_thread ? thread_number() : agent.number;
  event.block = agent.block;
  event.device = event.device != 0 ? event.device : agent.device;
  append_as_they_are({&event, 1});
  const bool is_signal = event.kind == check::Kind::kSignal;
  if (is_thread && !is_signal && !event.has(check::kAmongThreads)) count_news(event.agent);
}

void append_as_they_are(std::span<check::Event> events) {
  if (events.empty() || !the_log.is_open.load(std::memory_order_relaxed)) return;
  const int saved_errno = errno;
  for (check::Event& event : events) event.process = the_log.process;
  for (size_t done = 0; done < events.size(); done += check::kEventsPerWrite)
    write_events(
        events.subspan(done, std::min<size_t>(events.size() - done, check::kEventsPerWrite)));
  if (events.size() > 1 || events[0].address != check::kOutsideKey) ++the_log.news;
  errno = saved_errno;
}

uint64_t add_label(std::string_view name, std::string_view file, uint32_t line) {
  check::Label label{.process = the_log.process, .line = line, .number = ++the_log.labels};
  name.copy(label.name, sizeof label.name - 1);
  file.copy(label.file, sizeof label.file - 1);
  if (is_logging()) syscall(SYS_write, the_log.labels_fd.get(), &label, sizeof label);
  return label.number;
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

bool is_called_by_runtime(const void* return_address) {
  if (return_address == nullptr) return false;
  const int saved_errno = errno;
  OwnerWalk walk{reinterpret_cast<uintptr_t>(return_address)};
  walk.owner = owner_of(walk.start - 1);
  if (walk.owner == Code::kSupport) _Unwind_Backtrace(find_owner, &walk);
  errno = saved_errno;
  return walk.owner == Code::kRuntime;
}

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
