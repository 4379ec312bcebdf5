// The string instructions. Repeated moves and stores go in bulk; the others never read ahead.
#include <algorithm>
#include <array>
#include <bit>

#include "base/arch/emulator/x86/step.h"

namespace uma::arch {
namespace {

// With the low bit, which gives the width, cleared.
enum StringOpcode : uint8_t {
  kMovs = 0xA4,
  kCmps = 0xA6,
  kStos = 0xAA,
  kLods = 0xAC,
  kScas = 0xAE
};

constexpr size_t kPatternBytes = 1024;

uint64_t compare_flags(uint64_t left, uint64_t right, size_t bits) {
  const uint64_t result = (left - right) & low_bits(bits);
  const uint64_t sign = uint64_t{1} << (bits - 1);
  return (left < right ? kCarry : 0) | (std::popcount(result & 0xFF) % 2 == 0 ? kParity : 0) |
         ((left ^ right ^ result) & kAdjust) | (result == 0 ? kZero : 0) |
         ((result & sign) != 0 ? kSign : 0) |
         (((left ^ right) & (left ^ result) & sign) != 0 ? kOverflow : 0);
}

class StringRun {
 public:
  explicit StringRun(Step& step)
      : step_(step),
        registers_(step.registers),
        opcode_(static_cast<StringOpcode>(step.instruction.opcode & ~1U)),
        width_(step.instruction.memory_bytes()),
        backward_((registers_.flags() & kDirection) != 0) {
    for (const ZydisDecodedOperand& operand : step.instruction.all_operands()) {
      if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base == ZYDIS_REGISTER_RSI) {
        source_segment_ = segment_base(operand.mem.segment);
      }
    }
  }

  // Handles the next `count` elements, or lowers `count` to as many as it did handle.
  bool advance(uint64_t& count) {
    if (opcode_ != kMovs && opcode_ != kStos) count = 1;
    if (!transfer(count)) return false;
    const uint64_t distance = backward_ ? -(count * width_) : count * width_;
    if (opcode_ != kStos && opcode_ != kScas) registers_.gpr(kRsi) += distance;
    if (opcode_ != kLods) registers_.gpr(kRdi) += distance;
    return true;
  }

  bool compares() const { return opcode_ == kCmps || opcode_ == kScas; }

 private:
  VirtualAddress source() { return {source_segment_ + registers_.gpr(kRsi)}; }
  VirtualAddress destination() { return {registers_.gpr(kRdi)}; }
  uint64_t accumulator() { return registers_.gpr(kRax) & low_bits(8 * width_); }

  VirtualAddress lowest(VirtualAddress first, uint64_t count) const {
    return {backward_ ? first.value - (count - 1) * width_ : first.value};
  }

  // Keeps a run of elements within one region, so that a failure stops at the element at fault.
  bool confine(VirtualAddress first, bool writing, uint64_t& count) {
    VirtualAddress end;
    if (!step_.check(step_.memory.locate(first, writing, end), first)) return false;
    const uint64_t room =
        backward_ ? std::min(first.value % kPageBytes + width_, kPageBytes) : end - first;
    const bool straddles = first.value % kPageBytes + width_ > kPageBytes;
    count = straddles ? 1 : std::min(count, room / width_);
    return step_.probe(first, width_, writing);
  }

  bool transfer(uint64_t& count) {
    if (opcode_ == kMovs) return copy(count);
    if (opcode_ == kStos) return repeat_accumulator(count);
    return opcode_ == kLods ? load_accumulator() : compare();
  }

  bool copy(uint64_t& count) {
    // x86 copies an element at a time, so a destination just ahead repeats what was written.
    const uint64_t lead = backward_ ? source() - destination() : destination() - source();
    if (lead != 0) count = std::min(count, std::max<uint64_t>(lead / width_, 1));
    if (!confine(source(), false, count) || !confine(destination(), true, count)) return false;
    const uma_status status =
        step_.memory.move(lowest(destination(), count), lowest(source(), count), count * width_);
    return step_.check(status, step_.memory.is_emulated(source()) ? source() : destination());
  }

  bool repeat_accumulator(uint64_t& count) {
    if (!confine(destination(), true, count)) return false;
    const uint64_t word = accumulator() * (~uint64_t{0} / low_bits(8 * width_));
    if (word == std::rotl(word, 8)) {
      return step_.check(step_.memory.fill(lowest(destination(), count),
                                           static_cast<unsigned char>(word), count * width_),
                         destination());
    }
    std::array<uint64_t, kPatternBytes / sizeof word> pattern;
    pattern.fill(word);
    count = std::min(count, kPatternBytes / width_);
    return step_.store(lowest(destination(), count), pattern.data(), count * width_);
  }

  bool load_accumulator() {
    uint64_t value = 0;
    if (!step_.load(&value, source(), width_)) return false;
    registers_.set(step_.instruction.other().reg.value, value);
    return true;
  }

  bool compare() {
    uint64_t left = accumulator();
    uint64_t right = 0;
    if (opcode_ == kCmps && !step_.load(&left, source(), width_)) return false;
    if (!step_.load(&right, destination(), width_)) return false;
    registers_.set_status_flags(compare_flags(left, right, 8 * width_));
    return true;
  }

  Step& step_;
  Registers& registers_;
  StringOpcode opcode_;
  size_t width_;
  bool backward_;
  uint64_t source_segment_ = 0;
};

// The last of the F2 and F3 prefixes, or 0. Either one repeats an instruction that does not
// compare.
uint8_t repeat_prefix(const Instruction& instruction) {
  uint8_t found = 0;
  for (const auto& prefix : std::span(instruction.raw.prefixes, instruction.raw.prefix_count)) {
    if (prefix.value == 0xF2 || prefix.value == 0xF3) found = prefix.value;
  }
  return found;
}

}  // namespace

bool run_string(Step& step) {
  if (step.instruction.address_width != 64) return step.unsupported("it uses 32-bit addresses");
  StringRun run(step);
  const uint8_t prefix = repeat_prefix(step.instruction);
  uint64_t count = 1;
  if (prefix == 0) return run.advance(count);
  for (uint64_t& left = step.registers.gpr(kRcx); left != 0;) {
    count = left;
    if (!run.advance(count)) return false;
    left -= count;
    const bool equal = (step.registers.flags() & kZero) != 0;
    if (run.compares() && equal != (prefix == 0xF3)) break;
  }
  return true;
}

}  // namespace uma::arch
