#include "libuma/src/inspect/accesses.h"

#include <sched.h>
#include <uma/memory.h>

#include "libuma/src/inspect/log.h"
#include "libuma/src/trap/window.h"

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
  const Poll now{VirtualAddress::of(address).value, context.instruction, value};
  const bool again = now.address == last_poll.address && now.instruction == last_poll.instruction;
  if (again) event.flags |= check::kRepeated;
  if (!again || now.value != last_poll.value) {
    last_poll = now;
    return true;
  }
  sched_yield();
  return ++last_poll.repeats == 1;
}

}  // namespace

void forget_last_read(Kind reason) {
  if (reason != Kind::kAcquire || last_poll.is_cached) last_poll = {};
}

void Logged::log_pieces(const void* address, size_t bytes, Completion completion, Event event) {
  if (!touches_window(address, bytes)) return;
  const bool writes = event.kind == Kind::kWrite;
  event.flags |= context.flags;
  event.stack = here();
  Place place{};
  for (size_t done = 0, length = 0; done < bytes; done += length) {
    place.address = VirtualAddress::of(address) + done;
    if (session_.space().find(place.address, place.entry) != UMA_OK) return;
    if (writes && !place.entry.writable()) return;
    Event piece = event;
    piece.address = place.address.value;
    piece.place = place.fabric_address().value;
    piece.grant = static_cast<uint64_t>(place.entry.extent.key);
    piece.bytes = length = std::min(bytes - done, place.entry.extent.end() - place.address);
    const unsigned mode = place.entry.extent.flags & UMA_MODE_MASK;
    if (place.fabric_address().node() == kMulticastNode) {
      append({.kind = Kind::kPlainMulticast,
              .flags = static_cast<uint16_t>(writes ? check::kWriting : 0),
              .address = piece.address,
              .bytes = piece.bytes,
              .stack = piece.stack});
      return;
    }
    if (!place.local() && mode == UMA_CACHED && completion == Completion::kByMode) {
      piece.flags |= check::kCached;
      last_poll.is_cached = true;
    } else if (writes && !place.local() && mode != UMA_MANAGED && place.posts(completion)) {
      piece.flags |= check::kPosted;
    }
    append(piece);
  }
}

void Logged::write(const void* address, size_t bytes, Completion completion, Event event) {
  if (!touches_window(address, bytes)) return;
  event.kind = Kind::kWrite;
  last_poll = {};
  log_pieces(address, bytes, completion, event);
}

void Logged::read(const void* address, size_t bytes, Completion completion, Event event) {
  event.kind = Kind::kRead;
  if (context.instruction != 0 && is_in_libc(context.instruction)) {
    event.flags |= check::kVague;
  }
  log_pieces(address, bytes, completion, event);
}

// The fault handler logs an instruction's failure.
uma_status Logged::refuse_unless_ok(uma_status status, const void* address, size_t bytes) {
  if (status != UMA_OK && context.instruction == 0 && touches_window(address, 1) &&
      (context.flags & check::kVague) == 0) {
    log({.kind = Kind::kRefused, .address = VirtualAddress::of(address).value, .bytes = bytes});
  }
  return status;
}

uma_status transfer(Session& session, void* destination, const void* source, size_t bytes,
                    Completion completion) {
  Logged logged(session);
  Event store{};
  // Two ranks may store the same constant, but equal results of an update are a lost update.
  const bool updates = last_poll.address == VirtualAddress::of(destination).value;
  if (context.instruction != 0 && !updates && is_word_outside_window(source, bytes)) {
    store = {.flags = check::kInstruction, .value = value_at(source, bytes)};
  }
  // What the source teaches goes with the copy.
  if (touches_window(destination, bytes)) logged.read(source, bytes, completion);
  logged.write(destination, bytes, completion, store);
  const uma_status status = lib::transfer(session, destination, source, bytes, completion);
  if (status == UMA_OK && touches_window(source, bytes)) {
    Event load{};
    if (!is_word_outside_window(destination, bytes)) {
      last_poll = {};
    } else if (!is_worth_logging(source, value_at(destination, bytes), load)) {
      return UMA_OK;
    }
    logged.read(source, bytes, completion, load);
  }
  logged.refuse_unless_ok(status, source, bytes);
  return logged.refuse_unless_ok(status, destination, bytes);
}

uma_status fill(Session& session, void* destination, unsigned char value, size_t bytes,
                Completion completion) {
  Logged logged(session);
  logged.write(destination, bytes, completion);
  return logged.refuse_unless_ok(lib::fill(session, destination, value, bytes, completion),
                                 destination, bytes);
}

uma_status atomic(Session& session, VirtualAddress address, AtomicOp op, size_t bytes,
                  const void* operand, const void* expected, void* old) {
  Logged logged(session);
  const Event event{.flags = check::kAtomic};
  logged.write(address.pointer(), bytes, Completion::kWait, event);
  const uma_status status = lib::atomic(session, address, op, bytes, operand, expected, old);
  if (status == UMA_OK) logged.read(address.pointer(), bytes, Completion::kWait, event);
  return logged.refuse_unless_ok(status, address.pointer(), bytes);
}

uma_status put_slowly(Session& session, void* destination, const void* source, size_t bytes,
                      const uint64_t* word, const std::function<uma_status()>& run) {
  Logged logged(session);
  const uint64_t key = VirtualAddress::of(word).value;
  logged.read(source, bytes, Completion::kWait);
  logged.write(destination, bytes, Completion::kPost, {.flags = check::kSignalled, .word = key});
  logged.write(word, sizeof *word, Completion::kPost,
               {.flags = check::kSignalled | check::kAtomic, .word = key});
  const uma_status status = run();
  logged.refuse_unless_ok(status, source, bytes);
  logged.refuse_unless_ok(status, destination, bytes);
  return logged.refuse_unless_ok(status, word, sizeof *word);
}

}  // namespace uma::lib::inspect
