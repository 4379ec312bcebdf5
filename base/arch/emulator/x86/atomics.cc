// Read-modify-write instructions as atomic packets. The home changes memory; the CPU then repeats
// the instruction on the old value, which gives exactly its registers and flags.
#include <optional>

#include "base/arch/emulator/x86/step.h"

namespace uma::arch {
namespace {

struct alignas(kMaxAtomicBytes) Wide {
  uint64_t low = 0;
  uint64_t high = 0;
};

struct Request {
  AtomicOp op;
  Wide operand;
  Wide expected;
};

// The packet that does to memory what the instruction does, if there is one.
std::optional<Request> request_for(const Instruction& instruction, Registers& registers) {
  const auto source = [&] { return instruction.value_of(instruction.other(), registers); };
  const auto bit = [&] { return uint64_t{1} << (source() % instruction.memory->size); };
  const auto halves = [&](Gpr high, Gpr low) {
    return Wide{registers.gpr(high) << 32 | (registers.gpr(low) & low_bits(32))};
  };
  const uint64_t carry = registers.flags() & kCarry;
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_XADD:
      return Request{AtomicOp::kAdd, {source()}};
    case ZYDIS_MNEMONIC_ADC:
      return Request{AtomicOp::kAdd, {source() + carry}};
    case ZYDIS_MNEMONIC_SUB:
      return Request{AtomicOp::kAdd, {-source()}};
    case ZYDIS_MNEMONIC_SBB:
      return Request{AtomicOp::kAdd, {-source() - carry}};
    case ZYDIS_MNEMONIC_INC:
      return Request{AtomicOp::kAdd, {1}};
    case ZYDIS_MNEMONIC_DEC:
      return Request{AtomicOp::kAdd, {~uint64_t{0}}};
    case ZYDIS_MNEMONIC_AND:
      return Request{AtomicOp::kAnd, {source()}};
    case ZYDIS_MNEMONIC_OR:
      return Request{AtomicOp::kOr, {source()}};
    case ZYDIS_MNEMONIC_XOR:
      return Request{AtomicOp::kXor, {source()}};
    case ZYDIS_MNEMONIC_NOT:
      return Request{AtomicOp::kXor, {~uint64_t{0}}};
    case ZYDIS_MNEMONIC_BTS:
      return Request{AtomicOp::kOr, {bit()}};
    case ZYDIS_MNEMONIC_BTR:
      return Request{AtomicOp::kAnd, {~bit()}};
    case ZYDIS_MNEMONIC_BTC:
      return Request{AtomicOp::kXor, {bit()}};
    case ZYDIS_MNEMONIC_XCHG:
      return Request{AtomicOp::kSwap, {source()}};
    case ZYDIS_MNEMONIC_CMPXCHG:
      return Request{AtomicOp::kCompareSwap, {source()}, {registers.gpr(kRax)}};
    case ZYDIS_MNEMONIC_CMPXCHG8B:
      return Request{AtomicOp::kCompareSwap, halves(kRcx, kRbx), halves(kRdx, kRax)};
    case ZYDIS_MNEMONIC_CMPXCHG16B:
      return Request{AtomicOp::kCompareSwap,
                     {registers.gpr(kRbx), registers.gpr(kRcx)},
                     {registers.gpr(kRax), registers.gpr(kRdx)}};
    default:
      return std::nullopt;
  }
}

bool send(Step& step, VirtualAddress address, const Request& request, Wide& old) {
  return step.check(step.memory.atomic(address, request.op, step.instruction.memory_bytes(),
                                       &request.operand, &request.expected, &old),
                    address);
}

// For instructions of up to 8 bytes that no packet matches, such as `lock neg`.
bool swap_until_unchanged(Step& step, VirtualAddress address, Wide& old) {
  if (!step.load(&old, address, step.instruction.memory_bytes())) return false;
  for (;;) {
    Request request{AtomicOp::kCompareSwap, old, old};
    if (!run_out_of_line(step, &request.operand, Effect::kTrial)) return false;
    if (!send(step, address, request, old)) return false;
    if (old.low == request.expected.low) return true;
  }
}

}  // namespace

bool is_atomic(Step& step) {
  const Instruction& instruction = step.instruction;
  if (!instruction.writes_memory()) return false;
  if ((instruction.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0 ||
      instruction.mnemonic == ZYDIS_MNEMONIC_XCHG) {
    return true;
  }
  if (!request_for(instruction, step.registers)) return false;
  // Without a lock, a packet still saves a round trip, unless it would split a lock at the home.
  const VirtualAddress address = instruction.address(step.registers);
  return address.value % instruction.memory_bytes() == 0 && step.memory.fuses_updates(address);
}

bool run_atomic(Step& step) {
  const VirtualAddress address = step.instruction.address(step.registers);
  if (!step.probe(address, step.instruction.memory_bytes(), true)) return false;
  const std::optional<Request> request = request_for(step.instruction, step.registers);
  Wide old;
  return (request ? send(step, address, *request, old)
                  : swap_until_unchanged(step, address, old)) &&
         run_out_of_line(step, &old, Effect::kCommit);
}

}  // namespace uma::arch
