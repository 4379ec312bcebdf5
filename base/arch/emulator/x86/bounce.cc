// Any other instruction: it runs out of line on a bounce slot, which is filled before and written
// back after. The slot is on the stack, so threads and nested handlers each have their own.
#include <algorithm>
#include <array>
#include <bit>

#include "base/arch/emulator/x86/step.h"

namespace uma::arch {
namespace {

constexpr size_t kSlotBytes = 512;  // fxsave's operand, the largest of a fixed size

struct alignas(kVectorBytes) Slot {
  std::array<uint8_t, kSlotBytes> bytes;
};

// From the lowest set bit of a byte mask to its highest.
struct Span {
  explicit Span(uint64_t mask)
      : first(std::countr_zero(mask)), bytes(std::bit_width(mask) - first) {}
  size_t first;
  size_t bytes;
};

bool fill_slot(Step& step, VirtualAddress address, Slot& slot) {
  const size_t bytes = step.instruction.memory_bytes();
  if (bytes > kVectorBytes) return step.load(slot.bytes.data(), address, bytes);
  const uint64_t selected = selected_bytes(step);
  if (selected == 0) return true;
  const Span span(selected);
  return step.load(&slot.bytes[span.first], address + span.first, span.bytes);
}

bool store_selected(Step& step, VirtualAddress address, const uint8_t* data, uint64_t selected) {
  if (selected == 0) return true;
  const Span span(selected);
  const VirtualAddress first = address + span.first;
  const uint64_t mask = selected >> span.first;
  if (mask == low_bits(span.bytes)) return step.store(first, data + span.first, span.bytes);
  return step.probe(first, span.bytes, true) &&
         step.check(step.memory.store_masked(first, data + span.first, span.bytes, mask), first);
}

// Masks, compression and x87 exceptions all decide which bytes a store writes. The CPU is asked:
// those bytes are equal after one trial on a slot of zeros and another on a slot of ones.
bool run_store(Step& step, VirtualAddress address) {
  const size_t bytes = std::max(step.instruction.memory_bytes(), kVectorBytes);
  Slot zeros;
  Slot ones;
  std::fill_n(zeros.bytes.begin(), bytes, 0x00);
  std::fill_n(ones.bytes.begin(), bytes, 0xFF);
  if (!run_out_of_line(step, &zeros, Effect::kTrial)) return false;
  if (!run_out_of_line(step, &ones, Effect::kTrial)) return false;
  for (size_t start = 0; start < bytes; start += kMaxMaskedBytes) {
    uint64_t written = 0;
    for (size_t i = 0; i < std::min(kMaxMaskedBytes, bytes - start); ++i) {
      if (zeros.bytes[start + i] == ones.bytes[start + i]) written |= uint64_t{1} << i;
    }
    if (!store_selected(step, address + start, &zeros.bytes[start], written)) return false;
  }
  return run_out_of_line(step, &zeros, Effect::kCommit);
}

bool run_load(Step& step, VirtualAddress address) {
  Slot slot;
  return fill_slot(step, address, slot) && run_out_of_line(step, &slot, Effect::kCommit);
}

bool run_update(Step& step, VirtualAddress address) {
  const size_t bytes = step.instruction.memory_bytes();
  alignas(kVectorBytes) Vector before{};
  if (!step.load(before.data(), address, bytes, true)) return false;
  alignas(kVectorBytes) Vector after = before;
  return run_out_of_line(step, after.data(), Effect::kTrial) &&
         step.store(address, after.data(), bytes, true) &&
         run_out_of_line(step, before.data(), Effect::kCommit);
}

// Why running the instruction elsewhere would not have its effect, or null if it would.
const char* obstacle(const Instruction& instruction) {
  const ZydisInstructionCategory category = instruction.meta.category;
  if (category == ZYDIS_CATEGORY_XSAVE || category == ZYDIS_CATEGORY_XSAVEOPT ||
      category == ZYDIS_CATEGORY_AMX_TILE || instruction.memory_bytes() == 0 ||
      instruction.memory_bytes() > kSlotBytes) {
    return "its operand has no fixed size";
  }
  if (category == ZYDIS_CATEGORY_CET) return "it needs shadow-stack memory";
  for (const ZydisDecodedOperand& operand : instruction.all_operands()) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && &operand != instruction.memory) {
      return "it has two memory operands";
    }
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER ||
        (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) {
      continue;
    }
    const ZydisRegisterClass kind = ZydisRegisterGetClass(operand.reg.value);
    if (kind == ZYDIS_REGCLASS_SEGMENT || kind == ZYDIS_REGCLASS_IP ||
        kind == ZYDIS_REGCLASS_BOUND) {
      return "it loads a register that a signal handler cannot set";
    }
  }
  return nullptr;
}

}  // namespace

bool run_bounced(Step& step) {
  const Instruction& instruction = step.instruction;
  if (const char* reason = obstacle(instruction)) return step.unsupported(reason);
  const VirtualAddress address = instruction.address(step.registers);
  if (!instruction.writes_memory()) return run_load(step, address);
  // No vector or x87 instruction both reads and writes memory, whatever its mask keeps.
  if (instruction.reads_memory() && !instruction.may_use_fpu()) return run_update(step, address);
  return run_store(step, address);
}

}  // namespace uma::arch
