#include "ptx/memory/staging.h"

#include <cstring>

#include "ptx/warp/readings.h"

namespace uma::ptx {
namespace {

template <class Element, unsigned kCount>
void unpack_lanes(const Slot* registers, const Warp& warp, const std::byte* data, Lanes lanes) {
  const auto* from = reinterpret_cast<const Element*>(data);
  std::array<Stored<Element>*, kCount> to;
  for (unsigned index = 0; index < kCount; ++index)
    to[index] = warp.write<Stored<Element>>(registers[index]);
  const auto move = [&]<size_t... kIndex>(size_t lane, std::index_sequence<kIndex...>) {
    ((to[kIndex][lane] = +from[lane * kCount + kIndex]), ...);
  };
  if (lanes == kAllLanes) {
    UMA_INDEPENDENT_ITERATIONS
    for (size_t lane = 0; lane < kWarpSize; ++lane) move(lane, std::make_index_sequence<kCount>{});
  } else {
    for (const unsigned lane : EachLane{lanes}) move(lane, std::make_index_sequence<kCount>{});
  }
}

template <class Element, unsigned kCount>
void pack_lanes(const Slot* registers, const Warp& warp, std::byte* data) {
  auto* to = reinterpret_cast<Element*>(data);
  std::array<const Stored<Element>*, kCount> from;
  for (unsigned index = 0; index < kCount; ++index)
    from[index] = warp.read<Stored<Element>>(registers[index]);
  const auto move = [&]<size_t... kIndex>(size_t lane, std::index_sequence<kIndex...>) {
    ((to[lane * kCount + kIndex] = static_cast<Element>(from[kIndex][lane])), ...);
  };
  UMA_INDEPENDENT_ITERATIONS
  for (size_t lane = 0; lane < kWarpSize; ++lane) move(lane, std::make_index_sequence<kCount>{});
}

template <class Element, unsigned kCount = 1>
void choose_movers(Layout& layout, unsigned count) {
  using Bits = std::make_unsigned_t<Element>;
  if constexpr (kCount < 8 && sizeof(Element) * kCount < kMaxAccessBytes) {
    if (count > kCount) return choose_movers<Element, 2 * kCount>(layout, count);
  }
  if constexpr (std::is_unsigned_v<Element> &&
                (kCount == 1 || (sizeof(Element) >= 4 && kCount <= 4))) {
    layout.unpack = arch::widest<&unpack_lanes<Element, kCount>>();
    layout.pack = arch::widest<&pack_lanes<Bits, kCount>>();
  } else {
    layout.unpack = unpack_lanes<Element, kCount>;
    layout.pack = pack_lanes<Bits, kCount>;
  }
}

void finish_load(const PendingLoad& load, Warp& warp) {
  if (!load.instruction->has(Instruction::kOrdered)) warp.has_progressed = true;
  warp.watch.give_up();
  deliver(*load.instruction, warp, load.data.data(), load.lanes, load.address);
}

}  // namespace

Layout::Layout(Builder& b)
    : Layout(b, b.take_type(), 1U << (b.take_one_of({"v2", "v4", "v8"}) + 1)) {}

Layout::Layout(Builder& b, Type its_type, unsigned its_count)
    : type(its_type), count(its_count), bytes(type.bytes() * count) {
  if (bytes == 0 || bytes > kMaxAccessBytes) b.fail_unimplemented();
  switch (type.bytes()) {
    case 1:
      type.is_signed() ? choose_movers<int8_t>(*this, count) : choose_movers<uint8_t>(*this, count);
      break;
    case 2:
      type.is_signed() ? choose_movers<int16_t>(*this, count)
                       : choose_movers<uint16_t>(*this, count);
      break;
    case 4:
      choose_movers<uint32_t>(*this, count);
      break;
    default:
      choose_movers<uint64_t>(*this, bytes / 8);
  }
}

void spell_out(Resolved& resolved, unsigned bytes) {
  if (resolved.run == nullptr) return;
  for (size_t lane = 0; lane < kWarpSize; ++lane)
    resolved.pointers[lane] = resolved.run + lane * bytes;
}

void resolve_each(const Instruction& instruction, Warp& warp, bool writes, Resolved& resolved) {
  resolve(instruction, warp, writes, resolved);
  spell_out(resolved, instruction.bytes);
}

void deliver(const Instruction& instruction, Warp& warp, const std::byte* data, Lanes lanes,
             uint64_t address) {
  if (instruction.output_count != 0)
    instruction.detail_as<Layout>().unpack(instruction.slots.data(), warp, data, lanes);
  if (!instruction.has(Instruction::kOrdered)) return;
  const size_t bytes = instruction.bytes;
  const auto word_of = [&](unsigned lane, size_t offset) {
    uint64_t word = 0;
    std::memcpy(&word, data + lane * bytes + offset, sizeof word);
    return bytes < sizeof word ? word & ((uint64_t{1} << 8 * bytes) - 1) : word;
  };
  uint64_t digest = 0;
  if (lanes == kAllLanes) {
    const auto* words = reinterpret_cast<const uint64_t*>(data);
    for (size_t index = 0; index < kWarpSize * bytes / sizeof *words; index += 4) {
      digest = std::rotl(digest, 7) + (words[index] + std::rotl(words[index + 1], 16)) +
               (std::rotl(words[index + 2], 32) + std::rotl(words[index + 3], 48));
    }
  } else {
    for (const unsigned lane : EachLane{lanes})
      digest = std::rotl(digest, 7) + word_of(lane, 0) + (bytes > 8 ? word_of(lane, 8) : 0);
  }
  const Poll::Reading reading{&instruction, address, word_of(first_lane(lanes), 0)};
  warp.poll.note(reading, digest);
  if (warp.core->readings != nullptr && address < kSharedWindow) [[unlikely]]
    warp.core->readings->add(warp, reading, digest);
}

std::byte* expect_answer(const Instruction& instruction, Warp& warp, Lanes lanes) {
  const uint64_t address = address_of(instruction, warp, first_lane(lanes));
  return warp.begin_load(instruction, lanes, address, finish_load).data.data();
}

Batch submit_runs(Warp& warp, const Resolved& resolved, Lanes lanes, const Request& model) {
  if (resolved.run != nullptr && lanes == kAllLanes) {
    Request request = model;
    request.target = reinterpret_cast<uint64_t>(resolved.run);
    request.bytes *= kWarpSize;
    return warp.core->submit(warp, 0, request);
  }
  Batch batch = 0;
  while (lanes != 0) {
    const unsigned first = first_lane(lanes);
    unsigned end = first;
    do {
      lanes &= ~kLaneBit[end++];
    } while (first_lane(lanes) == end && end < kWarpSize &&
             resolved.pointers[end] == resolved.pointers[end - 1] + model.bytes);
    Request request = model;
    request.target = reinterpret_cast<uint64_t>(resolved.pointers[first]);
    request.bytes *= end - first;
    if (model.result != nullptr) request.result += first * model.bytes;
    if (model.source != nullptr) request.source += first * model.bytes;
    batch = warp.core->submit(warp, first, request);
  }
  return batch;
}

}  // namespace uma::ptx
