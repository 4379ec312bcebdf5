#include "libuma/port/waiting.h"

#include <cinttypes>
#include <cstdarg>
#include <cstdio>

#include "libuma/support/code_place.h"
#include "libuma/support/interruptions.h"
#include "protocol/collective/records.h"
#include "protocol/profile/records.h"
#include "protocol/program/mapping_records.h"

namespace uma::lib {
namespace {

constexpr Duration kNoteInterval = 100ms;

using program::WaitNote;

WaitNote* take_note(Port& port) {
  for (WaitNote& note : std::span(port.segment().waits).subspan(program::kLapsingNotes)) {
    if (note.taken.exchange(1) == 0) return &note;
  }
  return nullptr;
}

// The first that `fits`. Lapsing notes are taken only while they are looked at or written.
template <class Fits>
WaitNote* take_lapsing_note(Port& port, Fits fits) {
  for (WaitNote& note : std::span(port.segment().waits).first(program::kLapsingNotes)) {
    if (note.taken.exchange(1) != 0) continue;
    if (fits(note)) return &note;
    note.taken = 0;
  }
  return nullptr;
}

int64_t nanoseconds_of(TimePoint time) { return time.time_since_epoch() / 1ns; }

// The caller has taken the note. The node ignores it while its version is odd.
void publish(WaitNote& note, TimePoint since, const char* what, const char* set_up_call) {
  ++note.version;
  note.since_ns = nanoseconds_of(since);
  std::snprintf(note.what, sizeof note.what, "%s", what);
  std::snprintf(note.set_up_call, sizeof note.set_up_call, "%s", set_up_call);
  ++note.version;
}

// What a program waits for after a record that is served through the manager, or else null.
const char* set_up_subject(RecordKind kind, uint64_t subject) {
  if (kind == RecordKind::kAllocate || kind == program::kInterleave) return "for an allocation";
  if (kind == RecordKind::kReserve || kind == program::kTakeAddresses) return "for addresses";
  if (kind == RecordKind::kImport) return "for an import";
  if (kind == program::kListPools) return "for the list of pools";
  if (kind == program::kUsage) return "for a device's usage";
  if (kind == profile::kNameAllocation) return "for an allocation's home";
  if (kind == collective::kShrinkTeam) return "for the other ranks";
  if (kind == collective::kGroup) {
    return static_cast<uint32_t>(subject) == collective::GroupRecord::kAwaitDevices
               ? "for a multicast object's other devices"
               : "for a multicast object";
  }
  return kind == collective::kJoinWorld || kind == collective::kJoinSurvivors ? "" : nullptr;
}

}  // namespace

Waiting::~Waiting() {
  if (note_ == nullptr) return;
  publish(*note_, {}, "", "");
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

void Waiting::post(const char* what, const char* set_up_call) {
  if (note_ == nullptr) note_ = take_note(port_);
  if (note_ != nullptr) publish(*note_, since_, what, set_up_call);
}

void Waiting::say(const char* format, ...) {
  char what[sizeof note_->what];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(what, sizeof what, format, arguments);
  va_end(arguments);
  post(what, "");
}

void Waiting::say_of_set_up(const char* what, const char* unnamed_call) {
  const bool is_named = calls.name != nullptr && std::string_view(calls.name).starts_with("uma_");
  post(what, is_named ? calls.name : unnamed_call);
}

void Waiting::say_of_record(RecordKind kind, uint64_t subject) {
  if (const char* what = set_up_subject(kind, subject)) return say_of_set_up(what);
  char what[64];
  if (kind == RecordKind::kLookup || kind == program::kLookupWhole) {
    std::snprintf(what, sizeof what, "for the mapping of %#" PRIx64, subject);
    return say_of_set_up(what, "its first access to an allocation");
  }
  switch (kind) {
    case RecordKind::kOperations:
      return say("for node %u to answer an access to fabric address %#" PRIx64,
                 FabricAddress{subject}.node(), subject);
    case RecordKind::kCopy:
      return say("for a copy to or from another GPU");
    case RecordKind::kFence:
    case RecordKind::kQuiet:
      return say("for its posted writes to land");
    case RecordKind::kFree:
      std::snprintf(what, sizeof what, "for the memory at %#" PRIx64 " to be freed", subject);
      return say_of_set_up(what);
    default:
      // The manager explains collectives, and a thread that listens for events is not stuck.
      if (kind >= RecordKind::kFirstManaged && kind < RecordKind::kFirstMapping)
        say("for managed memory to migrate");
  }
}

void post_lapsing_note(Port& port, VirtualAddress word, TimePoint since, const char* what,
                       VirtualAddress instruction) {
  const int64_t now_ns = nanoseconds_of(Clock::now());
  WaitNote* note = take_lapsing_note(port, [&](WaitNote& it) { return it.word == word.value; });
  if (note == nullptr)
    note = take_lapsing_note(port, [&](WaitNote& it) { return it.until_ns < now_ns; });
  if (note == nullptr) return;
  // Before the note is opened, since this takes a while.
  CodeMapping code;
  char module[sizeof note->module];
  const bool is_renewal = note->word == word.value && note->since_ns == nanoseconds_of(since);
  if (is_renewal || instruction.value == 0 || !find_code(instruction, code, module))
    module[0] = '\0';
  ++note->version;
  note->since_ns = nanoseconds_of(since);
  note->until_ns = now_ns + kNoteLifetime / 1ns;
  note->word = word.value;
  std::snprintf(note->what, sizeof note->what, "%s", what);
  if (!is_renewal) {
    note->module_offset = code.offset_of(instruction);
    std::snprintf(note->module, sizeof note->module, "%s", module);
  }
  ++note->version;
  note->taken = 0;
}

void drop_lapsing_note(Port& port, VirtualAddress word) {
  WaitNote* note = take_lapsing_note(port, [&](WaitNote& it) { return it.word == word.value; });
  if (note == nullptr) return;
  ++note->version;
  note->since_ns = note->until_ns = 0;
  ++note->version;
  note->taken = 0;
}

}  // namespace uma::lib
