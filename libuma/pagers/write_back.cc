#include "libuma/pagers/write_back.h"

#include <bit>
#include <cstdio>

#include "base/arch/difference.h"
#include "libuma/port/origin.h"
#include "libuma/support/error.h"
#include "libuma/support/plain.h"

namespace uma::lib {

// Lines that changed throughout are joined into plain stores. The others are masked stores.
void WriteBack::add(FabricAddress home, GrantKey key, const std::byte* now, const std::byte* before,
                    size_t bytes) {
  size_t whole_from = 0;
  for (size_t line = 0; line < bytes; line += kMaxMaskedBytes) {
    uint64_t mask = arch::differing_bytes(now + line, before + line);
    if (mask == ~uint64_t{0}) continue;
    if (whole_from != line) store(home + whole_from, key, now + whole_from, line - whole_from);
    whole_from = line + kMaxMaskedBytes;
    if (mask == 0) continue;
    const size_t first = line + std::countr_zero(mask);
    mask >>= std::countr_zero(mask);
    const auto length = static_cast<uint32_t>(std::bit_width(mask));
    append({home + first, key, length, Opcode::kMaskedStore},
           {bytes_of(mask), bytes_at(now + first, length), padding_for(length)});
  }
  if (whole_from != bytes) store(home + whole_from, key, now + whole_from, bytes - whole_from);
}

void WriteBack::store(FabricAddress address, GrantKey key, const std::byte* data, size_t bytes) {
  append({address, key, static_cast<uint32_t>(bytes), Opcode::kStore}, {bytes_at(data, bytes)});
}

void WriteBack::append(const Operation& operation, Parts carried) {
  const size_t bytes = sizeof operation + round_up(operation.carried_bytes(), 8);
  if (operation.address.port() != destination_ || used_ + bytes > packet_.size()) flush();
  destination_ = operation.address.port();
  std::memcpy(&packet_[used_], &operation, sizeof operation);
  used_ += sizeof operation;
  for (const Bytes part : carried) {
    if (!part.empty()) plain_move(&packet_[used_], part.data(), part.size());
    used_ += part.size();
  }
}

void WriteBack::flush() {
  if (used_ == 0) return;
  const Bytes operations{packet_.data(), std::exchange(used_, 0)};
  if (way_ == Way::kDiscard) return;
  // Others may hold slots while they wait for the cache.
  const HoldingSlots deepest[2];
  const RingScope nested(program::kNestedRing);
  const uma_status status = way_ == Way::kCall ? queue_.call(RecordKind::kOperations, {operations})
                                               : queue_.post(destination_.node(), {operations});
  if (status != UMA_OK && way_ == Way::kCall) way_ = Way::kDiscard;
  if (status != UMA_OK && status != UMA_ERROR_NOT_MAPPED) note_failure(status);
}

void WriteBack::note_failure(uma_status status) {
  failed_at_ = Clock::now();
  ++failures_;
  if (std::exchange(is_untold_, true)) return;
  std::snprintf(sentence_.data(), sentence_.size(), "%s", last_sentence());
  failure_ = status;
}

uma_status WriteBack::failure_for(Queue& queue) {
  if (queue.write_back_failures_seen.exchange(failures_) == failures_) return UMA_OK;
  if (!std::exchange(is_untold_, false) && failed_at_ < queue.work_began()) return UMA_OK;
  return fail(failure_, "cannot write back cached memory: %s", sentence_.data());
}

}  // namespace uma::lib
