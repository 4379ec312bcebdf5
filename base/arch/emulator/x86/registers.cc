// Finds each register in the kernel's signal frame.
#include "base/arch/emulator/x86/registers.h"

#include <cpuid.h>

#include <csignal>
#include <cstring>
#include <span>

namespace uma::arch {
namespace {

constexpr std::array<int, kGprCount> kGprSlots = {
    REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};

enum Component : unsigned { kXmm = 1, kYmmHigh = 2, kOpmask = 5, kZmmHigh = 6, kZmm16To31 = 7 };
// Those and x87. Protection keys and AMX tiles stay as the kernel saved them.
constexpr uint64_t kUsedComponents = 0b1110'0111;
constexpr size_t kKernelNoteOffset = 464;  // of the _fpx_sw_bytes that announce an XSAVE frame
constexpr size_t kInUseOffset = 512;       // of XSTATE_BV

struct Extent {
  unsigned offset;
  unsigned bytes;
};
// Intel's layout. AMD leaves out the two MPX components, and says so in CPUID.
constinit std::array<Extent, 8> layout = {
    {{}, {160, 256}, {576, 256}, {}, {}, {1088, 64}, {1152, 512}, {1664, 1024}}};
constinit bool cpu_has_xsave = false;

// Bytes [first, first + bytes) of a vector register lie in `component`, among those of its fellows.
struct Piece {
  Component component;
  size_t first;
  size_t bytes;
};
constexpr std::array<Piece, 3> kLowPieces = {
    {{kXmm, 0, 16}, {kYmmHigh, 16, 16}, {kZmmHigh, 32, 32}}};
constexpr std::array<Piece, 1> kHighPieces = {{{kZmm16To31, 0, 64}}};

size_t id_of(ZydisRegister reg) { return static_cast<uint8_t>(ZydisRegisterGetId(reg)); }

std::span<const Piece> pieces_of(ZydisRegister reg) {
  if (id_of(reg) < 16) return kLowPieces;
  return kHighPieces;
}

unsigned width_of(ZydisRegister reg) {
  return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg);
}

unsigned shift_of(ZydisRegister reg) {
  return reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH ? 8 : 0;
}

}  // namespace

unsigned gpr_number(ZydisRegister reg) {
  if (reg < ZYDIS_REGISTER_AL || reg > ZYDIS_REGISTER_R15) return kGprCount;
  return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) - ZYDIS_REGISTER_RAX;
}

void learn_xsave_layout() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  cpu_has_xsave = __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_OSXSAVE) != 0;
  if (!cpu_has_xsave) return;
  for (const Component number : {kYmmHigh, kOpmask, kZmmHigh, kZmm16To31}) {
    if (__get_cpuid_count(0xD, number, &eax, &ebx, &ecx, &edx) != 0 && eax != 0) {
      layout[number] = {ebx, eax};
    }
  }
}

uint64_t& Registers::gpr(unsigned number) { return slot(kGprSlots[number]); }

void Registers::set_status_flags(uint64_t flags) {
  slot(REG_EFL) = (slot(REG_EFL) & ~kStatusFlags) | (flags & kStatusFlags);
}

void Registers::set_trap(uint64_t number, uint64_t error) {
  slot(REG_TRAPNO) = number;
  slot(REG_ERR) = error;
}

uint64_t Registers::get(ZydisRegister reg) {
  return gpr(gpr_number(reg)) >> shift_of(reg) & low_bits(width_of(reg));
}

void Registers::set(ZydisRegister reg, uint64_t value) {
  const unsigned width = width_of(reg);
  const uint64_t field = low_bits(width) << shift_of(reg);
  uint64_t& whole = gpr(gpr_number(reg));
  whole = (width < 32 ? whole & ~field : 0) | (value << shift_of(reg) & field);
}

uint8_t* Registers::fpu_area() {
  if (cpu_has_xsave && fpu_components() == 0) return nullptr;
  return reinterpret_cast<uint8_t*>(machine_.fpregs);
}

uint64_t Registers::fpu_components() {
  if (machine_.fpregs == nullptr) return 0;
  const auto* note = reinterpret_cast<const _fpx_sw_bytes*>(
      reinterpret_cast<const uint8_t*>(machine_.fpregs) + kKernelNoteOffset);
  return note->magic1 == FP_XSTATE_MAGIC1 ? note->xstate_bv & kUsedComponents : 0;
}

// XSAVE may skip a component that is all zeros, so it is written out before it is used.
uint8_t* Registers::component(unsigned number) {
  const uint64_t bit = uint64_t{1} << number;
  if ((fpu_components() & bit) == 0) return nullptr;
  uint8_t* start = fpu_area() + layout[number].offset;
  auto& in_use = *reinterpret_cast<uint64_t*>(fpu_area() + kInUseOffset);
  if ((in_use & bit) == 0) std::memset(start, 0, layout[number].bytes);
  in_use |= bit;
  return start;
}

Vector Registers::vector(ZydisRegister reg) {
  Vector value{};
  for (const Piece& piece : pieces_of(reg)) {
    if (const uint8_t* start = component(piece.component)) {
      std::memcpy(&value[piece.first], start + id_of(reg) % 16 * piece.bytes, piece.bytes);
    }
  }
  return value;
}

void Registers::set_vector(ZydisRegister reg, const Vector& value) {
  for (const Piece& piece : pieces_of(reg)) {
    if (uint8_t* start = component(piece.component)) {
      std::memcpy(start + id_of(reg) % 16 * piece.bytes, &value[piece.first], piece.bytes);
    }
  }
}

uint64_t Registers::opmask(ZydisRegister reg) {
  const auto* masks = reinterpret_cast<const uint64_t*>(component(kOpmask));
  return masks != nullptr ? masks[id_of(reg)] : 0;
}

void Registers::set_opmask(ZydisRegister reg, uint64_t value) {
  if (auto* masks = reinterpret_cast<uint64_t*>(component(kOpmask))) masks[id_of(reg)] = value;
}

}  // namespace uma::arch
