#include "tests/fabric/simulation/program.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/failure.h"
#include "protocol/link/message.h"

namespace uma::sim {

using program::RecordKind;

program::Extent Result::extent() const {
  program::Extent extent{};
  const bool whole = status == UMA_OK && Reader(answer).read(extent);
  UMA_ASSERT(whole);
  return extent;
}

std::string Result::sentence() const { return std::string(text_in(answer)); }

FakeProgram::FakeProgram(NodeId node, Epoch epoch, Fd socket, std::function<void()> run_node)
    : node_(node), epoch_(epoch), socket_(std::move(socket)), run_node_(std::move(run_node)) {
  std::array<std::byte, 4 * kKiB> message;
  std::vector<Fd> files;
  while (receive_message(socket_.get(), message, &files) > 0) {
  }
  // The slabs follow these two, and only a program that maps its own GPU needs them.
  UMA_ASSERT(files.size() >= 2);
  mapping_ = Mapping(files[0].get(), sizeof(program::Segment));
  doorbell_ = std::move(files[1]);
  segment_ = reinterpret_cast<program::Segment*>(mapping_.data());
  ring_ = {segment_->ring_states[program::kMainRing], segment_->rings[program::kMainRing]};
}

void FakeProgram::allocate(NodeId home, uint64_t bytes, OnResult done) {
  const program::AllocateRecord record{.port = PortId::of(home), .bytes = bytes};
  call(RecordKind::kAllocate, bytes_of(record), 0, std::move(done));
}

void FakeProgram::import(const program::Extent& extent, OnResult done) {
  const program::ImportRecord record{
      .home = extent.address.node(), .pointer = extent.base, .key = extent.key};
  call(RecordKind::kImport, bytes_of(record), 0, std::move(done));
}

void FakeProgram::free(const program::Extent& extent, OnResult done) {
  call(RecordKind::kFree, bytes_of(extent.base), 0, std::move(done));
}

void FakeProgram::access(const program::Extent& extent, uint64_t offset, Opcode opcode,
                         size_t bytes, OnResult done) {
  const Operation operation{extent.address + offset, extent.key, static_cast<uint32_t>(bytes),
                            opcode};
  call(RecordKind::kOperations, bytes_of(operation), round_up(operation.carried_bytes(), 8),
       std::move(done));
}

void FakeProgram::call(RecordKind kind, Bytes body, size_t carried_bytes, OnResult done) {
  if (free_slots_.empty()) free_slots_.push_back(static_cast<program::SlotIndex>(calls_.size()));
  const program::SlotIndex slot = free_slots_.back();
  free_slots_.pop_back();
  UMA_ASSERT(slot < program::kSlots);
  segment_->slots[slot].state = program::Slot::kPending;
  calls_.push_back({slot, kind, std::move(done)});

  const program::RecordHeader header{.kind = kind, .slot = slot, .queue = 1};
  std::byte* record = ring_.append(sizeof header + body.size() + carried_bytes);
  UMA_ASSERT(record != nullptr);
  std::memcpy(record, &header, sizeof header);
  std::memcpy(record + sizeof header, body.data(), body.size());
  std::memset(record + sizeof header + body.size(), 1, carried_bytes);
  if (ring_.publish()) ring_doorbell(doorbell_.get());
  run_node_();
}

bool FakeProgram::answer_notices() {
  bool any = false;
  for (program::Notice notice{}; receive_message(socket_.get(), writable_bytes_of(notice)) > 0;) {
    any = send_message(socket_.get(), bytes_of(program::NoticeAnswer{UMA_OK}));
  }
  return any;
}

bool FakeProgram::poll() {
  bool freeing = false;
  calls_.remove_if([&](const Call& pending) {
    const program::Slot& slot = segment_->slots[pending.slot];
    if (slot.state != program::Slot::kDone) {
      freeing = freeing || pending.kind == RecordKind::kFree;
      return false;
    }
    pending.done(
        {static_cast<uma_status>(slot.status), segment_->answer(pending.slot, slot.answer_bytes)});
    free_slots_.push_back(pending.slot);
    return true;
  });
  // It looks nothing up, so only its own frees bring notices.
  return freeing && answer_notices();
}

}  // namespace uma::sim
