// ld and st.
//
// A warp's volatile store goes up through its lanes, as a node's does, and a volatile load goes
// down. So whoever sees the end of a line that one warp stored sees all of it.
#include <cstring>

#include "ptx/memory/direct.h"
#include "ptx/memory/memory_opcodes.h"
#include "ptx/memory/ordering.h"
#include "ptx/memory/recording.h"

namespace uma::ptx {
namespace {

// Each lane's bytes move in one access, up to 16.
template <bool kStores, size_t kBytes = 1>
void move_lanes(const Resolved& resolved, Lanes lanes, size_t bytes, Staged& staged) {
  if constexpr (kBytes < kMaxAccessBytes) {
    if (bytes > kBytes) return move_lanes<kStores, 2 * kBytes>(resolved, lanes, bytes, staged);
  }
  const auto move = [&](size_t lane, std::byte* place) {
    std::byte* own = &staged.bytes[lane * kBytes];
    std::memcpy(kStores ? place : own, kStores ? own : place, kBytes);
    arch::keep_order();
  };
  if (std::byte* run = resolved.run; run != nullptr && lanes != 0) {
    // The CPU does not foresee loads that go down. The next one usually follows this.
    for (size_t at = 0; !kStores && at < 2 * kBytes * kWarpSize; at += sizeof(RegisterLine))
      __builtin_prefetch(run + at);
    for (size_t step = 0; step < kWarpSize; ++step) {
      const size_t lane = kStores ? step : kWarpSize - 1 - step;
      move(lane, run + lane * kBytes);
    }
    return;
  }
  while (lanes != 0) {
    const unsigned lane = kStores ? first_lane(lanes) : std::bit_width(lanes) - 1;
    move(lane, resolved.pointers[lane]);
    lanes ^= Lanes{1} << lane;
  }
}

// A kernel's parameter at a known place is the same for every lane and block.
bool lower_parameter_load(Builder& b, const Layout& layout) {
  const Operand& brackets = b.operand(1);
  const std::optional<Symbol> symbol =
      brackets.kind == Operand::kAddress ? b.find(brackets.name) : std::nullopt;
  if (!symbol || symbol->space != Space::kParameter || layout.type.bits > 64 ||
      brackets.literal.bits > symbol->bytes ||
      layout.bytes > symbol->bytes - brackets.literal.bits) {
    return false;
  }
  // The immediate is 16 times the offset, plus the size.
  const auto read = [](const Warp& warp, int64_t place) {
    uint64_t value = 0;
    std::memcpy(&value, &warp.core->launch.parameters[place / 16], place % 16);
    return value;
  };
  uint64_t offset = symbol->value + brackets.literal.bits;
  for (const Value destination : b.out_vector(0, layout.type, layout.count)) {
    const auto place = static_cast<int64_t>(16 * offset + layout.type.bytes());
    const auto read_word = [](const Warp& warp, int64_t at) {
      return static_cast<uint32_t>(decltype(read){}(warp, at));
    };
    const Value value = layout.type.bytes() == 8 ? b.query(read, place) : b.query(read_word, place);
    b.assign(destination, layout.type.is_signed() ? b.extend(value, layout.type) : value);
    offset += layout.type.bytes();
  }
  return true;
}

// No other thread can write the rest.
bool is_common(Space space) {
  return space == Space::kGeneric || space == Space::kGlobal || space == Space::kShared;
}

void lower_ld(Builder& b) {
  const Ordering ordering(b);
  const Space space = b.take_space();
  const Layout layout(b);
  if (space == Space::kParameter && lower_parameter_load(b, layout)) return;
  const AccessForm form{layout,
                        ordering.is_strong ? load_anywhere : find_direct_access(b, layout, false)};
  const Address address = b.address(1, space);
  const Values outputs = b.out_vector(0, layout.type, layout.count);
  const check::Event event = ordering.event(check::Kind::kRead);
  const RecordedRead read(b, address, outputs);
  if (is_common(space) && !ordering.is_strong) record_before(b, event, layout, address);
  emit_access(b, form.handler, form, address, outputs, {}, ordering.flags());
  if (is_common(space) && ordering.is_strong) read.emit(event, layout);
  ordering.emit_after(b);
}

// A write may overtake its batch's loads, so it waits for the warp's own.
void lower_st(Builder& b) {
  const Ordering ordering(b);
  const Space space = b.take_space();
  const Layout layout(b);
  ordering.emit_before(b);
  const AccessForm form{layout,
                        ordering.is_strong ? store_anywhere : find_direct_access(b, layout, true)};
  const Address address = b.address(0, space);
  const Values inputs = b.in_vector(1, layout.type, layout.count);
  if (is_common(space))
    record_before(b, ordering.event(check::Kind::kWrite), layout, address, inputs);
  emit_access(b, form.handler, form, address, {}, inputs, ordering.flags() | Instruction::kDrains);
}

void lower_hint(Builder& b) { b.take_all_starting_with(""); }

void lower_createpolicy(Builder& b) {
  lower_hint(b);
  b.set(0, kB64, b.constant(0, Width::k64));
}

}  // namespace

[[gnu::noinline]] void load_anywhere(const Instruction& instruction, Warp& warp) {
  Resolved resolved;
  resolve(instruction, warp, false, resolved);
  const Lanes far = resolved.remote | resolved.multicast;
  if (far != 0) {
    std::byte* answer = expect_answer(instruction, warp, far);
    warp.await(submit_runs(warp, resolved, far,
                           {Request::kLoad, 0, instruction.bytes, instruction.place, answer}));
  }
  if (const Lanes near = warp.active & ~far; near != 0) {
    Staged staged;
    const size_t bytes = instruction.bytes;
    move_lanes<false>(resolved, near, bytes, staged);
    const size_t last = std::bit_width(near) - 1;
    // A stack moves as it grows, and only its own thread changes it.
    if (instruction.has(Instruction::kOrdered) &&
        address_of(instruction, warp, last) - kLocalWindow >= kWindowBytes) {
      warp.watch.add(
          resolved.run != nullptr ? resolved.run + last * bytes : resolved.pointers[last],
          &staged.bytes[last * bytes], bytes);
    }
    deliver(instruction, warp, staged.bytes.data(), near,
            address_of(instruction, warp, first_lane(near)));
  }
}

[[gnu::noinline]] void store_anywhere(const Instruction& instruction, Warp& warp) {
  Resolved resolved;
  resolve(instruction, warp, true, resolved);
  const uint64_t first = address_of(instruction, warp, first_lane(warp.active));
  if (first - kLocalWindow >= kWindowBytes) warp.note_progress(first < kSharedWindow);
  Staged staged;
  instruction.detail_as<Layout>().pack(&instruction.slots[1], warp, staged.bytes.data());
  const Lanes far = resolved.remote | resolved.multicast;
  move_lanes<true>(resolved, warp.active & ~far, instruction.bytes, staged);
  if (far == 0) return;
  Request request{Request::kStore,   0,       instruction.bytes,
                  instruction.place, nullptr, staged.bytes.data()};
  submit_runs(warp, resolved, resolved.remote, request);
  request.kind = Request::kMultimemStore;
  submit_runs(warp, resolved, resolved.multicast, request);
}

Opcodes load_store_opcodes() {
  return {{"ld", lower_ld},          {"ldu", lower_ld},
          {"st", lower_st},          {"prefetch", lower_hint},
          {"prefetchu", lower_hint}, {"applypriority", lower_hint},
          {"discard", lower_hint},   {"createpolicy", lower_createpolicy}};
}

}  // namespace uma::ptx
