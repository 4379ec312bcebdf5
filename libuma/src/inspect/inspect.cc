// Turns checking and shaking on and off, and takes note of synchronization.
#include "libuma/src/inspect/inspect.h"

#include <uma/order.h>

#include <charconv>
#include <cstdlib>

#include "libuma/src/inspect/accesses.h"
#include "libuma/src/inspect/log.h"
#include "libuma/src/inspect/shaker.h"
#include "libuma/src/trap/window.h"

namespace uma::lib::inspect {
namespace {

using check::Kind;

constinit uint64_t seed = 0;
constinit pid_t owner = 0;
constinit std::atomic<bool> running{false};

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_logging() { return running && checks() && !in_forked_child(); }

void stall_at(Kind kind) {
  if (kind == Kind::kQuiet || kind == Kind::kRelease) stall(Point::kRelease);
  if (kind == Kind::kAcquire) stall(Point::kAcquire);
  if (kind == Kind::kArrive || kind == Kind::kDepart) stall(Point::kMeeting);
}

// A program need not call uma_finalize.
[[gnu::destructor]] void stop_at_exit() {
  // The child of a vfork shares this memory.
  if (getpid() == owner) stop();
}

}  // namespace

void configure() {
  modes = 0;
  running = false;
  const std::string_view text = variable(check::kSeedVariable);
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seed);
  if (!text.empty() && (error != std::errc{} || end != text.end())) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  std::string(check::kSeedVariable) + "=" + std::string(text) + " is not a seed");
  }
  const std::string folder(variable(check::kFolderVariable));
  if (!folder.empty()) open_log(folder.c_str());
  modes = (text.empty() ? 0 : kShaking) | (folder.empty() ? 0 : kChecking);
}

void start(Session& session) {
  if (shakes()) start_shaker(session.port(), Dice(seed, session.rank()));
  if (checks()) {
    append({.kind = Kind::kStart,
            .address = static_cast<uint64_t>(session.rank()),
            .value = static_cast<uint64_t>(getpid())});
    observe_outside();
  }
  if (modes != 0 && owner == 0) std::at_quick_exit(stop_at_exit);
  if (modes != 0) owner = getpid();
  running = modes != 0;
}

void stop() {
  if (!running.exchange(false)) return;
  if (shakes()) stop_shaker();
  if (checks()) {
    log({.kind = Kind::kExit});
    // Whoever waits for this process, or starts after it, comes after all that it did.
    signal_outside();
    close_log();
  }
}

void log(check::Event event) {
  if (in_forked_child()) return;
  event.stack = here();
  append(event);
}

void note_slowly(Kind kind, uint64_t address, uint64_t bytes) {
  if (!running || in_forked_child()) return;
  if (checks()) {
    forget_last_read(kind);
    const check::Event event{.kind = kind, .address = address, .bytes = bytes};
    kind == Kind::kFree || kind == Kind::kRefused ? log(event) : append(event);
  }
  if (shakes()) stall_at(kind);
}

void note_slowly(Kind kind, const program::Extent& extent) {
  const int device = Session::current()->devices().index_of(extent.address.port());
  log({.kind = kind,
       .address = extent.base.value,
       .place = extent.address.value,
       .bytes = extent.bytes,
       .value = extent.flags,
       .word = static_cast<uint32_t>(device)});
}

}  // namespace uma::lib::inspect

using namespace uma;

void uma_order_before(uint64_t key) { lib::inspect::note(check::Kind::kSignal, key); }

void uma_order_after(uint64_t key) { lib::inspect::note(check::Kind::kObserve, key); }

unsigned uma_order_call_begin(int sends) {
  using namespace lib::inspect;
  if (!is_logging()) return context.flags;
  if (sends != 0) signal_outside();
  return std::exchange(context.flags, context.flags | check::kOutside);
}

void uma_order_call_end(unsigned begun, int received) {
  using namespace lib::inspect;
  context.flags = begun;
  if (received == 0 || !is_logging()) return;
  forget_last_read(check::Kind::kObserve);
  observe_outside();
}

void uma_order_exit() { lib::inspect::stop_at_exit(); }
