#include "protocol/semantic/execute.h"

#include <algorithm>
#include <array>

#include "base/words.h"
#include "protocol/semantic/atomics.h"

namespace uma {
namespace {

bool well_formed(const Operation& operation, size_t& fill_bytes) {
  switch (operation.opcode) {
    case Opcode::kLoad:
    case Opcode::kStore:
      return true;
    case Opcode::kMaskedStore:
      return operation.length <= kMaxMaskedBytes;
    case Opcode::kAtomic:
      return is_valid_atomic(AtomicOp{operation.argument}, operation.length);
    case Opcode::kFill:
      fill_bytes += operation.length;
      return fill_bytes <= kMaxFillBytes;
  }
  return false;
}

// `result` is empty if nobody wants it.
uma_status run(const Operation& operation, const std::byte* carried, std::byte* data,
               MutableBytes result) {
  const size_t length = operation.length;
  switch (operation.opcode) {
    case Opcode::kLoad:
      read_words(result.data(), data, result.size());
      break;
    case Opcode::kStore:
      write_words(data, carried, length);
      break;
    case Opcode::kMaskedStore: {
      auto mask = atomics::get<uint64_t>(carried);
      if (length < kMaxMaskedBytes) mask &= (uint64_t{1} << length) - 1;
      write_masked_words(data, carried + sizeof mask, mask);
      break;
    }
    case Opcode::kAtomic: {
      if (length == 16 && operation.address.value % 16 != 0) return UMA_ERROR_MISALIGNED;
      std::array<std::byte, kMaxAtomicBytes> unwanted;
      apply_atomic(data, AtomicOp{operation.argument}, length, carried, carried + length,
                   result.empty() ? unwanted.data() : result.data());
      break;
    }
    case Opcode::kFill:
      std::memset(data, operation.argument, length);
      break;
  }
  return UMA_OK;
}

}  // namespace

Outcome execute(Memory& memory, ChannelId channel, Bytes operations, MutableBytes answer) {
  Outcome outcome;
  uma_status previous = UMA_OK;
  size_t fill_bytes = 0;
  Reader reader(operations);
  while (!reader.empty()) {
    Operation operation{};
    Bytes carried;
    if (!reader.read(operation) || !well_formed(operation, fill_bytes) ||
        !reader.take(round_up(operation.carried_bytes(), 8), carried)) {
      outcome = {UMA_ERROR_PROTOCOL, operation.address};
      break;
    }
    if (operation.chained != 0 && previous != UMA_OK) continue;

    const size_t answered = operation.answered_bytes();
    const MutableBytes result = answer.first(answered <= answer.size() ? answered : 0);
    std::byte* data = nullptr;
    previous =
        memory.open(channel, operation.address, operation.key, operation.length,
                    operation.opcode == Opcode::kLoad ? Access::kRead : Access::kWrite, data);
    if (previous == UMA_OK) previous = run(operation, carried.data(), data, result);
    if (previous == UMA_OK) {
      answer = answer.subspan(result.size());
    } else if (outcome.status == UMA_OK) {
      outcome = {previous, operation.address, memory.ended_owner(operation.key)};
    }
  }
  // Buffers are reused, so what no result covered may hold another channel's data.
  std::ranges::fill(answer, std::byte{0});
  return outcome;
}

}  // namespace uma
