#include "libuma/port/waiting.h"

#include <cinttypes>
#include <cstdarg>
#include <cstdio>

namespace uma::lib {
namespace {

constexpr Duration kNoteInterval = 100ms;
// Nobody sees the end of a wait by pointer, so its note lapses unless loads renew it.
constexpr Duration kPollLifetime = 1s;

struct RepeatedLoad {
  VirtualAddress address;
  uint64_t value = 0;
  TimePoint since;
  TimePoint told;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local RepeatedLoad last_load;

// The first note is for waits by pointer.
program::WaitNote* take_note(Port& port) {
  for (program::WaitNote& note : std::span(port.segment().waits).subspan(1)) {
    if (note.taken.exchange(1) == 0) return &note;
  }
  return nullptr;
}

// The caller has taken the note. The node ignores it while its version is odd.
void publish(program::WaitNote& note, TimePoint since, TimePoint until, const char* what) {
  ++note.version;
  note.since_ns = since.time_since_epoch() / 1ns;
  note.until_ns = until.time_since_epoch() / 1ns;
  std::snprintf(note.what, sizeof note.what, "%s", what);
  ++note.version;
}

}  // namespace

Waiting::~Waiting() {
  if (note_ == nullptr) return;
  publish(*note_, {}, {}, "");
  note_->taken = 0;
}

bool Waiting::is_due() {
  const TimePoint now = Clock::now();
  if (now < due_) return false;
  due_ = now + kNoteInterval;
  if (since_ != TimePoint{}) return true;
  since_ = now;
  return false;
}

void Waiting::say(const char* format, ...) {
  if (note_ == nullptr) note_ = take_note(port_);
  if (note_ == nullptr) return;
  char what[sizeof note_->what];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(what, sizeof what, format, arguments);
  va_end(arguments);
  publish(*note_, since_, {}, what);
}

void Waiting::say_of_record(RecordKind kind, uint64_t subject) {
  switch (kind) {
    case RecordKind::kOperations:
      return say("for node %u to answer an access to fabric address %#" PRIx64,
                 FabricAddress{subject}.node(), subject);
    case RecordKind::kCopy:
      return say("for a copy to or from another GPU");
    case RecordKind::kFence:
    case RecordKind::kQuiet:
      return say("for its posted writes to land");
    case RecordKind::kAllocate:
    case RecordKind::kReserve:
      return say("for an allocation");
    case RecordKind::kFree:
      return say("for the memory at %#" PRIx64 " to be freed", subject);
    case RecordKind::kLookup:
      return say("for the mapping of %#" PRIx64, subject);
    case RecordKind::kImport:
      return say("for an import");
    default:
      // The manager explains collectives, and a thread that listens for events is not stuck.
      if (kind >= RecordKind::kFirstManaged && kind < RecordKind::kFirstMapping)
        say("for managed memory to migrate");
  }
}

void note_load(Port& port, VirtualAddress address, Bytes loaded) {
  uint64_t value = 0;
  for (const std::byte byte : loaded.first(std::min(loaded.size(), sizeof value)))
    value = value << 8 | std::to_integer<uint64_t>(byte);
  if (address != last_load.address || value != last_load.value) {
    last_load = {address, value};
    return;
  }
  const TimePoint now = Clock::now();
  if (now - last_load.told > kPollLifetime) last_load.since = last_load.told = now;
  program::WaitNote& note = port.segment().waits[0];
  if (now - last_load.told < kNoteInterval || note.taken.exchange(1) != 0) return;
  last_load.told = now;
  char what[64];
  std::snprintf(what, sizeof what, "reading the word at %p through a pointer", address.pointer());
  publish(note, last_load.since, now + kPollLifetime, what);
  note.taken = 0;
}

}  // namespace uma::lib
