#include "libuma/inspect/accesses.h"

#include <sched.h>
#include <uma/memory.h>

#include "libuma/device/lifetimes.h"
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
  check::Agent agent;
  uint64_t value;
  Predicate predicate;
  uint64_t repeats;
  bool is_cached;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Poll last_poll{};

struct Range {
  std::atomic<uint64_t> start;  // 0 while it is free
  std::atomic<uint64_t> bytes;
};
constinit std::array<Range, 64> mpi_windows{};
constinit std::atomic<bool> has_unreleased_stores{false};
// Elsewhere. MPI_Barrier is documented to release those, and cannot release only them.
constinit std::atomic<bool> has_other_unreleased_writes{false};

bool is_in_mpi_window(VirtualAddress address) {
  return std::ranges::any_of(
      mpi_windows, [&](const Range& range) { return address.value - range.start < range.bytes; });
}

uint64_t value_at(const void* data, size_t bytes) {
  uint64_t value = 0;
  std::memcpy(&value, data, bytes);
  return value;
}

bool is_word_outside_window(const void* data, size_t bytes) {
  return bytes <= sizeof(uint64_t) && !touches_window(data, bytes);
}

// The event of an access to one word, which is in `data`.
Event with_value(const void* data, size_t bytes, unsigned flags) {
  if (data == nullptr || !is_word_outside_window(data, bytes)) return {.flags = flags};
  return {.flags = flags | check::kValued, .value = value_at(data, bytes)};
}

check::Operation operation_of(AtomicOp op) {
  if (op == AtomicOp::kSwap) return check::Operation::kSet;
  if (op == AtomicOp::kAdd) return check::Operation::kAdd;
  return op == AtomicOp::kOr ? check::Operation::kOr : check::Operation::kOther;
}

Event update_of(const MemoryAccess& access, size_t bytes) {
  Event update = with_value(access.operand, bytes, check::kAtomic);
  update.operation = operation_of(access.op);
  return update;
}

bool is_met(const Predicate& predicate, uint64_t value) {
  if (predicate.operation == check::Operation::kAtLeast) return value >= predicate.bound;
  if (predicate.operation == check::Operation::kAtMost) return value <= predicate.bound;
  return predicate.operation == check::Operation::kDiffers && value != predicate.bound;
}

// A read that finds what the last one did teaches nothing. The second is logged, to show the spin.
bool is_worth_logging(const void* address, Event& event) {
  const Poll now{VirtualAddress::of(address).value,
                 access_context.instruction,
                 access_context.agent,
                 event.value,
                 {event.operation, event.word}};
  const bool again = now.address == last_poll.address && now.instruction == last_poll.instruction &&
                     now.agent == last_poll.agent;
  if (again) event.flags |= check::kRepeated;
  if (!again || now.value != last_poll.value || now.predicate != last_poll.predicate) {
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
  event.flags |= access_context.flags & ~check::kUndefined;
  event.stack = here();
  Place place{};
  for (size_t done = 0, length = 0; done < bytes; done += length) {
    place.address = VirtualAddress::of(address) + done;
    if (space_.find(place.address, place.entry) != UMA_OK) return;
    if (writes && !place.entry.writable()) return;
    Event piece = event;
    piece.address = place.address.value;
    piece.place = logged_place(*Process::current(), place);
    piece.bytes = length = std::min(bytes - done, place.entry.extent.end() - place.address);
    const unsigned mode = place.mode();
    if (place.fabric_address().node() == kMulticastNode) {
      append({.kind = Kind::kPlainMulticast,
              .flags = writes ? check::kWriting : check::Flag{},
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
    if (writes && is_in_mpi_window(place.address)) {
      const bool is_store = delivery == Delivery::kByMode && !piece.has(check::kOutside);
      if (is_store) has_unreleased_stores = true;
      if (!piece.has(check::kCached | check::kPosted))
        piece.flags |= check::kInWindow | (is_store ? check::kPosted : 0U);
    } else if (writes && piece.has(check::kCached | check::kPosted)) {
      has_other_unreleased_writes = true;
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
void refuse_unless_ok(uma_status status, const void* address, size_t bytes, unsigned flags) {
  if (status != UMA_OK && access_context.instruction == 0 && touches_window(address, 1) &&
      (access_context.flags & check::kVague) == 0) {
    log({.kind = Kind::kRefused,
         .flags = flags | check::kHandled,
         .address = VirtualAddress::of(address).value,
         .bytes = bytes});
  }
}

uma_status log_copy(Logged& logged, const MemoryAccess& access, FunctionRef<uma_status> run) {
  const void* const destination = access.destination;
  const void* const source = access.source;
  const size_t bytes = access.bytes;
  const bool is_one_instruction = access_context.instruction != 0 && bytes <= sizeof(uint64_t);
  const unsigned by_instruction = is_one_instruction ? check::kInstruction : check::Flag{};
  // Two ranks may store the same constant, but equal results of an update are a lost update.
  const bool updates = last_poll.address == VirtualAddress::of(destination).value;
  // What the source teaches goes with the copy.
  const bool stays_in_fabric = touches_window(destination, bytes);
  if (stays_in_fabric) logged.read(source, bytes, access.delivery, {.flags = check::kCopied});
  logged.write(destination, bytes, access.delivery,
               with_value(source, bytes, updates ? 0 : by_instruction));
  UMA_TRY(run());
  if (!touches_window(source, bytes)) return UMA_OK;
  Event load = with_value(destination, bytes, by_instruction);
  if (!is_one_instruction && (access_context.flags & check::kAtomic) == 0)
    load.flags |= check::kCopied;
  if (!load.has(check::kValued)) {
    last_poll = {};
  } else {
    if (const Predicate* wanted = access_context.predicate;
        wanted != nullptr && is_met(*wanted, load.value)) {
      load.operation = wanted->operation;
      load.word = wanted->bound;
    }
    if (!is_worth_logging(source, load)) return UMA_OK;
  }
  logged.read(source, bytes, access.delivery, load);
  return UMA_OK;
}

uma_status log_signalled_put(Logged& logged, const MemoryAccess& access,
                             FunctionRef<uma_status> run) {
  Event update = update_of(access, sizeof *access.word);
  update.flags |= check::kSignalled;
  update.word = logged_place(*Process::current(), access.word);
  logged.read(access.source, access.bytes, Delivery::kWait, {.flags = check::kCopied});
  logged.write(access.destination, access.bytes, access.delivery,
               {.flags = check::kSignalled, .word = update.word});
  const Scoped<unsigned> no_data(access_context.flags, access_context.flags & ~check::kData);
  logged.write(access.word, sizeof *access.word, access.delivery, update);
  return run();
}

uma_status log_and_run(Logged& logged, const MemoryAccess& access, FunctionRef<uma_status> run) {
  if (access.kind == MemoryAccess::kCopy) return log_copy(logged, access, run);
  if (access.kind == MemoryAccess::kSignalledPut) return log_signalled_put(logged, access, run);
  const size_t bytes = access.bytes;
  logged.write(access.destination, bytes, access.delivery,
               access.kind == MemoryAccess::kFill ? Event{} : update_of(access, bytes));
  UMA_TRY(run());
  if (access.kind == MemoryAccess::kAtomic)
    logged.read(access.destination, bytes, access.delivery,
                with_value(access.old, bytes, check::kAtomic | check::kUpdate));
  return UMA_OK;
}

}  // namespace

void set_mpi_window(VirtualAddress start, size_t bytes) {
  for (Range& range : mpi_windows) {
    if (bytes == 0 && range.start == start.value) {
      range.bytes = 0;
      range.start = 0;
    } else if (uint64_t free = 0;
               bytes != 0 && range.start.compare_exchange_strong(free, start.value)) {
      range.bytes = bytes;
      return;
    }
  }
}

bool has_unreleased_window_stores() {
  return has_unreleased_stores && !has_other_unreleased_writes;
}

void forget_last_read(Kind reason) {
  if (reason != Kind::kAcquire || last_poll.is_cached) last_poll = {};
}

uma_status log_access(AddressSpace& space, const MemoryAccess& access,
                      FunctionRef<uma_status> run) {
  Logged logged(space);
  const uma_status status = log_and_run(logged, access, run);
  refuse_unless_ok(status, access.source, access.bytes, 0);
  refuse_unless_ok(status, access.destination, access.bytes, check::kWriting);
  refuse_unless_ok(status, access.word, sizeof *access.word, check::kWriting);
  return status;
}

void log_event(const Event& event) {
  if (event.kind == Kind::kRelease) has_unreleased_stores = has_other_unreleased_writes = false;
  const bool synchronizes = event.kind >= Kind::kFence && event.kind <= Kind::kObserve;
  if (synchronizes || event.kind == Kind::kFree || event.kind == Kind::kRefused)
    forget_last_read(event.kind);
  synchronizes || event.kind == Kind::kBlockEnd ? append(event) : log(event);
}

}  // namespace uma::lib::inspect
