#include "libuma/inspect/tally.h"

#include <algorithm>

#include "base/wall_clock.h"
#include "libuma/support/code_place.h"
#include "libuma/support/error.h"
#include "protocol/profile/records.h"
#include "protocol/profile/sampling.h"

namespace uma::lib::inspect {
namespace {

using profile::Tally;

constexpr size_t kMaxProbes = 16;
// One slow trap, such as one that waits for a dead node, must not count as sixteen.
constexpr Duration kMaxScaledTime = 100ms;

void add(Tally::Counter& counter, uint64_t amount) {
  counter.fetch_add(amount, std::memory_order_relaxed);
}

// Two threads may enter the same module twice, which does no harm.
void learn_module(Tally& tally, VirtualAddress instruction) {
  for (const Tally::Module& module : tally.modules) {
    if (instruction.value < module.end.load() && instruction.value >= module.start) return;
  }
  const uint64_t index = tally.modules_taken.fetch_add(1);
  if (index >= Tally::kModules) return;
  Tally::Module& module = tally.modules[index];
  CodeMapping mapping;
  if (!find_code(instruction, mapping, module.path)) return;
  module.start = mapping.start.value;
  module.file_offset = mapping.file_offset;
  module.end.store(mapping.end.value);
}

// Null if the table is too full.
Tally::Site* site_of(Tally& tally, VirtualAddress instruction) {
  const uint64_t hash = instruction.value * 0x9E37'79B9'7F4A'7C15 >> 32;
  for (size_t probe = 0; probe < kMaxProbes; ++probe) {
    Tally::Site& site = tally.sites[(hash + probe) % Tally::kSites];
    uint64_t holder = 0;
    if (site.address.compare_exchange_strong(holder, instruction.value)) {
      learn_module(tally, instruction);
      return &site;
    }
    if (holder == instruction.value) return &site;
  }
  return nullptr;
}

}  // namespace

void count_cache_fill(Tally& tally, size_t bytes) {
  add(tally.cache_fills, 1);
  add(tally.cache_fill_bytes, bytes);
}

void count_failed_access(Tally& tally) {
  const std::string_view sentence = uma_last_error();
  const size_t length = sentence.copy(tally.last_failure, sizeof tally.last_failure - 1);
  tally.last_failure[length] = '\0';
  tally.last_failure_us = wall_microseconds();
  tally.failed_accesses.fetch_add(1);
}

TrapSample count_trap(Tally& tally) {
  const uint32_t weight =
      profile::sample_weight(tally.traps.fetch_add(1, std::memory_order_relaxed));
  return {weight, weight != 0 ? Clock::now() : TimePoint{}};
}

void time_trap(Tally& tally, TrapSample sample, VirtualAddress instruction, bool writes) {
  const Duration taken = Clock::now() - sample.start;
  const uint64_t nanoseconds =
      (taken + std::min(taken, kMaxScaledTime) * (sample.weight - 1)) / 1ns;
  add(tally.trap_nanoseconds, nanoseconds);
  if (Tally::Site* site = site_of(tally, instruction)) {
    add(writes ? site->writes : site->reads, sample.weight);
    add(site->nanoseconds, nanoseconds);
  }
}

}  // namespace uma::lib::inspect
