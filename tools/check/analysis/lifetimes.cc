#include "tools/check/analysis/lifetimes.h"

#include <utility>

#include "protocol/program/records.h"

namespace uma::check {

Lifetimes::Spot Lifetimes::find_in(const Index& index, uint64_t address) {
  auto next = index.upper_bound(address);
  if (next == index.begin()) return {};
  const auto [base, life] = *--next;
  if (address - base >= program::span_of(life->allocation.made.bytes)) return {};
  return {life, address - base};
}

Lifetimes::Spot Lifetimes::find(const Event& event) {
  const Spot shared = find_in(by_address_, event.address);
  if (shared.life != nullptr || event.place == 0) return shared;
  // A private address, as under --strict. Unlike addresses, places are used again at once.
  const Spot placed = find_in(by_place_, event.place);
  return placed.life != nullptr && !placed.life->references.empty() ? placed : Spot{};
}

Finding Lifetimes::about(Finding::Kind kind, const Event& access, uint64_t skipped) {
  Finding finding{kind, access.address + skipped, {Step::of_access(access)}};
  if (const Spot spot = find(access); spot.life != nullptr) {
    finding.allocation = spot.life->allocation;
    finding.offset = spot.offset + skipped;
  }
  return finding;
}

void Lifetimes::allocate(const Event& event) {
  const Step made = Step::of(Step::kAllocate, event);
  Life& life = lives_.emplace_back();
  life.allocation = {made, event.place, static_cast<int>(event.word),
                     static_cast<uint32_t>(event.value)};
  life.references.emplace(event.process, made);
  held_[event.process].push_back(&life);
  const auto enter = [&](Index& index, uint64_t base) {
    if (base + event.bytes > base) {
      index.erase(index.lower_bound(base), index.lower_bound(base + event.bytes));
    }
    index[base] = &life;
  };
  enter(by_address_, event.address);
  enter(by_place_, event.place);
}

void Lifetimes::import(const Event& event) {
  const auto known = by_address_.find(event.address);
  if (known == by_address_.end()) return;
  Life& life = *known->second;
  // It is logged once it has succeeded, so a free may have overtaken it in the log.
  life.late_write.reset();
  life.references.emplace(event.process, Step::of(Step::kImport, event));
  held_[event.process].push_back(&life);
}

void Lifetimes::drop(const Event& event, const Clock& clock) {
  if (event.kind == Kind::kFree) {
    Life* life = find(event).life;
    if (life != nullptr && life->references.contains(event.process)) drop_one(*life, event, clock);
    return;
  }
  for (Life* life : std::exchange(held_[event.process], {})) {
    while (life->references.contains(event.process)) drop_one(*life, event, clock);
  }
}

void Lifetimes::drop_one(Life& life, const Event& event, const Clock& clock) {
  const Step step = Step::of(event.kind == Kind::kFree ? Step::kFree : Step::kExit, event);
  const Step reference =
      life.references.extract(std::prev(life.references.upper_bound(event.process))).mapped();
  life.last_drop = step;
  if (reference.role == Step::kAllocate) {
    life.owners_drop = step;
    // An exit that only happened to come first would have kept the memory in another run.
    for (const Abandoned& import : std::exchange(life.abandoned, {})) {
      if (step.role == Step::kFree && !clock.knows(import.moment)) report_forgotten(life, import);
    }
  } else if (step.role == Step::kExit && event.process != life.allocation.made.process) {
    const Abandoned import{reference, step, clock.now()};
    // Ranks that all leave their memory to uma_finalize have forgotten nothing.
    if (!life.owners_drop) {
      life.abandoned.push_back(import);
    } else if (life.owners_drop->role == Step::kFree) {
      report_forgotten(life, import);
    }
  }
}

void Lifetimes::report_forgotten(const Life& life, const Abandoned& import) {
  findings_.add({Finding::kForgottenImport,
                 life.allocation.made.address,
                 {import.import, *life.owners_drop, import.exit},
                 life.allocation});
}

void Lifetimes::access(const Event& event) {
  const auto [life, offset] = find(event);
  if (life == nullptr) return;
  const bool refused = event.kind == Kind::kRefused;
  // Only a posted write does not tell by itself whether it came too late.
  if (life->references.empty() && (refused || event.has(kPosted))) {
    Finding late = about(Finding::kUseAfterFree, event, 0);
    late.steps.insert(late.steps.begin(), *life->last_drop);
    if (refused) return findings_.add(std::move(late));
    if (!life->late_write) life->late_write = std::move(late);
  }
  const uint64_t bytes = life->allocation.made.bytes;
  // A team's contiguous memory goes on in the next allocation.
  if (offset + event.bytes > bytes && !event.has(kVague) &&
      !by_address_.contains(life->allocation.made.address + bytes)) {
    findings_.add(about(Finding::kOverrun, event, bytes - std::min(offset, bytes)));
  }
}

void Lifetimes::finish() {
  for (Life& life : lives_) {
    if (life.late_write) findings_.add(std::move(*life.late_write));
  }
}

}  // namespace uma::check
