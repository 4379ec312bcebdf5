#include "ptx/warp/warp.h"

#include <fmt/core.h>

#include "base/bytes.h"

namespace uma::ptx {
namespace {

constexpr uint32_t kMaxCallDepth = 4096;

}  // namespace

void throw_fault(Fault::Kind kind, unsigned lane, std::string sentence) {
  throw LaneFault{{kind, std::move(sentence)}, lane};
}

Frame& Warp::push_frame(const Routine& routine, Frame* caller, Lanes lanes) {
  const uint32_t depth = caller != nullptr ? caller->depth + 1 : 0;
  if (depth > kMaxCallDepth) {
    throw_fault(Fault::kStackOverflow, first_lane(lanes),
                fmt::format("calls are nested more than {} deep", kMaxCallDepth));
  }
  const uint32_t base =
      round_up(caller != nullptr ? caller->stack_end : 0, routine.stack_alignment);
  stack.reserve(uint64_t{base} + routine.stack_bytes, first_lane(lanes));
  if (free_frames.empty())
    free_frames.push_back(frames.emplace_back(std::make_unique<Frame>()).get());
  Frame& fresh = *free_frames.back();
  free_frames.pop_back();
  if (fresh.register_lines < routine.register_lines) {
    fresh.registers = std::make_unique_for_overwrite<RegisterLine[]>(routine.register_lines);
    fresh.register_lines = routine.register_lines;
  }
  fresh = {&routine,
           std::move(fresh.registers),
           fresh.register_lines,
           caller,
           nullptr,
           depth,
           base,
           base + routine.stack_bytes,
           lanes};
  fresh.constants = reinterpret_cast<const std::byte*>(std::to_address(routine.constants.end()));
  return fresh;
}

void Warp::leave_frame(Frame& its_frame, Lanes lanes) {
  its_frame.inside &= ~lanes;
  if (its_frame.inside == 0) free_frames.push_back(&its_frame);
}

PendingLoad& Warp::begin_load(const Instruction& instruction, Lanes lanes, uint64_t address,
                              PendingLoad::Finish finish) {
  if (pending_count == pending.size())
    pending.push_back(std::make_unique_for_overwrite<PendingLoad>());
  PendingLoad& load = *pending[pending_count++];
  load.instruction = &instruction;
  load.frame = frame;
  load.lanes = lanes;
  load.address = address;
  load.finish = finish;
  return load;
}

}  // namespace uma::ptx
