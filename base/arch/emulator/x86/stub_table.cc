// Executable memory for stubs: hash tables that only grow, and take no lock.
#include <sys/mman.h>

#include <atomic>
#include <bit>

#include "base/arch/emulator/x86/stub.h"

namespace uma::arch {
namespace {

enum class State : uint8_t { kFree, kClaimed, kReady };

// A cache line each: writing next to code that is running would flush its pipeline.
struct alignas(64) Entry {
  StubCode code;
  std::atomic<State> state;
};

// Each table is twice the last, so together they hold about four million stubs.
constexpr size_t kFirstTableEntries = 1024;
constexpr size_t kMaxTables = 12;
constexpr size_t kMaxProbes = 16;

constinit std::array<std::atomic<Entry*>, kMaxTables> tables{};

constexpr size_t entries_in(size_t level) { return kFirstTableEntries << level; }

Entry* table_at(size_t level) {
  Entry* table = tables[level].load(std::memory_order_acquire);
  if (table != nullptr) return table;
  const size_t bytes = entries_in(level) * sizeof(Entry);
  void* fresh =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (fresh == MAP_FAILED) return nullptr;
  if (tables[level].compare_exchange_strong(table, static_cast<Entry*>(fresh))) {
    return static_cast<Entry*>(fresh);
  }
  munmap(fresh, bytes);
  return table;
}

uint64_t hash(const StubCode& code) {
  constexpr uint64_t kGoldenRatio = 0x9E37'79B9'7F4A'7C15;
  const auto words = std::bit_cast<std::array<uint64_t, 2>>(code);
  return (std::rotl(words[0] * kGoldenRatio, 32) ^ words[1]) * kGoldenRatio >> 32;
}

// An entry that another thread, or the code we interrupted, is still writing is passed over.
bool holds(Entry& entry, const StubCode& code) {
  State state = entry.state.load(std::memory_order_acquire);
  if (state == State::kFree && entry.state.compare_exchange_strong(state, State::kClaimed)) {
    entry.code = code;
    entry.state.store(State::kReady, std::memory_order_release);
    return true;
  }
  return state == State::kReady && entry.code == code;
}

}  // namespace

const void* executable_copy(const StubCode& code) {
  const uint64_t first = hash(code);
  for (size_t level = 0; level < kMaxTables; ++level) {
    Entry* table = table_at(level);
    if (table == nullptr) return nullptr;
    for (size_t probe = 0; probe < kMaxProbes; ++probe) {
      Entry& entry = table[(first + probe) % entries_in(level)];
      if (holds(entry, code)) return entry.code.data();
    }
  }
  return nullptr;
}

bool is_executable_copy(uint64_t address) {
  for (size_t level = 0; level < kMaxTables; ++level) {
    const auto start = reinterpret_cast<uintptr_t>(tables[level].load(std::memory_order_acquire));
    if (start != 0 && address - start < entries_in(level) * sizeof(Entry)) return true;
  }
  return false;
}

}  // namespace uma::arch
