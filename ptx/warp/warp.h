// The state of one warp. Only the thread that runs its cluster touches it.
#pragma once

#include "base/clock.h"
#include "ptx/code/routine.h"
#include "ptx/warp/memory.h"
#include "ptx/warp/poll.h"
#include "ptx/warp/stack.h"
#include "ptx/warp/watch.h"

namespace uma::ptx {

struct Block;
class Core;

inline constexpr unsigned kBarriers = 16;
inline constexpr unsigned kMaxAccessBytes = 32;

// One call of a function, by the lanes that made it together.
struct Frame {
  const Routine* routine = nullptr;
  std::unique_ptr<RegisterLine[]> registers;  // junk at first, so that unused pages stay untouched
  uint32_t register_lines = 0;
  Frame* caller = nullptr;
  const Instruction* call = nullptr;
  uint32_t depth = 0;
  uint32_t stack_base = 0;
  uint32_t stack_end = 0;
  Lanes inside = 0;                      // the frame is free once this is empty
  const std::byte* constants = nullptr;  // the end of the routine's
};

// Lanes that are at the same instruction of the same frame.
struct Path {
  const Instruction* next;
  Frame* frame;
  Lanes lanes;
  bool is_resting;  // it cannot go on in this turn
};

// A load or an atomic whose answer has not come.
struct PendingLoad {
  using Finish = void (*)(const PendingLoad&, Warp&);

  const Instruction* instruction;
  Frame* frame;
  Lanes lanes;
  uint64_t address;  // of its first lane
  Finish finish;
  alignas(16) std::array<std::byte, size_t{kWarpSize} * kMaxAccessBytes> data;  // lane after lane
};

// Where lanes wait for the rest of their mask, at a shuffle, a vote or the like.
struct Meeting {
  Lanes waiting = 0;
  Lanes predicates = 0;  // given, and then received
  PerLane<Lanes> members;
  PerLane<uint32_t> values;
  PerLane<uint32_t> extras;  // the lane that a shuffle reads, or a value's high half
  PerLane<uint32_t> results;
};

struct Warp {
  template <class T>
  const T* read(Slot slot) const {
    return reinterpret_cast<const T*>((slot < 0 ? constants : registers) + slot);
  }
  template <class T>
  T* write(Slot slot) const {
    return reinterpret_cast<T*>(registers + slot);
  }
  // An operand that all lanes should agree on.
  template <class T>
  T read_uniform(Slot slot) const {
    return read<T>(slot)[first_lane(active)];
  }
  void write_predicate(Slot slot, Lanes values, Lanes lanes) const {
    Lanes& bits = *write<Lanes>(slot);
    bits = (bits & ~lanes) | (values & lanes);
  }

  // Makes that frame's registers the ones that read() and write() use.
  void enter(Frame& its_frame) {
    frame = &its_frame;
    registers = reinterpret_cast<std::byte*>(frame->registers.get());
    constants = frame->constants;
  }
  // Takes active lanes off the running path, to go on elsewhere.
  void send(Lanes lanes, const Instruction* next, Frame* to, bool rests = false) {
    if (lanes == 0) return;
    paths[path_count++] = {next, to, lanes, rests};
    moved |= lanes;
  }
  // Those lanes try this instruction again in a later turn.
  void hold(const Instruction& instruction, Lanes lanes) { send(lanes, &instruction, frame, true); }
  void await(Batch batch) { awaited = std::max(awaited, batch); }
  // Something that another thread may be waiting for has changed.
  void note_progress(bool is_global = true) {
    has_progressed = true;
    has_written_globally |= is_global;
    poll.forget();
  }

  Frame& push_frame(const Routine& routine, Frame* caller, Lanes lanes);
  void leave_frame(Frame& its_frame, Lanes lanes);
  PendingLoad& begin_load(const Instruction& instruction, Lanes lanes, uint64_t address,
                          PendingLoad::Finish finish);

  // Of the running instruction.
  std::byte* registers = nullptr;
  const std::byte* constants = nullptr;  // their end
  Frame* frame = nullptr;
  Lanes active = 0;
  Lanes moved = 0;

  Lanes alive = 0;
  uint32_t path_count = 0;
  Batch awaited = 0;  // 0 while it has nothing in flight
  uint32_t pending_count = 0;
  uint32_t loops_left = 0;   // before its turn ends
  uint32_t turns_apart = 0;  // in a row that one path has had while others waited
  bool has_progressed = false;
  bool has_written_globally = false;  // since a BusyWait cleared this
  bool is_parked = false;
  bool is_in_round = false;   // its last turn ended before every path had rested
  bool has_released = false;  // lanes of its own that were resting

  Core* core = nullptr;
  Block* block = nullptr;
  uint32_t index = 0;  // in its block
  Lanes at_barrier = 0;
  Lanes at_cluster_barrier = 0;
  uint32_t barriers_begun = 0;  // a bit for each that only some of its lanes have reached
  uint8_t polling_turns = 0;    // in a row in which it did nothing else, up to 2
  Poll poll;
  Watch watch;               // of its last turn
  TimePoint wakes = kNever;  // the first of its sleeping lanes
  PerLane<Path> paths;

  std::array<Lanes, kBarriers> arrived{};
  std::array<Lanes, kBarriers> held{};
  uint32_t barrier_votes = 0;   // of the last barrier that let it go: how many threads said true,
  uint32_t barrier_voters = 0;  // and how many there were
  Meeting meeting;
  Stack stack;
  std::vector<std::unique_ptr<Frame>> frames;  // the first is the kernel's
  std::vector<Frame*> free_frames;
  std::vector<std::unique_ptr<PendingLoad>> pending;
};

// What an instruction throws. The scheduler adds where that was.
struct LaneFault {
  Fault fault;
  unsigned lane;
};
[[noreturn]] void throw_fault(Fault::Kind kind, unsigned lane, std::string sentence);

}  // namespace uma::ptx
