#include "libuma/inspect/accesses.h"

#include <sched.h>
#include <uma/memory.h>

#include "libuma/inspect/log.h"
#include "libuma/vm/place.h"
#include "libuma/window/window.h"

namespace uma::lib::inspect {
namespace {

using check::Event;
using check::Kind;

// This thread's last read, if it was of one word.
struct Poll {
  uint64_t address;
  uint64_t instruction;
  uint64_t value;
  uint64_t repeats;
  bool is_cached;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Poll last_poll{};

uint64_t value_at(const void* data, size_t bytes) {
  uint64_t value = 0;
  std::memcpy(&value, data, bytes);
  return value;
}

bool is_word_outside_window(const void* data, size_t bytes) {
  return bytes <= sizeof(uint64_t) && !touches_window(data, bytes);
}

// A read that finds what the last one did teaches nothing. The second is logged, to show the spin.
bool is_worth_logging(const void* address, uint64_t value, Event& event) {
  const Poll now{VirtualAddress::of(address).value, access_context.instruction, value};
  const bool again = now.address == last_poll.address && now.instruction == last_poll.instruction;
  if (again) event.flags |= check::kRepeated;
  if (!again || now.value != last_poll.value) {
    last_poll = now;
    return true;
  }
  sched_yield();
  return ++last_poll.repeats == 1;
}

// Lasts as long as one access. Each call does nothing for ordinary memory.
class Logged {
 public:
  explicit Logged(AddressSpace& space) : space_(space) {}

  void write(const void* address, size_t bytes, Delivery delivery, Event event = {});
  void read(const void* address, size_t bytes, Delivery delivery, Event event = {});

 private:
  void log_pieces(const void* address, size_t bytes, Delivery delivery, Event event);

  AddressSpace& space_;
  const Scoped<bool> nested_{access_context.is_observed, true};
};

void Logged::log_pieces(const void* address, size_t bytes, Delivery delivery, Event event) {
  if (!touches_window(address, bytes)) return;
  const bool writes = event.kind == Kind::kWrite;
  event.flags |= access_context.flags;
  event.stack = here();
  Place place{};
  for (size_t done = 0, length = 0; done < bytes; done += length) {
    place.address = VirtualAddress::of(address) + done;
    if (space_.find(place.address, place.entry) != UMA_OK) return;
    if (writes && !place.entry.writable()) return;
    Event piece = event;
    piece.address = place.address.value;
    piece.place = place.fabric_address().value;
    piece.grant = static_cast<uint64_t>(place.entry.extent.key);
    piece.bytes = length = std::min(bytes - done, place.entry.extent.end() - place.address);
    const unsigned mode = place.mode();
    if (place.fabric_address().node() == kMulticastNode) {
      append({.kind = Kind::kPlainMulticast,
              .flags = static_cast<uint16_t>(writes ? check::kWriting : 0),
              .address = piece.address,
              .bytes = piece.bytes,
              .stack = piece.stack});
      return;
    }
    if (!place.local() && mode == UMA_CACHED && delivery == Delivery::kByMode) {
      piece.flags |= check::kCached;
      last_poll.is_cached = true;
    } else if (writes && !place.local() && mode != UMA_MANAGED && place.posts(delivery)) {
      piece.flags |= check::kPosted;
    }
    append(piece);
  }
}

void Logged::write(const void* address, size_t bytes, Delivery delivery, Event event) {
  if (!touches_window(address, bytes)) return;
  event.kind = Kind::kWrite;
  last_poll = {};
  log_pieces(address, bytes, delivery, event);
}

void Logged::read(const void* address, size_t bytes, Delivery delivery, Event event) {
  event.kind = Kind::kRead;
  if (access_context.instruction != 0 && is_in_libc(access_context.instruction)) {
    event.flags |= check::kVague;
  }
  log_pieces(address, bytes, delivery, event);
}

// The fault handler logs an instruction's failure.
void refuse_unless_ok(uma_status status, const void* address, size_t bytes) {
  if (status != UMA_OK && access_context.instruction == 0 && touches_window(address, 1) &&
      (access_context.flags & check::kVague) == 0) {
    log({.kind = Kind::kRefused, .address = VirtualAddress::of(address).value, .bytes = bytes});
  }
}

uma_status log_copy(Logged& logged, const MemoryAccess& access, FunctionRef<uma_status> run) {
  const auto& [kind, destination, bytes, delivery, source, word] = access;
  Event store{};
  // Two ranks may store the same constant, but equal results of an update are a lost update.
  const bool updates = last_poll.address == VirtualAddress::of(destination).value;
  if (access_context.instruction != 0 && !updates && is_word_outside_window(source, bytes)) {
    store = {.flags = check::kInstruction, .value = value_at(source, bytes)};
  }
  // What the source teaches goes with the copy.
  if (touches_window(destination, bytes)) logged.read(source, bytes, delivery);
  logged.write(destination, bytes, delivery, store);
  UMA_TRY(run());
  if (!touches_window(source, bytes)) return UMA_OK;
  Event load{};
  if (!is_word_outside_window(destination, bytes)) {
    last_poll = {};
  } else if (!is_worth_logging(source, value_at(destination, bytes), load)) {
    return UMA_OK;
  }
  logged.read(source, bytes, delivery, load);
  return UMA_OK;
}

uma_status log_and_run(Logged& logged, const MemoryAccess& access, FunctionRef<uma_status> run) {
  const auto& [kind, destination, bytes, delivery, source, word] = access;
  if (kind == MemoryAccess::kCopy) return log_copy(logged, access, run);
  if (kind == MemoryAccess::kSignalledPut) {
    const uint64_t key = VirtualAddress::of(word).value;
    logged.read(source, bytes, Delivery::kWait);
    logged.write(destination, bytes, delivery, {.flags = check::kSignalled, .word = key});
    logged.write(word, sizeof *word, delivery,
                 {.flags = check::kSignalled | check::kAtomic, .word = key});
    return run();
  }
  const Event event = kind == MemoryAccess::kFill ? Event{} : Event{.flags = check::kAtomic};
  logged.write(destination, bytes, delivery, event);
  UMA_TRY(run());
  if (kind == MemoryAccess::kAtomic) logged.read(destination, bytes, delivery, event);
  return UMA_OK;
}

}  // namespace

void forget_last_read(Kind reason) {
  if (reason != Kind::kAcquire || last_poll.is_cached) last_poll = {};
}

uma_status log_access(AddressSpace& space, const MemoryAccess& access,
                      FunctionRef<uma_status> run) {
  Logged logged(space);
  const uma_status status = log_and_run(logged, access, run);
  refuse_unless_ok(status, access.source, access.bytes);
  refuse_unless_ok(status, access.destination, access.bytes);
  refuse_unless_ok(status, access.word, sizeof *access.word);
  return status;
}

void log_event(const Event& event) {
  const bool synchronizes = event.kind >= Kind::kFence && event.kind <= Kind::kObserve;
  if (synchronizes || event.kind == Kind::kFree || event.kind == Kind::kRefused)
    forget_last_read(event.kind);
  synchronizes ? append(event) : log(event);
}

}  // namespace uma::lib::inspect
