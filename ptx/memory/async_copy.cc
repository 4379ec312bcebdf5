// cp.async and its bulk forms. A copy starts at once, so waiting for a group is waiting for all.
#include <fmt/core.h>

#include <cstring>

#include "ptx/memory/mbarrier.h"
#include "ptx/memory/memory_opcodes.h"
#include "ptx/memory/recording.h"
#include "ptx/memory/staging.h"
#include "ptx/memory/update.h"

namespace uma::ptx {
namespace {

constexpr uint32_t kBulkAlignment = 16;

// The inputs of each effect here.
enum CopyInput : uint8_t { kDestination, kSource, kBytes, kSourceBytes };

struct Copy {
  Copy(const Instruction& instruction, Warp& its_warp, unsigned its_lane)
      : warp(its_warp),
        lane(its_lane),
        destination(warp.read<uint64_t>(instruction.input(kDestination))[lane]),
        source(warp.read<uint64_t>(instruction.input(kSource))[lane]),
        bytes(warp.read<uint32_t>(instruction.input(kBytes))[lane]),
        source_bytes(std::min(warp.read<uint32_t>(instruction.input(kSourceBytes))[lane], bytes)) {
    if (((destination | (source_bytes != 0 ? source : 0) | bytes) & (instruction.bytes - 1)) == 0)
      return;
    throw_fault(
        Fault::kMisaligned, lane,
        fmt::format("misaligned address, copying {} bytes from {:#x} to {:#x}: all three must "
                    "be multiples of {}",
                    bytes, source, destination, instruction.bytes));
  }

  std::span<std::byte> shared(uint64_t address) const {
    const Region region = warp.core->find(warp, lane, address, bytes, true);
    if (region.kind != Region::kDirect)
      throw_fault(Fault::kIllegalAddress, lane, "illegal shared address");
    return {pointer_into(region, address), bytes};
  }

  // What the source lacks is zeros.
  void into_shared(uint64_t address) const {
    const std::span<std::byte> to = shared(address);
    std::ranges::fill(to.subspan(source_bytes), std::byte{});
    warp.note_progress();
    warp.await(warp.core->read(warp, lane, source, to.first(source_bytes)));
  }

  void reduce(const Update& update) const {
    const std::span<const std::byte> operands = shared(source);
    const size_t step = update.type.bytes();
    for (size_t done = 0; done < bytes; done += step) {
      const Region region = warp.core->find(warp, lane, destination + done, step, true);
      std::byte* word = pointer_into(region, destination + done);
      const auto target = reinterpret_cast<uint64_t>(word);
      Word operand = 0;
      std::memcpy(&operand, &operands[done], step);
      if (region.kind == Region::kDirect) {
        std::array<std::byte, sizeof(Word)> old;
        update.apply_directly(
            {1, &word, &operands[done], nullptr, old.data(), destination >= kSharedWindow});
      } else if (warp.core->memory.has_atomic(update.operation, update.type)) {
        warp.core->submit(warp, lane,
                          {Request::kAtomic, target, step, warp.core->running->place, nullptr,
                           &operands[done], nullptr, update.operation, update.type});
      } else {
        update.apply_remotely(warp, lane, target, operand, 0);
      }
    }
    warp.note_progress();
  }

  Warp& warp;
  unsigned lane;
  uint64_t destination;
  uint64_t source;
  uint32_t bytes;
  uint32_t source_bytes;
};

// The same place in each block of the mask, or the address itself if there is no mask.
template <class Body>
void for_each_block(uint64_t address, const Instruction& instruction, const Warp& warp,
                    unsigned lane, Body body) {
  if (instruction.immediate == 0) return body(address);
  const uint32_t mask =
      warp.read<uint32_t>(instruction.slots[instruction.slot_count - 1])[lane] & 0xFFFF;
  for (const uint64_t rank : EachLane{mask})
    body(kSharedWindow + ((rank + 1) << kSharedOffsetBits) + address % kMaxSharedBytes);
}

void copy_async(const Instruction& instruction, Warp& warp) {
  for (const unsigned lane : EachLane{warp.active}) {
    const Copy copy(instruction, warp, lane);
    if (copy.bytes == 0) continue;
    if (instruction.detail != nullptr) {
      copy.reduce(instruction.detail_as<Update>());
    } else if (copy.destination < kSharedWindow) {
      warp.core->write(warp, lane, copy.destination, copy.shared(copy.source));
    } else {
      for_each_block(copy.destination, instruction, warp, lane,
                     [&](uint64_t to) { copy.into_shared(to); });
    }
  }
}

// Its inputs are the barrier, the arrivals, the bytes and a mask.
void count_at_mbarrier(const Instruction& instruction, Warp& warp) {
  for (const unsigned lane : EachLane{warp.active}) {
    for_each_block(warp.read<uint64_t>(instruction.input(0))[lane], instruction, warp, lane,
                   [&](uint64_t at) {
                     Mbarrier::at(warp, lane, at)
                         .count(warp.read<uint32_t>(instruction.input(1))[lane],
                                warp.read<uint32_t>(instruction.input(2))[lane]);
                   });
  }
  warp.note_progress();
}

// It has the inputs of its copy, except that the source's size gives way to the mbarrier, or to 0.
void record_bulk_copy(const Instruction& instruction, Warp& warp) {
  Journal& journal = *warp.core->journal;
  for (const unsigned lane : EachLane{warp.active}) {
    const auto wide = [&](CopyInput input) {
      return warp.read<uint64_t>(instruction.input(input))[lane];
    };
    const uint32_t bytes = warp.read<uint32_t>(instruction.input(kBytes))[lane];
    check::Event write = instruction.detail_as<check::Event>();
    const bool signals = write.has(check::kSignalled);
    if (signals) write.word = Journal::place_in_shared(warp, wide(kSourceBytes));
    const check::Event read{.kind = check::Kind::kRead,
                            .flags = check::kAsync | check::kAsyncProxy | check::kCopied |
                                     (write.flags & check::kSignalled),
                            .word = write.word};
    journal.add_range(warp, read, wide(kSource), bytes);
    for_each_block(wide(kDestination), instruction, warp, lane, [&](uint64_t to) {
      // The barrier is in the block that gets the data.
      if (signals)
        write.word = Journal::place_in_shared(warp, to) >> 32 << 32 | (read.word & UINT32_MAX);
      journal.add_range(warp, write, to, bytes);
    });
  }
}

void record_small_copy(const Instruction& instruction, Warp& warp) {
  Journal& journal = *warp.core->journal;
  const Addresses from{warp.read<uint64_t>(instruction.input(kSource)), 0, instruction.bytes};
  const uint32_t* source_bytes = warp.read<uint32_t>(instruction.input(kSourceBytes));
  const check::Event read{.kind = check::Kind::kRead, .flags = check::kAsync | check::kCopied};
  Lanes whole = warp.active;
  for (const unsigned lane : EachLane{warp.active}) {
    if (source_bytes[lane] >= instruction.bytes) continue;
    whole &= ~kLaneBit[lane];
    journal.add_range(warp, read, from[lane], source_bytes[lane]);
  }
  journal.add_lanes(warp, read, from, whole);
  journal.add_lanes(warp, {.kind = check::Kind::kWrite, .flags = check::kAsync},
                    {warp.read<uint64_t>(instruction.input(kDestination)), 0, instruction.bytes},
                    warp.active);
}

void record_commit(Builder& b, bool is_bulk) {
  record_event(b, {.kind = check::Kind::kCommitGroup, .address = is_bulk ? 1U : 0U});
}

void record_wait(Builder& b, bool is_bulk, uint64_t unfinished) {
  record_event(
      b, {.kind = check::Kind::kWaitGroups, .address = is_bulk ? 1U : 0U, .value = unfinished});
}

Value whole_address(Builder& b, size_t index, Space space) {
  const Address address = b.address(index, space);
  return b.compute([](uint64_t x, uint64_t y) { return x + y; }, address.base,
                   b.constant(address.offset, Width::k64));
}

void lower_bulk_copy(Builder& b, bool reduces) {
  const Value to = whole_address(b, 0, b.take_space());
  const Value from = whole_address(b, 1, b.take_space());
  const Value bytes = b.in(2, kB32);
  const bool signals = b.choose({"bulk_group", "mbarrier::complete_tx::bytes"}) == 1;
  const bool has_mask = b.take("multicast::cluster");
  const Value mask = has_mask ? b.in(4, kB32) : bytes;
  const Update* update = reduces ? b.keep(Update(b, b.take_type())) : nullptr;
  if (reduces && update->type.bits < 16) b.fail_unimplemented();
  const Value barrier = signals ? whole_address(b, 3, Space::kShared) : b.constant(0, Width::k64);
  if (b.is_recorded()) {
    Instruction& record =
        b.effect(record_bulk_copy, {}, {to, from, bytes, barrier, mask}, Instruction::kDrains);
    record.immediate = has_mask ? 1 : 0;
    record.detail = b.keep(check::Event{
        .kind = check::Kind::kWrite,
        .scope = check::Scope::kGpu,
        .operation = reduces ? check::Operation::kOther : check::Operation::kSet,
        .flags = check::kAsync | check::kAsyncProxy | (signals ? check::kSignalled : 0U) |
                 (reduces ? check::kAtomic | check::kUpdate : 0U)});
  }
  Instruction& copy =
      b.effect(copy_async, {}, {to, from, bytes, bytes, mask}, Instruction::kDrains);
  copy.bytes = kBulkAlignment;
  copy.immediate = has_mask ? 1 : 0;
  copy.detail = update;
  if (!signals) return;
  b.effect(count_at_mbarrier, {}, {barrier, b.constant(0), bytes, mask}, Instruction::kDrains)
      .immediate = has_mask ? 1 : 0;
}

void lower_small_copy(Builder& b, bool has_policy) {
  b.choose({"ca", "cg"});
  const Value to = whole_address(b, 0, b.take_space());
  const Value from = whole_address(b, 1, b.take_space());
  const uint64_t size = b.literal(2);
  if (size != 4 && size != 8 && size != 16) b.fail("cp.async copies 4, 8 or 16 bytes");
  const Value bytes = b.constant(size);
  Value source_bytes = bytes;
  if (b.operand_count() > (has_policy ? 4 : 3)) {
    const std::optional<Symbol> symbol = b.find(b.operand(3).name);
    const bool is_predicate = symbol && symbol->kind == Symbol::kRegister && symbol->bytes == 0;
    source_bytes = is_predicate
                       ? b.compute_slowly([](bool ignores, uint32_t n) { return ignores ? 0 : n; },
                                          b.in(3, kPredicate), bytes)
                       : b.in(3, kB32);
  }
  if (b.is_recorded())
    b.effect(record_small_copy, {}, {to, from, bytes, source_bytes}).bytes = size;
  b.effect(copy_async, {}, {to, from, bytes, source_bytes}).bytes = size;
}

void lower_cp(Builder& b) {
  b.choose({"async"});
  const bool is_bulk = b.take("bulk");
  const bool has_policy = b.take("L2::cache_hint");
  b.take_all_starting_with("L2::");
  if (b.take("prefetch")) return b.take_all_starting_with("");
  if (b.take("commit_group")) return record_commit(b, is_bulk);
  if (const int wait = b.take_one_of({"wait_group", "wait_all"}); wait >= 0) {
    b.take("read");
    b.drain();
    if (wait == 1) record_commit(b, is_bulk);
    if (b.is_recorded()) record_wait(b, is_bulk, wait == 1 ? 0 : b.literal(0));
    return;
  }
  if (b.take("mbarrier")) {
    b.choose({"arrive"});
    b.take("b64");
    // Without .noinc, it adds the arrival that it then makes.
    const Value arrivals = b.constant(b.take("noinc") ? 1 : 0);
    const Value barrier = whole_address(b, 0, b.take_space());
    // The recording has the warp wait for its copies and then arrive, which is a little more order.
    record_commit(b, false);
    record_wait(b, false, 0);
    Mbarrier::record_update(b, {barrier, 0}, check::Scope::kBlock, true);
    b.effect(count_at_mbarrier, {}, {barrier, arrivals, b.constant(0)}, Instruction::kDrains);
    return;
  }
  if (b.take("tensor")) b.fail_unimplemented();
  is_bulk ? lower_bulk_copy(b, b.take("reduce")) : lower_small_copy(b, has_policy);
}

}  // namespace

Opcodes async_copy_opcodes() { return {{"cp", lower_cp}}; }

}  // namespace uma::ptx
