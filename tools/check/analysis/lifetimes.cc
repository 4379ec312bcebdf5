#include "tools/check/analysis/lifetimes.h"

#include <utility>

#include "protocol/program/records.h"
#include "tools/check/analysis/ordering.h"

namespace uma::check {
namespace {

constexpr size_t kMaxDeferred = 8;

uint64_t bytes_of(const Allocation& allocation) { return allocation.made.bytes; }

bool is_sound(const Event& event) {
  return event.bytes <= kMaxDeviceBytes * 64 && std::max(event.place, event.address) < ~event.bytes;
}

Spot spot_in(const Allocation& allocation, uint64_t offset) {
  return {&allocation, offset, (allocation.made.flags & kUndefined) != 0};
}

Finding about(Finding::Kind kind, const Spot& spot, const Event& access, uint64_t skipped = 0) {
  Finding finding{.kind = kind,
                  .steps = {Step::of_access(stripe_of(access, access.place + skipped))}};
  Lifetimes::locate(finding, spot, access, skipped);
  return finding;
}

Finding after(const Step& first, Finding finding) {
  finding.steps.insert(finding.steps.begin(), first);
  return finding;
}

Finding overrun(const Spot& spot, const Event& access) {
  const uint64_t bytes = bytes_of(*spot.allocation);
  return about(Finding::kOverrun, spot, access, bytes - std::min(spot.offset, bytes));
}

void defer(std::vector<Finding>& deferred, Finding finding) {
  for (Finding& earlier : deferred) {
    const Step& step = earlier.steps.back();
    if (step.process == finding.steps.back().process && step.stack == finding.steps.back().stack) {
      ++earlier.count;
      return;
    }
  }
  if (deferred.size() < kMaxDeferred) deferred.push_back(std::move(finding));
}

template <class Map>
void erase_range(Map& map, uint64_t begin, uint64_t bytes) {
  map.erase(map.lower_bound(begin), map.lower_bound(begin + bytes));
}

}  // namespace

void Lifetimes::locate(Finding& finding, const Spot& spot, const Event& access, uint64_t skipped) {
  finding.address = access.address + skipped;
  finding.offset =
      skipped + (access.space == Space::kShared ? uint32_t(access.place) : spot.offset);
  if (spot.allocation != nullptr) finding.allocation = *spot.allocation;
}

Lifetimes::Found Lifetimes::find_in(const Index& index, uint64_t address) {
  auto next = index.upper_bound(address);
  if (next == index.begin()) return {};
  const auto& [base, life] = *--next;
  if (address - base >= program::span_of(bytes_of(life->allocation))) return {};
  return {life.get(), address - base};
}

void Lifetimes::enter(Index& index, uint64_t base, const LifePtr& life) {
  erase_range(index, base, bytes_of(life->allocation));
  index[base] = life;
}

Lifetimes::Found Lifetimes::find(const Event& event) const {
  const Found shared = find_in(by_address_, event.address);
  const bool is_there = shared.life && shared.life->allocation.place + shared.offset == event.place;
  if (is_there) return shared;
  // Unlike addresses, places are used again at once. The first GPU's first is 0.
  if (event.place != 0 || event.address == 0 || event.kind == Kind::kRead ||
      event.kind == Kind::kWrite) {
    const Found placed = find_in(by_place_, event.place);
    const bool is_live = placed.life != nullptr && !placed.life->references.empty();
    if (is_live && placed.offset < round_up(bytes_of(placed.life->allocation), kPageBytes)) {
      return placed;
    }
    return shared.life != nullptr && !shared.life->references.empty() ? shared : Found{};
  }
  const auto own = imported_.find(event.process);
  return shared.life != nullptr || own == imported_.end() ? shared
                                                          : find_in(own->second, event.address);
}

void Lifetimes::allocate(const Event& event) {
  if (!is_sound(event)) return;
  const Step made = Step::of(Step::kAllocate, event);
  const auto life = std::make_shared<Life>();
  life->allocation = {made, event.place, static_cast<int>(event.word),
                      static_cast<uint32_t>(event.value)};
  life->references.emplace(event.process, made);
  life->holders.insert(event.process);
  held_[event.process][event.place] = life;
  if (event.address != 0) enter(by_address_, event.address, life);
  enter(by_place_, event.place, life);
  erase_range(heaps_, event.place, event.bytes);
  erase_range(blocks_, event.place, event.bytes);
  fabric_.erase(event.place, event.place + event.bytes);
}

void Lifetimes::import(const Event& event) {
  const auto known = by_place_.find(event.place);
  if (known == by_place_.end()) return;
  const LifePtr life = known->second;
  life->late_accesses.clear();
  life->references.emplace(event.process, Step::of(Step::kImport, event));
  life->holders.insert(event.process);
  held_[event.process][event.place] = life;
  if (event.address != 0 && event.address != life->allocation.made.address &&
      event.address < ~bytes_of(life->allocation)) {
    enter(imported_[event.process], event.address, life);
  }
}

void Lifetimes::free(const Event& event, const Clock& known) {
  const Life* found = find(event).life;
  if (found == nullptr) return;
  auto& held = held_[event.process];
  const auto entry = held.find(found->allocation.place);
  if (entry == held.end()) return;
  const LifePtr life = entry->second;
  drop(*life, event, known);
  if (!life->references.contains(event.process)) held.erase(entry);
  if (life->references.empty()) bury(life);
}

void Lifetimes::exit(const Event& event, const Clock& known, const Moment& now) {
  for (const auto& [place, life] : std::exchange(held_[event.process], {})) {
    while (life->references.contains(event.process)) drop(*life, event, known, now);
    if (life->references.empty()) bury(life);
  }
  imported_.erase(event.process);
}

void Lifetimes::drop(Life& life, const Event& event, const Clock& known, const Moment& now) {
  const Step step = Step::of(event.kind == Kind::kFree ? Step::kFree : Step::kExit, event);
  const Step reference =
      life.references.extract(std::prev(life.references.upper_bound(event.process))).mapped();
  life.last_drop = step;
  life.dropped.join(known);
  if (reference.role == Step::kAllocate) {
    life.owners_drop = step;
    // An exit that only happened to come first would have kept the memory in another run.
    for (const Abandoned& import : std::exchange(life.abandoned, {})) {
      if (step.role == Step::kFree && !known.knows(import.moment)) report_forgotten(life, import);
    }
  } else if (step.role == Step::kExit && event.process != life.allocation.made.process) {
    const Abandoned import{reference, step, now};
    // Ranks that all leave their memory to uma_finalize have forgotten nothing.
    if (!life.owners_drop) {
      life.abandoned.push_back(import);
    } else if (life.owners_drop->role == Step::kFree) {
      report_forgotten(life, import);
    }
  }
}

void Lifetimes::end(const Allocation& allocation, const Step& free, const Clock& known,
                    const std::set<uint32_t>& holders) {
  // A multicast access that came later would have left this copy out, since it is unbound first.
  const auto is_safe = [&](const Access& access, const Cell& cell, uint64_t place) {
    return holders.contains(access.site->process) || access.site->space == Space::kMulticast ||
           is_witnessed(access, cell, known) || has_completed(access, place, known, free.process);
  };
  const auto report = [&](const Access& access, uint64_t place) {
    const uint64_t offset = place - allocation.place;
    findings_.add({.kind = Finding::kUseAfterFree,
                   .address = allocation.made.address != 0 ? allocation.made.address + offset : 0,
                   .steps = {access.step(), free},
                   .allocation = allocation,
                   .offset = offset});
  };
  const auto check = [&](const Cell& cell, uint64_t place) {
    for (const Access& access : cell.accesses) {
      if (is_safe(access, cell, place)) continue;
      if (!access.is_striped) report(access, place);
      for (uint64_t at = place; access.is_striped && at < place + (cell.end - cell.begin);
           at += access.tag - at % access.tag) {
        if (!is_safe(access.stripe_at(at), cell, at)) report(access.stripe_at(at), at);
      }
    }
  };
  fabric_.erase(allocation.place, allocation.place + bytes_of(allocation), check);
}

void Lifetimes::bury(const LifePtr& life) {
  const Allocation& allocation = life->allocation;
  end(allocation, *life->last_drop, std::exchange(life->dropped, {}), life->holders);
  erase_range(heaps_, allocation.place, bytes_of(allocation));
  erase_range(blocks_, allocation.place, bytes_of(allocation));
  life->refusals.clear();
  freed_.push_back(life);
  if (freed_.size() <= kMaxFreed) return;
  const LifePtr oldest = std::move(freed_.front());
  freed_.pop_front();
  if (!oldest->references.empty()) return;
  for (Finding& finding : std::exchange(oldest->late_accesses, {}))
    findings_.add(std::move(finding));
  const auto forget = [&](Index& index, uint64_t base) {
    const auto entry = index.find(base);
    if (entry != index.end() && entry->second == oldest) index.erase(entry);
  };
  forget(by_address_, oldest->allocation.made.address);
  forget(by_place_, oldest->allocation.place);
}

void Lifetimes::report_forgotten(const Life& life, const Abandoned& import) {
  findings_.add({Finding::kForgottenImport,
                 life.allocation.made.address,
                 {import.import, *life.owners_drop, import.exit},
                 life.allocation});
}

void Lifetimes::begin_heap(const Event& event) {
  if (is_sound(event)) heaps_[event.place] = event.place + event.bytes;
}

void Lifetimes::carve(const Event& event) {
  if (!is_sound(event)) return;
  Allocation block{Step::of(Step::kAllocate, event), event.place};
  if (const Life* life = find_in(by_place_, event.place).life) {
    block.device = life->allocation.device;
    block.flags = life->allocation.flags;
  }
  erase_range(blocks_, event.place, event.bytes);
  blocks_[event.place] = {block};
  fabric_.erase(event.place, event.place + event.bytes);
}

void Lifetimes::uncarve(const Event& event, const Clock& known) {
  const auto block = blocks_.find(event.place);
  if (block == blocks_.end()) return;
  const Step& free = block->second.free.emplace(Step::of(Step::kFree, event));
  end(block->second.allocation, free, known, {event.process});
}

void Lifetimes::name(const Event& event) {
  Block* block = find_block(event.place);
  Life* life = find_in(by_place_, event.place).life;
  if (block == nullptr && life == nullptr) return;
  Allocation& allocation = block != nullptr ? block->allocation : life->allocation;
  allocation.name = event.value;
  allocation.namer = event.process;
}

bool Lifetimes::is_in_heap(uint64_t place) const {
  const auto next = heaps_.upper_bound(place);
  return next != heaps_.begin() && place < std::prev(next)->second;
}

Lifetimes::Block* Lifetimes::find_block(uint64_t place) {
  if (!is_in_heap(place)) return nullptr;
  const auto next = blocks_.upper_bound(place);
  if (next == blocks_.begin()) return nullptr;
  auto& [start, block] = *std::prev(next);
  return start >= std::prev(heaps_.upper_bound(place))->first ? &block : nullptr;
}

Spot Lifetimes::access_heap(const Event& event, const Spot& whole) {
  const Block* block = find_block(event.place);
  if (block == nullptr) {
    if (!event.has(kVague)) findings_.add(about(Finding::kOverrun, whole, event));
    return {whole.allocation, whole.offset};
  }
  Spot spot = spot_in(block->allocation, event.place - block->allocation.place);
  const uint64_t bytes = bytes_of(block->allocation);
  if (event.has(kVague)) return spot;
  if (block->free && spot.offset < bytes) {
    findings_.add(after(*block->free, about(Finding::kUseAfterFree, spot, event)));
    spot.is_freed = true;
  } else if (spot.offset + event.bytes > bytes) {
    findings_.add(overrun(spot, event));
    spot.is_undefined = false;
  }
  return spot;
}

Spot Lifetimes::access(const Event& event) {
  const auto [life, offset] = find(event);
  Spot spot = life != nullptr ? spot_in(life->allocation, offset) : Spot{};
  const bool refused = event.kind == Kind::kRefused;
  if (life != nullptr && life->references.empty()) {
    Finding late = after(*life->last_drop, about(Finding::kUseAfterFree, spot, event));
    refused ? void(findings_.add(std::move(late))) : defer(life->late_accesses, std::move(late));
    return {.is_freed = true};
  }
  if (!refused && is_in_heap(event.place)) return access_heap(event, spot);
  if (life == nullptr) return spot;

  const Step& made = life->allocation.made;
  if ((made.flags & kHandle) != 0 && !life->references.contains(made.process) &&
      life->owners_drop && life->owners_drop->role == Step::kFree) {
    findings_.add(after(*life->owners_drop, about(Finding::kStaleMapping, spot, event)));
  }
  // A team's contiguous memory goes on in the next allocation.
  if (offset + event.bytes > made.bytes && !event.has(kVague) &&
      !by_address_.contains(made.address + made.bytes)) {
    findings_.add(overrun(spot, event));
    spot.is_undefined = false;
  } else if (refused && !event.has(kHandled) && !life->references.contains(event.process)) {
    // It is a finding if the holders turn out to have died. A program may be built to survive that.
    defer(life->refusals, about(Finding::kUseAfterFree, spot, event));
  }
  return spot;
}

void Lifetimes::finish() {
  for (const LifePtr& life : freed_) {
    for (Finding& late : std::exchange(life->late_accesses, {})) findings_.add(std::move(late));
  }
  for (const auto& [place, life] : by_place_) {
    if (life->references.empty()) continue;
    const Step death{.role = Step::kDeath, .process = life->references.begin()->first};
    for (Finding& refusal : life->refusals) findings_.add(after(death, std::move(refusal)));
  }
}

}  // namespace uma::check
