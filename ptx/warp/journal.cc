// The part of Journal that batches events and records accesses.
#include "ptx/warp/journal.h"

#include <cstring>

#include "ptx/warp/core.h"
#include "ptx/warp/source_lines.h"

namespace uma::ptx {
namespace {

using check::Event;
using check::Kind;

// Up to this many lanes of a strong access are taken to have a flag each, whose values matter.
constexpr int kMaxFlagLanes = 16;

uint64_t word_of(const std::byte* values, unsigned lane, size_t bytes) {
  uint64_t word = 0;
  std::memcpy(&word, values + lane * bytes, sizeof word);
  return bytes < sizeof word ? word & ((uint64_t{1} << 8 * bytes) - 1) : word;
}

// Gives the event the one value that these lanes, all at one word, amount to.
void set_value(Event& event, const std::byte* values, Lanes lanes, size_t bytes) {
  uint64_t value = word_of(values, first_lane(lanes), bytes);
  for (const unsigned lane : EachLane{lanes & (lanes - 1)}) {
    const uint64_t next = word_of(values, lane, bytes);
    if (event.kind == Kind::kRead && next != value) return;
    value = event.operation == check::Operation::kAdd  ? value + next
            : event.operation == check::Operation::kOr ? value | next
                                                       : next;
  }
  event.flags |= check::kValued;
  event.value = value & (~uint64_t{0} >> (64 - 8 * bytes));
}

// Says on which side of its bound the event's value is, if these lanes have one bound.
void set_predicate(Event& event, const Journal::Wait& wait, Lanes lanes, size_t bytes) {
  using check::Operation;
  const uint64_t bound = word_of(wait.bounds, first_lane(lanes), bytes);
  for (const unsigned lane : EachLane{lanes}) {
    if (word_of(wait.bounds, lane, bytes) != bound) return;
  }
  event.word = bound;
  if (wait.test == Test::kEqual) {
    if (event.value != bound) event.operation = Operation::kDiffers;
    return;
  }
  if (wait.test >= Test::kSignedBelow) event.flags |= check::kSigned;
  const uint64_t value = event.in_order(event.value);
  const bool asks_below = wait.test == Test::kBelow || wait.test == Test::kSignedBelow;
  const bool holds = asks_below ? value < event.in_order(bound) : value > event.in_order(bound);
  event.operation = holds == asks_below ? Operation::kAtMost : Operation::kAtLeast;
  if (holds) event.word = asks_below ? bound - 1 : bound + 1;
}

bool is_one_run(const Addresses& addresses) {
  uint64_t gaps = 0;
  uint64_t expected = addresses.bases[0];
  UMA_INDEPENDENT_ITERATIONS
  for (size_t lane = 0; lane < kWarpSize; ++lane, expected += addresses.bytes)
    gaps |= addresses.bases[lane] ^ expected;
  return gaps == 0;
}

// Whether this strong read differs from what the instruction last found there.
bool is_news(WarpNotes& notes, const Instruction* instruction, const Addresses& addresses,
             Lanes lanes, const std::byte* values, const Journal::Wait* wait) {
  constexpr uint64_t kMixer = 0x9E37'79B9'7F4A'7C15;
  WarpNotes::Reading now{instruction, addresses[first_lane(lanes)], lanes};
  const size_t step = std::min<size_t>(addresses.bytes, sizeof(uint64_t));
  for (const unsigned lane : EachLane{lanes}) {
    now.digest += addresses[lane];
    if (wait != nullptr) now.digest = now.digest * kMixer + word_of(wait->bounds, lane, step);
    for (size_t at = 0; at < addresses.bytes; at += step) {
      now.digest = std::rotl(now.digest * kMixer, 32) ^
                   word_of(values + lane * addresses.bytes + at, 0, step);
    }
  }
  const std::span known =
      std::span(notes.readings).first(std::min<size_t>(notes.reading_count, notes.readings.size()));
  for (WarpNotes::Reading& reading : known) {
    if (reading.instruction == instruction && reading.address == now.address)
      return std::exchange(reading.digest, now.digest) != now.digest;
  }
  notes.readings[notes.reading_count++ % notes.readings.size()] = now;
  return true;
}

uint64_t exact_shared_bytes(const Core& core) {
  return core.launch.dynamic_shared_bytes != 0 ? core.shared_bytes
                                               : core.launch.kernel->shared_bytes;
}

}  // namespace

void Journal::flush() {
  if (count_ != 0) recorder_.append(std::span(events_).first(std::exchange(count_, 0)));
  chain_ = {};
}

BlockNotes& Journal::notes_of(Block& block) {
  if (block.notes == nullptr) {
    block.notes = std::make_unique<BlockNotes>();
    block.notes->warps.resize(block.warps.size());
  }
  return *block.notes;
}

Event& Journal::begin(const Warp& warp, const Event& model) {
  if (count_ == events_.size()) flush();
  const Block& block = *warp.block;
  if ((model.kind != Kind::kRead && model.kind != Kind::kWrite) || model.flags != 0) {
    chain_ = {};
  } else if (chain_.warp != &warp) {
    const bool goes_on = warp.index != 0 && chain_.warp == &block.warps[warp.index - 1];
    const unsigned first = goes_on ? chain_.begin : count_;
    chain_ = {&warp, first, first};
  }
  Event& event = events_[count_++] = model;
  event.actor = check::Actor::kWarp;
  event.flags &= ~kMultimem;
  event.warp = warp.index;
  event.block = block.cluster->number * block.cluster->blocks.size() + block.rank;
  return event;
}

check::Stack Journal::labels_here(const Warp& warp) {
  return labels_of(*warp.core->running->place, *warp.frame, recorder_);
}

const Placement* Journal::placement_of(uint64_t address) {
  for (const Placement& placement : placements_) {
    if (address - placement.begin < placement.end - placement.begin) return &placement;
  }
  const std::optional<Placement> found = recorder_.locate(address);
  return found ? &(placements_[next_placement_++ % placements_.size()] = *found) : nullptr;
}

uint64_t Journal::place_in_shared(const Warp& warp, uint64_t address) {
  const uint64_t owner = (address - kSharedWindow) >> kSharedOffsetBits;
  return (owner == 0 ? warp.block->rank : owner - 1) << 32 | address % kMaxSharedBytes;
}

void Journal::add_shared(Warp& warp, const Event& model, uint64_t address, uint64_t bytes) {
  const uint64_t place = place_in_shared(warp, address);
  const uint64_t offset = address % kMaxSharedBytes;
  const Region& region = warp.block->shared_region;
  // What lies beyond the region faults, and is refused then.
  if (place >> 32 >= warp.block->cluster->blocks.size() ||
      offset + bytes > region.end - region.begin)
    return;
  if (const uint64_t end = exact_shared_bytes(*warp.core); offset + bytes > end) {
    const uint64_t inside = end - std::min(end, offset);
    refuse(warp, address + inside, bytes - inside, model.kind == Kind::kWrite);
    if (inside == 0) return;
    bytes = inside;
  }
  Event& event = begin(warp, model);
  event.space = check::Space::kShared;
  event.address = offset;
  event.place = place;
  event.bytes = bytes;
  event.stack = labels_here(warp);
}

void Journal::add_pieces(Warp& warp, const Event& model, uint64_t address, uint64_t bytes) {
  if (address >= kSharedWindow) {
    if (address - kSharedWindow < kWindowBytes) add_shared(warp, model, address, bytes);
    return;
  }
  has_global_access_ = true;
  for (uint64_t part = 0; bytes != 0; address += part, bytes -= part) {
    const Placement* placement = placement_of(address);
    if (placement == nullptr) return;
    part = std::min(bytes, placement->end - address);
    const bool is_multicast = placement->space == check::Space::kMulticast;
    if (is_multicast && !model.has(kMultimem)) {
      add(warp, {.kind = Kind::kPlainMulticast,
                 .flags = model.kind == Kind::kWrite ? check::kWriting : 0U,
                 .address = address,
                 .bytes = part});
    }
    Event& event = begin(warp, model);
    event.space = placement->space;
    event.address = address;
    event.place = placement->place + (address - placement->begin);
    event.bytes = part;
    if (is_multicast) event.word = placement->group;
    if (is_multicast && model.kind == Kind::kRead) event.operation = check::Operation::kSet;
    event.stack = labels_here(warp);
  }
}

// The last event is of a whole warp. In most kernels it follows on from the warp before, and one
// event for a block's warps costs the analysis no more than one for each.
void Journal::join_stripe(const Warp& warp) {
  constexpr unsigned kMaxSkipped = 4;
  const Event& last = events_[count_ - 1];
  const unsigned end = std::min(count_ - 1, chain_.next + kMaxSkipped);
  const bool may_join = last.space != check::Space::kMulticast && last.place % last.bytes == 0;
  for (unsigned index = chain_.next; may_join && index < end; ++index) {
    Event& run = events_[index];
    if (run.place + run.bytes != last.place || run.address + run.bytes != last.address ||
        run.bytes != (warp.index - run.warp) * last.bytes || run.stack != last.stack ||
        run.kind != last.kind || run.space != last.space || run.value != last.value ||
        (run.has(check::kStriped) ? run.word : run.bytes) != last.bytes) {
      continue;
    }
    run.flags |= check::kStriped;
    run.word = last.bytes;
    run.bytes += last.bytes;
    chain_.next = index + 1;
    --count_;
    return;
  }
}

void Journal::add_runs(Warp& warp, const Event& model, const Addresses& addresses, Lanes lanes,
                       const std::byte* values, const Wait* wait) {
  const uint64_t each = addresses.bytes;
  const bool has_words =
      values != nullptr && each <= sizeof(uint64_t) && model.operation != check::Operation::kOther;
  const bool joins = !has_words || !model.has(check::kAtomic) ||
                     (wait == nullptr && std::popcount(lanes) > kMaxFlagLanes);
  while (lanes != 0) {
    uint64_t begin = addresses[first_lane(lanes)];
    uint64_t end = begin + each;
    Lanes run = 0;
    for (const unsigned lane : EachLane{lanes}) {
      const uint64_t address = addresses[lane];
      if (joins && address == end) {
        end += each;
      } else if (joins && address + each == begin) {
        begin = address;
      } else if (address < begin || address + each > end) {
        break;
      }
      run |= kLaneBit[lane];
    }
    lanes &= ~run;
    Event event = model;
    event.bytes = event.value = each;
    if (has_words && end - begin == each) {
      set_value(event, values, run, each);
      if (wait != nullptr && event.has(check::kValued)) set_predicate(event, *wait, run, each);
    } else if (event.operation != check::Operation::kSet) {
      event.operation = check::Operation::kOther;
    }
    add_pieces(warp, event, begin, end - begin);
  }
}

void Journal::add_lanes(Warp& warp, const Event& model, const Addresses& addresses, Lanes lanes,
                        const std::byte* values, const Wait* wait) {
  WarpNotes& notes = notes_of(warp);
  if (const Lanes later =
          lanes & (model.kind == Kind::kRead ? notes.reads_later : notes.writes_later);
      later != 0) [[unlikely]] {
    Event unfinished = model;
    unfinished.flags |= check::kAsync | check::kNeedsQuiet;
    add_runs(warp, unfinished, addresses, later, values, wait);
    add_runs(warp, model, addresses, lanes & ~later, values, wait);
    return finish_access(warp, model);
  }
  if (model.kind == Kind::kRead && values != nullptr &&
      !is_news(notes, warp.core->running, addresses, lanes, values, wait)) {
    return;
  }
  if (lanes == kAllLanes && model.operation == check::Operation::kSet && wait == nullptr &&
      is_one_run(addresses)) {
    Event event = model;
    event.value = addresses.bytes;
    const unsigned before = count_;
    add_pieces(warp, event, addresses[0], kWarpSize * addresses.bytes);
    if (chain_.warp == &warp && count_ == before + 1 &&
        events_[before].bytes == kWarpSize * addresses.bytes) {
      join_stripe(warp);
    }
  } else {
    add_runs(warp, model, addresses, lanes, values, wait);
  }
  finish_access(warp, model);
}

void Journal::add_range(Warp& warp, const Event& model, uint64_t address, uint64_t bytes) {
  if (bytes == 0) return;
  add_pieces(warp, model, address, bytes);
  finish_access(warp, model);
}

void Journal::finish_access(Warp& warp, const Event& model) {
  WarpNotes& notes = notes_of(warp);
  notes.fence = nullptr;
  // None of the warp's later accesses may go before a write of its own.
  if (count_ > chain_.next && events_[count_ - 1].kind == Kind::kWrite &&
      events_[count_ - 1].warp == warp.index) {
    chain_.next = count_;
  }
  const bool is_global = std::exchange(has_global_access_, false);
  if (model.kind != Kind::kWrite || !model.has(check::kAtomic)) return;
  notes.forget();
  if (is_global) flush();
}

void Journal::refuse(Warp& warp, uint64_t address, uint64_t bytes, bool writes) {
  Event event{.kind = Kind::kRefused,
              .flags = writes ? check::kWriting : 0U,
              .address = address,
              .bytes = bytes};
  if (address + kWindowBytes / 2 - kSharedWindow < kWindowBytes) {
    const bool is_before = address < kSharedWindow;
    event.space = check::Space::kShared;
    event.address = is_before ? address - kSharedWindow : address % kMaxSharedBytes;
    event.place = place_in_shared(warp, is_before ? kSharedWindow : address);
    event.value = exact_shared_bytes(*warp.core);
  } else if (address >= kSharedWindow) {
    return;
  }
  add(warp, event);
}

void Journal::add(Warp& warp, const Event& model) {
  const check::Stack labels = labels_here(warp);
  begin(warp, model).stack = labels;
  notes_of(warp).fence = nullptr;
}

void Journal::add_fence(Warp& warp, const Event& model) {
  WarpNotes& notes = notes_of(warp);
  if (notes.fence == warp.core->running) return;
  add(warp, model);
  notes.fence = warp.core->running;
  notes.has_released |= model.has(check::kReleases) && model.scope != check::Scope::kBlock;
}

void Journal::mark(Warp& warp, unsigned bits) {
  if ((bits & kQuiet) != 0) return add(warp, {.kind = Kind::kQuiet});
  const auto set = [&](Lanes& lanes, Mark which) {
    lanes = (bits & which) != 0 ? lanes | warp.active : lanes & ~warp.active;
  };
  set(notes_of(warp).reads_later, kReadsLater);
  set(notes_of(warp).writes_later, kWritesLater);
}

void Journal::end_cluster(Warp& warp) {
  begin(warp, {.kind = Kind::kBlockEnd});
  for (Block& block : warp.block->cluster->blocks) {
    BlockNotes& notes = notes_of(block);
    notes.barriers = {};
    for (WarpNotes& each : notes.warps) {
      each.forget();
      each.aligned = nullptr;
      each.reads_later = each.writes_later = 0;
      each.has_released = each.owes_leave = false;
    }
  }
}

}  // namespace uma::ptx
