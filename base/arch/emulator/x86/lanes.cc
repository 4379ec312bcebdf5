// Instructions whose mask picks the lanes that reach memory: masked loads, gathers and scatters.
#include <algorithm>
#include <bit>
#include <cstring>

#include "base/arch/emulator/x86/step.h"

namespace uma::arch {
namespace {

// A VEX mask is the top bit of each lane of a vector register.
uint64_t top_bits(const Vector& mask, size_t lane_bytes) {
  uint64_t lanes = 0;
  for (size_t lane = 0; lane < kVectorBytes / lane_bytes; ++lane) {
    if (mask[(lane + 1) * lane_bytes - 1] >= 0x80) lanes |= uint64_t{1} << lane;
  }
  return lanes;
}

uint64_t bytes_of_lanes(uint64_t lanes, size_t lane_bytes) {
  uint64_t bytes = 0;
  for (size_t lane = 0; lane < kVectorBytes / lane_bytes; ++lane) {
    if ((lanes >> lane & 1) != 0) bytes |= low_bits(lane_bytes) << lane * lane_bytes;
  }
  return bytes;
}

// The other classes, such as permutes, read their whole operand whatever the mask.
bool mask_guards_memory(const Instruction& instruction) {
  if (instruction.encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX || instruction.raw.evex.aaa == 0) {
    return false;
  }
  switch (instruction.meta.exception_class) {
    case ZYDIS_EXCEPTION_CLASS_E1:
    case ZYDIS_EXCEPTION_CLASS_E2:
    case ZYDIS_EXCEPTION_CLASS_E3:
    case ZYDIS_EXCEPTION_CLASS_E4:
    case ZYDIS_EXCEPTION_CLASS_E5:
    case ZYDIS_EXCEPTION_CLASS_E6:
    case ZYDIS_EXCEPTION_CLASS_E10:
    case ZYDIS_EXCEPTION_CLASS_E11:
      return true;
    default:
      return false;
  }
}

// Where lanes and mask bits do not plainly pair up, the whole operand is read: that can refuse an
// access that the CPU would make, but cannot give a wrong value.
uint64_t selected_by_opmask(const Instruction& instruction, uint64_t mask) {
  const size_t count = instruction.memory->element_count;
  if (count <= 1 || count > instruction.memory_bytes()) return ~uint64_t{0};
  const size_t lane_bytes = instruction.memory_bytes() / count;
  if (instruction.meta.category == ZYDIS_CATEGORY_EXPAND) {
    return bytes_of_lanes(low_bits(std::popcount(mask & low_bits(count))), lane_bytes);
  }
  const ZydisDecodedOperand& result = instruction.operands[0];
  if (instruction.avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID) {
    if (result.element_size != instruction.memory->element_size) return ~uint64_t{0};
    uint64_t lanes = 0;
    for (mask &= low_bits(result.element_count); mask != 0; mask >>= count) lanes |= mask;
    return bytes_of_lanes(lanes, lane_bytes);
  }
  const bool into_mask = ZydisRegisterGetClass(result.reg.value) == ZYDIS_REGCLASS_MASK;
  const bool paired = into_mask || result.element_count == count ||
                      instruction.meta.category == ZYDIS_CATEGORY_CONVERT;
  return paired ? bytes_of_lanes(mask, lane_bytes) : ~uint64_t{0};
}

class Gather {
 public:
  explicit Gather(Step& step)
      : step_(step),
        instruction_(step.instruction),
        registers_(step.registers),
        evex_(instruction_.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX),
        scatters_(instruction_.memory == instruction_.operands.data()),
        lane_bytes_((evex_ ? instruction_.raw.evex.W : instruction_.raw.vex.W) != 0 ? 8 : 4),
        index_bytes_((instruction_.opcode & 1) != 0 ? 8 : 4),
        count_(instruction_.avx.vector_length / 8U / std::max(lane_bytes_, index_bytes_)),
        data_register_(instruction_.operands[scatters_ ? 2 : 0].reg.value),
        mask_register_(evex_ ? instruction_.avx.mask.reg : instruction_.operands[2].reg.value) {}

  // As on the CPU, a lane's mask bit is cleared once it is done, so a restart does only the rest.
  bool run() {
    const Vector indexes = registers_.vector(instruction_.memory->mem.index);
    Vector data = registers_.vector(data_register_);
    uint64_t pending = read_mask();
    for (size_t lane = 0; lane < count_; ++lane) {
      if ((pending >> lane & 1) == 0) continue;
      if (!transfer(indexes, lane, &data[lane * lane_bytes_])) break;
      pending &= ~(uint64_t{1} << lane);
    }
    const bool done = (pending & low_bits(count_)) == 0;
    if (done) std::fill(data.begin() + static_cast<ptrdiff_t>(count_ * lane_bytes_), data.end(), 0);
    if (!scatters_) registers_.set_vector(data_register_, data);
    write_mask(done ? 0 : pending);
    return done;
  }

 private:
  bool transfer(const Vector& indexes, size_t lane, uint8_t* data) {
    uint64_t index = 0;
    std::memcpy(&index, &indexes[lane * index_bytes_], index_bytes_);
    const VirtualAddress address =
        instruction_.address_with(registers_, sign_extend(index, 8 * index_bytes_));
    return scatters_ ? step_.store(address, data, lane_bytes_)
                     : step_.load(data, address, lane_bytes_);
  }

  uint64_t read_mask() {
    return evex_ ? registers_.opmask(mask_register_)
                 : top_bits(registers_.vector(mask_register_), lane_bytes_);
  }

  void write_mask(uint64_t lanes) {
    if (evex_) return registers_.set_opmask(mask_register_, lanes);
    const uint64_t bytes = bytes_of_lanes(lanes, lane_bytes_);
    Vector mask;
    for (size_t i = 0; i < mask.size(); ++i) mask[i] = (bytes >> i & 1) != 0 ? 0xFF : 0x00;
    registers_.set_vector(mask_register_, mask);
  }

  Step& step_;
  const Instruction& instruction_;
  Registers& registers_;
  bool evex_;
  bool scatters_;
  size_t lane_bytes_;
  size_t index_bytes_;
  size_t count_;
  ZydisRegister data_register_;
  ZydisRegister mask_register_;
};

}  // namespace

uint64_t selected_bytes(Step& step) {
  const Instruction& instruction = step.instruction;
  const uint64_t whole = low_bits(instruction.memory_bytes());
  const auto by_top_bits = [&](size_t lane_bytes) {
    const Vector mask = step.registers.vector(instruction.operands[1].reg.value);
    return whole & bytes_of_lanes(top_bits(mask, lane_bytes), lane_bytes);
  };
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_VMASKMOVPS:
    case ZYDIS_MNEMONIC_VPMASKMOVD:
      return by_top_bits(4);
    case ZYDIS_MNEMONIC_VMASKMOVPD:
    case ZYDIS_MNEMONIC_VPMASKMOVQ:
      return by_top_bits(8);
    default:
      if (!mask_guards_memory(instruction)) return whole;
      return whole &
             selected_by_opmask(instruction, step.registers.opmask(instruction.avx.mask.reg));
  }
}

bool run_gather_or_scatter(Step& step) { return Gather(step).run(); }

}  // namespace uma::arch
