// The interrupted thread's registers, in the signal frame from which the kernel will restore them.
#pragma once

#include <Zydis/Register.h>
#include <ucontext.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace uma::arch {

// In encoding order.
enum Gpr : unsigned { kRax, kRcx, kRdx, kRbx, kRsp, kRbp, kRsi, kRdi, kGprCount = 16 };

inline constexpr uint64_t kCarry = 1U << 0;
inline constexpr uint64_t kParity = 1U << 2;
inline constexpr uint64_t kAdjust = 1U << 4;
inline constexpr uint64_t kZero = 1U << 6;
inline constexpr uint64_t kSign = 1U << 7;
inline constexpr uint64_t kDirection = 1U << 10;
inline constexpr uint64_t kOverflow = 1U << 11;
inline constexpr uint64_t kStatusFlags = kCarry | kParity | kAdjust | kZero | kSign | kOverflow;

inline constexpr size_t kVectorBytes = 64;
using Vector = std::array<uint8_t, kVectorBytes>;

constexpr uint64_t low_bits(size_t count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

constexpr int64_t sign_extend(uint64_t value, size_t bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

// The number of the 64-bit register that holds `reg`, or kGprCount if it is of another kind.
unsigned gpr_number(ZydisRegister reg);

// Asks the CPU where XSAVE puts each component. CPUID is too slow for a handler.
void learn_xsave_layout();

class Registers {
 public:
  explicit Registers(ucontext_t& context) : machine_(context.uc_mcontext) {}

  uint64_t& gpr(unsigned number);
  uint64_t& rip() { return slot(REG_RIP); }
  uint64_t flags() { return slot(REG_EFL); }
  void set_status_flags(uint64_t flags);
  void set_trap(uint64_t number, uint64_t error);

  // General registers of any width. A 32-bit write clears the upper half.
  uint64_t get(ZydisRegister reg);
  void set(ZydisRegister reg, uint64_t value);

  // The x87 and vector state. Null if the frame does not hold it.
  uint8_t* fpu_area();
  // The XSAVE components of fpu_area() that instructions use; 0 if it has the FXSAVE format.
  uint64_t fpu_components();

  // Bytes that this CPU's registers do not have read as zero, and are not written.
  Vector vector(ZydisRegister reg);
  void set_vector(ZydisRegister reg, const Vector& value);
  uint64_t opmask(ZydisRegister reg);
  void set_opmask(ZydisRegister reg, uint64_t value);

 private:
  uint64_t& slot(int index) { return reinterpret_cast<uint64_t&>(machine_.gregs[index]); }
  uint8_t* component(unsigned number);

  mcontext_t& machine_;
};

}  // namespace uma::arch
