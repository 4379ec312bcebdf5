// Of a warp's paths, the deepest frame's earliest runs first. It stops where it would pass another,
// and the two become one. A path that is waiting rests, so that the others get their turn.
#include "ptx/machine/turn.h"

#include "base/arch/wide.h"

namespace uma::ptx {
namespace {

constexpr uint32_t kLoopsInTurn = 256;
// After so many, a path rests even if it does not look like a wait.
constexpr uint32_t kMaxTurnsApart = 64;
constexpr uint32_t kMaxPendingLoads = 32;
constexpr size_t kMaxPrefetchBytes = 4096;

// A warp that was parked among many is no longer in the CPU's cache.
void prefetch(std::span<const std::byte> bytes) {
  for (size_t at = 0; at < std::min(bytes.size(), kMaxPrefetchBytes); at += sizeof(RegisterLine))
    __builtin_prefetch(&bytes[at]);
}

[[gnu::noinline]] void land(Warp& warp) {
  prefetch(std::as_bytes(std::span(warp.frame->registers.get(), warp.frame->register_lines)));
  for (uint32_t index = 0; index < warp.pending_count; ++index) {
    const PendingLoad& load = *warp.pending[index];
    warp.enter(*load.frame);
    load.finish(load, warp);
  }
  warp.pending_count = 0;
  warp.awaited = 0;
}

// Whether the instruction reads or writes a register that a load in flight will write.
[[gnu::noinline]] bool must_park(const Warp& warp, const Instruction& instruction) {
  if (instruction.has(Instruction::kDrains) || warp.pending_count == kMaxPendingLoads) return true;
  for (uint32_t index = 0; index < warp.pending_count; ++index) {
    for (const Slot loaded : warp.pending[index]->instruction->outputs()) {
      for (const Slot slot : instruction.operands()) {
        if (slot == loaded) return true;
      }
    }
  }
  return false;
}

template <class T>
void blend(T* to, const T* from, Lanes lanes) {
  UMA_INDEPENDENT_ITERATIONS
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const T kept = -static_cast<T>((lanes & kLaneBit[lane]) == 0);
    to[lane] = (to[lane] & kept) | (from[lane] & ~kept);
  }
}

void compute_for_some(const Instruction& instruction, const Warp& warp, Lanes lanes) {
  alignas(RegisterLine) PerLane<uint64_t> result;
  instruction.compute(instruction, warp, reinterpret_cast<std::byte*>(result.data()));
  const Slot slot = instruction.slots[0];
  const auto* narrow = reinterpret_cast<const uint32_t*>(result.data());
  switch (instruction.width) {
    case Width::kPredicate:
      return warp.write_predicate(slot, *narrow, lanes);
    case Width::k32:
      return blend(warp.write<uint32_t>(slot), narrow, lanes);
    case Width::k64:
      return blend(warp.write<uint64_t>(slot), result.data(), lanes);
  }
}

template <bool kIsShaken>
class TurnRunner {
 public:
  TurnRunner(Warp& warp, Batch landed, Quantum quantum)
      : warp_(warp), landed_(landed), quantum_(quantum) {}

  Turn run() {
    // A turn that ends early leaves the resting paths as they are, so that every path gets to run.
    for (bool is_new = false; !is_new;) {
      is_new = !warp_.is_in_round;
      if (is_new) begin_round();
      warp_.is_in_round = false;
      while (!warp_.is_in_round && choose_path()) warp_.is_in_round = !run_path();
      if (warp_.is_in_round) break;
    }
    if (std::exchange(warp_.has_progressed, false) | std::exchange(warp_.has_released, false))
      return Turn::kWorked;
    if (rests_ != 0 || warp_.wakes != kNever) return Turn::kPolls;
    if (kIsShaken && quantum_.accesses == 0) return Turn::kWorked;
    return warp_.is_parked ? Turn::kParked : Turn::kBlocked;
  }

 private:
  void begin_round() {
    for (uint32_t index = 0; index < warp_.path_count; ++index)
      warp_.paths[index].is_resting = false;
    warp_.wakes = kNever;
    warp_.watch.clear();
  }

  // Takes it off the list, with all that are at the same place.
  bool choose_path() {
    if (warp_.path_count == 0) return false;
    if (warp_.path_count == 1 && !warp_.paths[0].is_resting) {
      path_ = warp_.paths[--warp_.path_count];
      return true;
    }
    const Path* best = nullptr;
    for (const Path& path : std::span(warp_.paths).first(warp_.path_count)) {
      if (path.is_resting) continue;
      if (best == nullptr || path.frame->depth > best->frame->depth ||
          (path.frame == best->frame && path.next < best->next)) {
        best = &path;
      }
    }
    if (best == nullptr) return false;
    path_ = *best;
    for (uint32_t index = warp_.path_count; index-- > 0;) {
      const Path& path = warp_.paths[index];
      if (path.frame != path_.frame || path.next != path_.next) continue;
      path_.lanes |= path.lanes;
      warp_.paths[index] = warp_.paths[--warp_.path_count];
    }
    return true;
  }

  // The first place from here on at which other lanes are.
  const Instruction* find_stop(const Instruction* from) const {
    const Instruction* stop = nullptr;
    for (const Path& path : std::span(warp_.paths).first(warp_.path_count)) {
      if (path.frame == path_.frame && path.next >= from && (stop == nullptr || path.next < stop))
        stop = path.next;
    }
    return stop;
  }

  void put_back(const Instruction* next, Lanes lanes, bool rests = false) {
    warp_.send(lanes, next, path_.frame, rests);
  }

  // At a branch back: whether these lanes stop here. They have then been put back.
  bool pauses_loop(const Instruction& branch, Lanes lanes, bool& ends_turn) {
    const Instruction* target = &branch + branch.immediate;
    // Lanes that go round a wait by another branch back wake those that rest at its start. More
    // rests than lanes show that, and then they all rest.
    const bool repeats =
        branch.has(Instruction::kWatches) && (warp_.poll.is_repeating() || rests_ > kWarpSize);
    if (--warp_.loops_left != 0 && (!repeats || branch.has(Instruction::kCounts))) return false;
    warp_.loops_left = kLoopsInTurn;
    warp_.core->may_be_waiting |= branch.has(Instruction::kWatches);
    if (repeats) {
      ++rests_;
      if (branch.has(Instruction::kCounts)) {
        warp_.core->is_counting = true;
        warp_.watch.give_up();
      }
    } else {
      warp_.has_progressed = true;
      warp_.turns_apart = warp_.path_count != 0 ? (warp_.turns_apart + 1) % kMaxTurnsApart : 1;
      ends_turn = warp_.turns_apart != 0;
    }
    put_back(target, lanes, !ends_turn);
    return true;
  }

  // False if the turn is over.
  bool run_path() {
    Warp& warp = warp_;
    const Lanes lanes = path_.lanes;
    // Lanes that have ended keep nothing, so a warp that is together writes whole registers.
    const bool is_together = lanes == warp.alive;
    const Instruction* stop = is_together ? nullptr : find_stop(path_.next);
    warp.enter(*path_.frame);
    for (const Instruction* next = path_.next;;) {
      if (warp.awaited != 0) [[unlikely]] {
        if (must_park(warp, *next) && !try_to_land()) {
          put_back(next, lanes);
          return false;
        }
      } else if (is_together) {
        for (std::byte* registers = warp.registers; next->is_simple; ++next)
          next->compute(*next, warp, registers + next->slots[0]);
      }
      if (next == stop) {
        put_back(next, lanes);
        return true;
      }
      const Instruction& instruction = *next++;
      Lanes active = lanes;
      if (instruction.guard != kNoSlot)
        active &=
            *warp.read<Lanes>(instruction.guard) ^ (instruction.is_guard_negated ? kAllLanes : 0);
      if (active == 0) continue;

      if (instruction.kind == Instruction::kCompute) {
        compute_for_some(instruction, warp, active);
      } else if (instruction.kind == Instruction::kEffect) {
        warp.active = active;
        warp.moved = 0;
        warp.core->running = &instruction;
        if constexpr (!kIsShaken) {
          instruction.effect(instruction, warp);
        } else if (run_and_count(instruction)) {
          put_back(next, lanes & ~warp.moved);
          return false;
        }
        if (warp.moved == 0) continue;
        put_back(next, lanes & ~warp.moved);
        return true;
      } else if (is_together && active == lanes && instruction.immediate > 0) {
        next = &instruction + instruction.immediate;
      } else {
        put_back(next, lanes & ~active);
        bool ends_turn = false;
        if (instruction.immediate <= 0 && pauses_loop(instruction, active, ends_turn))
          return !ends_turn;
        next = &instruction + instruction.immediate;
        if (active != lanes || (stop != nullptr && next > stop)) {
          put_back(next, active);
          return true;
        }
        if (!is_together) stop = find_stop(next);
      }
    }
  }

  // True if the quantum is used up. An access is never parted from the instructions that record it:
  // one before it that has no effect, or one after a strong read.
  bool run_and_count(const Instruction& instruction) {
    const bool had_progressed = std::exchange(warp_.has_progressed, false);
    instruction.effect(instruction, warp_);
    const bool has_written = warp_.has_progressed;
    warp_.has_progressed |= had_progressed;
    if (instruction.bytes == 0) return false;
    const bool loads = instruction.output_count != 0;
    if (loads && instruction.has(Instruction::kOrdered)) return false;
    return (has_written || (loads && !quantum_.is_polling)) && --quantum_.accesses == 0;
  }

  bool try_to_land() {
    warp_.is_parked = warp_.awaited > landed_;
    if (warp_.is_parked) return false;
    land(warp_);
    warp_.enter(*path_.frame);
    return true;
  }

  Warp& warp_;
  const Batch landed_;
  Quantum quantum_;
  Path path_{};
  uint32_t rests_ = 0;  // of paths that were polling
};

template <bool kIsShaken>
Turn run_turn(Warp& warp, Batch landed, bool is_thorough, Quantum quantum) {
  if (warp.is_parked && warp.awaited > landed) return Turn::kParked;
  // The first such turn may have read more than the loop does, in memory that has gone since.
  if (warp.polling_turns == 2 && !is_thorough && warp.watch.is_unchanged()) return Turn::kPolls;
  const Turn turn = TurnRunner<kIsShaken>(warp, landed, quantum).run();
  const bool only_polled =
      turn == Turn::kPolls && !warp.is_in_round && warp.wakes == kNever && warp.awaited == 0;
  warp.polling_turns = only_polled ? std::min(warp.polling_turns + 1, 2) : 0;
  return turn;
}

Turn run_whole_turn(Warp& warp, Batch landed, bool is_thorough) {
  return run_turn<false>(warp, landed, is_thorough, {});
}

}  // namespace

void start_warps(std::span<Warp> warps, const Routine& routine, uint32_t threads) {
  const bool are_fresh = warps[0].frames.empty();
  const Instruction* first = &routine.code[are_fresh ? 0 : routine.restart];
  for (Warp& warp : warps) {
    warp.alive = threads >= kWarpSize ? kAllLanes : kLaneBit[threads] - 1;
    threads -= kWarpSize;
    Frame& frame = are_fresh ? warp.push_frame(routine, nullptr, warp.alive) : *warp.frames[0];
    frame.stack_end = routine.stack_bytes;
    warp.loops_left = kLoopsInTurn;
    warp.poll.forget();
    warp.paths[0] = {first, &frame, warp.alive, false};
    warp.path_count = 1;
  }
}

TakeTurn choose_take_turn() { return arch::widest<&run_whole_turn>(); }

Turn take_short_turn(Warp& warp, Batch landed, bool is_thorough, Quantum quantum) {
  return run_turn<true>(warp, landed, is_thorough, quantum);
}

}  // namespace uma::ptx
