#include "libuma/src/trap/tally.h"

#include <algorithm>

#include "libuma/src/error.h"
#include "libuma/src/trap/code_place.h"
#include "libuma/src/trap/window.h"
#include "protocol/profile/records.h"
#include "protocol/profile/sampling.h"
#include "protocol/profile/wall_clock.h"

namespace uma::lib {
namespace {

using profile::Tally;

constexpr size_t kMaxProbes = 16;
// One slow trap, such as one that waits for a dead node, must not count as sixteen.
constexpr Duration kMaxScaledTime = 100ms;

constinit std::atomic<Tally*> shared{nullptr};

Tally* tally() { return in_forked_child() ? nullptr : shared.load(std::memory_order_acquire); }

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

void set_tally(Tally* tally) { shared.store(tally, std::memory_order_release); }

void count_cache_fill(size_t bytes) {
  if (Tally* counters = tally()) {
    add(counters->cache_fills, 1);
    add(counters->cache_fill_bytes, bytes);
  }
}

void count_failed_access() {
  Tally* counters = tally();
  if (counters == nullptr) return;
  const std::string_view sentence = uma_last_error();
  const size_t length = sentence.copy(counters->last_failure, sizeof counters->last_failure - 1);
  counters->last_failure[length] = '\0';
  counters->last_failure_us = profile::wall_microseconds();
  counters->failed_accesses.fetch_add(1);
}

TrapTimer::TrapTimer() {
  Tally* counters = tally();
  if (counters == nullptr) return;
  weight_ = profile::sample_weight(counters->traps.fetch_add(1, std::memory_order_relaxed));
  if (weight_ != 0) start_ = Clock::now();
}

void TrapTimer::finish(VirtualAddress instruction, bool writes) const {
  Tally* counters = weight_ != 0 ? tally() : nullptr;
  if (counters == nullptr) return;
  const Duration taken = Clock::now() - start_;
  const uint64_t nanoseconds = (taken + std::min(taken, kMaxScaledTime) * (weight_ - 1)) / 1ns;
  add(counters->trap_nanoseconds, nanoseconds);
  if (Tally::Site* site = site_of(*counters, instruction)) {
    add(writes ? site->writes : site->reads, weight_);
    add(site->nanoseconds, nanoseconds);
  }
}

}  // namespace uma::lib
