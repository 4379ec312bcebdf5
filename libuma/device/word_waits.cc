#include "libuma/device/word_waits.h"

#include <uma/memory.h>

#include <bit>
#include <cinttypes>
#include <cstdio>

#include "libuma/port/waiting.h"
#include "libuma/window/window.h"

namespace uma::lib {
namespace {

constexpr Duration kRetellingInterval = 100ms;
// Loads in one round of a loop: how many it may have, and how many of them are told.
constexpr uint8_t kLongestRound = 64;
constexpr uint8_t kMostTold = 4;
constexpr uint64_t kMixer = 0x9E37'79B9'7F4A'7C15;

// A wait that is seen only now and then. After a long gap, it is a new one.
struct Glimpses {
  bool is_due() {
    const TimePoint now = Clock::now();
    if (now - told > kNoteLifetime) since = told = now;
    if (now - told < kRetellingInterval) return false;
    told = now;
    return true;
  }

  TimePoint since;
  TimePoint told;
};

// A round goes from one load of the anchor to the next.
struct Loop {
  VirtualAddress anchor;
  VirtualAddress last;
  uint64_t signature = 0;  // of this round so far
  uint64_t previous = 0;
  Glimpses wait;
  uint8_t loads = 0;  // in this round
  uint8_t to_tell = 0;
};

struct Naps {
  VirtualAddress word;
  Glimpses wait;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local Loop loop;
[[gnu::tls_model("initial-exec")]] constinit thread_local Naps naps;

uint64_t word_of(Bytes bytes) {
  uint64_t value = 0;
  for (size_t at = std::min(bytes.size(), sizeof value); at-- > 0;)
    value = value << 8 | std::to_integer<uint64_t>(bytes[at]);
  return value;
}

// ", at offset 8 of the allocation at 0x2000 (64 bytes of posted memory on device 1)", or nothing.
void describe_place(Process& process, VirtualAddress address, std::span<char> text) {
  constexpr const char* kModes[] = {"direct", "posted", "cached", "managed"};
  text[0] = '\0';
  Entry entry{};
  if (process.space().find(address, entry) != UMA_OK || entry.aperture != nullptr) return;
  const program::Extent& extent = entry.extent;
  const PortId port = extent.address.port();
  const int device = process.gpus().index_of(port);
  std::snprintf(text.data(), text.size(),
                ", at offset %" PRIu64 " of the %s at %p (%" PRIu64 " bytes of %s memory on %s %d)",
                address - extent.base,
                (extent.shape & program::Extent::kStriped) != 0 ? "stripe" : "allocation",
                extent.base.pointer(), extent.bytes,
                kModes[(extent.flags & UMA_MODE_MASK) % std::size(kModes)],
                device >= 0 ? "device" : "node", device >= 0 ? device : port.node());
}

// Under --check, it also looks past libc and libuma.
VirtualAddress waiting_instruction(Process& process) {
  return {process.observer().sees_accesses() ? process.observer().caller()[0]
                                             : access_context.instruction};
}

[[gnu::noinline]] void tell_of_load(Process& process, VirtualAddress address, uint64_t value) {
  char place[128];
  describe_place(process, address, place);
  char what[sizeof program::WaitNote::what];
  std::snprintf(what, sizeof what,
                "reading the word at %p through a pointer; it holds %" PRIu64 " (0x%" PRIx64 ")%s",
                address.pointer(), value, value, place);
  post_lapsing_note(process.port(), address, loop.wait.since, what, waiting_instruction(process));
}

}  // namespace

void note_load(Process& process, VirtualAddress address, Bytes loaded) {
  if (address == loop.anchor) {
    if (std::exchange(loop.previous, loop.signature) != loop.signature) {
      loop.wait = {};
    } else if (loop.wait.is_due()) {
      loop.to_tell = std::min(loop.loads, kMostTold);
    }
    loop.signature = loop.loads = 0;
  } else if (address == loop.last || loop.loads == kLongestRound) {
    loop = {.anchor = address};
  }
  const uint64_t value = word_of(loaded);
  const uint64_t end = loaded.size() > sizeof value ? word_of(loaded.last(sizeof value)) : 0;
  loop.signature = (loop.signature ^ address.value ^ std::rotl(value + end * kMixer, 29)) * kMixer;
  loop.last = address;
  ++loop.loads;
  if (loop.to_tell == 0) return;
  --loop.to_tell;
  tell_of_load(process, address, value);
}

void note_nap(const char* object, VirtualAddress word, uint32_t value) {
  loop = {};  // its loads between naps are no wait of their own
  if (word != naps.word) naps = {word};
  if (!naps.wait.is_due()) return;
  const SignalsDeferred deferred;
  Process* process = Process::current();
  if (process == nullptr || in_forked_child()) return;
  char place[128];
  describe_place(*process, word, place);
  char what[sizeof program::WaitNote::what];
  std::snprintf(what, sizeof what, "for the %s whose word at %p holds %" PRIu32 "%s", object,
                word.pointer(), value, place);
  post_lapsing_note(process->port(), word, naps.wait.since, what, waiting_instruction(*process));
}

void end_naps() {
  const Naps ended = std::exchange(naps, {});
  if (ended.wait.told == ended.wait.since) return;
  const SignalsDeferred deferred;
  if (Process* process = Process::current(); process != nullptr && !in_forked_child())
    drop_lapsing_note(process->port(), ended.word);
}

}  // namespace uma::lib
