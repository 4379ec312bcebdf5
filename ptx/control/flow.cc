// Branches, calls, the stack, and the ways in which a thread ends or sleeps.
#include <fmt/core.h>

#include <cstring>

#include "base/bytes.h"
#include "ptx/control/control.h"
#include "ptx/warp/core.h"

namespace uma::ptx {
namespace {

// PTX lets any sleep take no time. A short one is part of a wait, and the scheduler paces those.
constexpr Duration kShortestSleep = 20us;
constexpr Duration kLongestSleep = 1ms;

// Arguments and results are copied between the caller's stack and the callee's.
struct CallSite {
  Routine* callee = nullptr;  // null for a call through a pointer
  Services* services = nullptr;
  std::vector<StackSlot> arguments;
  std::vector<StackSlot> results;
};

void copy_slots(Warp& warp, Lanes lanes, const Frame& to, std::span<const StackSlot> to_slots,
                const Frame& from, std::span<const StackSlot> from_slots) {
  for (size_t index = 0; index < std::min(to_slots.size(), from_slots.size()); ++index) {
    const size_t bytes = std::min(to_slots[index].bytes, from_slots[index].bytes);
    for (const unsigned lane : EachLane{bytes != 0 ? lanes : 0}) {
      std::byte* stack = warp.stack.of(lane);
      std::memcpy(stack + to.stack_base + to_slots[index].offset,
                  stack + from.stack_base + from_slots[index].offset, bytes);
    }
  }
}

void call_builtin(Warp& warp, Lanes lanes, const CallSite& site, const Routine& callee) {
  const size_t count = std::min(site.arguments.size(), Routine::kMaxBuiltinArguments);
  for (const unsigned lane : EachLane{lanes}) {
    std::byte* frame = warp.stack.of(lane) + warp.frame->stack_base;
    Routine::Arguments arguments{};
    for (size_t index = 0; index < count; ++index)
      std::memcpy(&arguments[index], frame + site.arguments[index].offset,
                  std::min(site.arguments[index].bytes, 8U));
    const uint64_t result = callee.builtin(warp, lane, arguments);
    if (!site.results.empty())
      std::memcpy(frame + site.results[0].offset, &result, std::min(site.results[0].bytes, 8U));
  }
}

void call_routine(const Instruction& instruction, Warp& warp, Lanes lanes, Routine& callee) {
  const auto& site = instruction.detail_as<CallSite>();
  callee.require_decoded();
  if (callee.builtin) return call_builtin(warp, lanes, site, callee);
  if (callee.function->is_kernel) {
    throw_fault(Fault::kIllegalInstruction, first_lane(lanes),
                "it calls a kernel; launches from the device are not implemented");
  }
  Frame& frame = warp.push_frame(callee, warp.frame, lanes);
  frame.call = &instruction;
  copy_slots(warp, lanes, frame, callee.parameters, *warp.frame, site.arguments);
  warp.send(lanes, callee.code.data(), &frame);
}

void call(const Instruction& instruction, Warp& warp) {
  const auto& site = instruction.detail_as<CallSite>();
  if (site.callee != nullptr) return call_routine(instruction, warp, warp.active, *site.callee);
  const uint64_t* addresses = warp.read<uint64_t>(instruction.input(0));
  for (Lanes rest = warp.active; rest != 0;) {
    const uint64_t address = addresses[first_lane(rest)];
    Lanes lanes = 0;
    for (const unsigned lane : EachLane{rest})
      lanes |= addresses[lane] == address ? kLaneBit[lane] : 0;
    Routine* callee = site.services->find_routine(address);
    if (callee == nullptr) {
      throw_fault(
          Fault::kIllegalInstruction, first_lane(lanes),
          fmt::format("it calls {:#x}, which is not the address of a device function", address));
    }
    call_routine(instruction, warp, lanes, *callee);
    rest &= ~lanes;
  }
}

void end_threads(const Instruction& /*instruction*/, Warp& warp) {
  for (Frame* frame = warp.frame; frame->caller != nullptr; frame = frame->caller)
    warp.leave_frame(*frame, warp.active);
  warp.moved |= warp.active;
  warp.has_progressed = true;
  warp.block->end_lanes(warp, warp.active);
}

void end_recorded_threads(const Instruction& instruction, Warp& warp) {
  end_threads(instruction, warp);
  if (warp.block->cluster->live_threads == 0) warp.core->journal->end_cluster(warp);
}

void return_to_caller(const Instruction& /*instruction*/, Warp& warp) {
  Frame& frame = *warp.frame;
  copy_slots(warp, warp.active, *frame.caller, frame.call->detail_as<CallSite>().results, frame,
             frame.routine->results);
  warp.send(warp.active, frame.call + 1, frame.caller);
  warp.leave_frame(frame, warp.active);
}

std::vector<StackSlot> stack_slots_of(Builder& b, const Operand& list) {
  std::vector<StackSlot> slots;
  for (const Operand& item : list.items) {
    const std::optional<Symbol> symbol = b.find(item.name);
    if (!symbol || symbol->kind != Symbol::kStack)
      b.fail("a call's arguments and results must be .param variables");
    slots.push_back({static_cast<uint32_t>(symbol->value), symbol->bytes});
  }
  return slots;
}

void lower_call(Builder& b) {
  b.take("uni");
  CallSite site{.services = b.services()};
  size_t index = 0;
  if (b.operand(0).kind == Operand::kList) site.results = stack_slots_of(b, b.operand(index++));
  const std::optional<Symbol> target = b.find(b.operand(index).name);
  site.callee = target ? target->routine : nullptr;
  const Values pointer = site.callee == nullptr ? Values{b.in(index, kB64)} : Values{};
  if (++index < b.operand_count()) site.arguments = stack_slots_of(b, b.operand(index));
  b.effect(call, {}, pointer, Instruction::kDrains | Instruction::kOrdered).detail =
      b.keep(std::move(site));
}

void lower_end(Builder& b, Effect handler) {
  b.take("uni");
  b.effect(handler, {}, {}, Instruction::kDrains);
  b.end_flow();
}

void lower_exit(Builder& b) { lower_end(b, b.is_recorded() ? end_recorded_threads : end_threads); }

void lower_trap(Builder& b) {
  lower_end(b, [](const Instruction&, Warp& warp) {
    throw_fault(Fault::kTrap, first_lane(warp.active), "it ran a trap instruction");
  });
}

void lower_bra(Builder& b) {
  b.take("uni");
  b.branch(b.operand(0).name);
}

void lower_brx(Builder& b) {
  b.take("uni");
  b.choose({"idx"});
  const Value index = b.in(0, kB32);
  const Value kept = b.new_register(Width::k32, false);
  b.assign(kept, index);
  for (uint32_t number = 0; const std::string_view label : b.targets(1))
    b.branch(label,
             b.compute([](uint32_t x, uint32_t y) { return x == y; }, kept, b.constant(number++)));
  lower_end(b, [](const Instruction&, Warp& warp) {
    throw_fault(Fault::kIllegalInstruction, first_lane(warp.active),
                "its branch's index is out of range");
  });
}

void write_stack_top(const Instruction& instruction, Warp& warp, uint64_t top) {
  for (const unsigned lane : EachLane{warp.active})
    warp.write<uint64_t>(instruction.slots[0])[lane] = top;
}

// A frame has one size for all its lanes.
void lower_alloca(Builder& b) {
  const auto allocate = [](const Instruction& instruction, Warp& warp) {
    uint64_t bytes = 0;
    for (const unsigned lane : EachLane{warp.active})
      bytes = std::max(bytes, warp.read<uint64_t>(instruction.input(0))[lane]);
    const uint64_t start = round_up(warp.frame->stack_end, instruction.immediate);
    warp.stack.reserve(start + std::min(bytes, kWindowBytes), first_lane(warp.active));
    warp.frame->stack_end = start + bytes;
    write_stack_top(instruction, warp, start);
  };
  const uint64_t alignment = b.operand_count() > 2 ? b.literal(2) : 8;
  if (!b.take("u64") || !std::has_single_bit(alignment) || alignment > kMaxStackBytes)
    b.fail_unimplemented();
  b.effect(allocate, {b.out(b.operand(0), kB64)}, {b.in(1, kB64)}).immediate =
      static_cast<int64_t>(alignment);
}

void lower_stacksave(Builder& b) {
  b.choose({"u64"});
  b.effect([](const Instruction& self,
              Warp& warp) { write_stack_top(self, warp, warp.frame->stack_end); },
           {b.out(b.operand(0), kB64)}, {});
}

void lower_stackrestore(Builder& b) {
  const auto restore = [](const Instruction& instruction, Warp& warp) {
    Frame& frame = *warp.frame;
    if (warp.active != (frame.inside & warp.alive)) return;
    frame.stack_end =
        std::clamp<uint64_t>(warp.read_uniform<uint64_t>(instruction.input(0)),
                             frame.stack_base + frame.routine->stack_bytes, frame.stack_end);
  };
  b.choose({"u64"});
  b.effect(restore, {}, {b.in(0, kB64)});
}

void lower_nanosleep(Builder& b) {
  const auto end_of_sleep = [](const Instruction& instruction, const Warp& warp,
                               std::byte* result) {
    const uint32_t* lengths = warp.read<uint32_t>(instruction.input(0));
    const TimePoint now = Clock::now();
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const Duration length = std::min<Duration>(lengths[lane] * 1ns, kLongestSleep);
      reinterpret_cast<TimePoint*>(result)[lane] = length >= kShortestSleep ? now + length : now;
    }
  };
  const auto sleep = [](const Instruction& instruction, Warp& warp) {
    TimePoint wakes;
    for (const unsigned lane : EachLane{warp.active})
      wakes = std::max(wakes, warp.read<TimePoint>(instruction.input(0))[lane]);
    if (Clock::now() >= wakes) return;
    warp.wakes = std::min(warp.wakes, wakes);
    warp.hold(instruction, warp.active);
  };
  const Value wakes =
      b.compute_as(end_of_sleep, Width::k64, std::array{Width::k32}, {b.in(0, b.take_type())});
  b.last().flags = Instruction::kVaries;
  b.effect(sleep, {}, {wakes});
}

// Kernels of one stream never overlap here, and registers are not scarce.
void lower_nothing(Builder& b) { b.take_all_starting_with(""); }

void lower_pmevent(Builder& b) {
  if (!b.take("mask") || !b.is_recorded()) return;
  if (const uint64_t bits = b.literal(0) - Journal::kMarks; bits <= Journal::kAllMarks) {
    b.effect([](const Instruction& self,
                Warp& warp) { warp.core->journal->mark(warp, self.immediate); },
             {}, {})
        .immediate = static_cast<int64_t>(bits);
  }
}

}  // namespace

Opcodes flow_opcodes() {
  return {
      {"bra", lower_bra},
      {"brx", lower_brx},
      {"call", lower_call},
      {"ret", [](Builder& b) { b.in_kernel() ? lower_exit(b) : lower_end(b, return_to_caller); }},
      {"exit", lower_exit},
      {"trap", lower_trap},
      {"brkpt", lower_trap},
      {"alloca", lower_alloca},
      {"stacksave", lower_stacksave},
      {"stackrestore", lower_stackrestore},
      {"nanosleep", lower_nanosleep},
      {"griddepcontrol", lower_nothing},
      {"setmaxnreg", lower_nothing},
      {"pmevent", lower_pmevent}};
}

}  // namespace uma::ptx
