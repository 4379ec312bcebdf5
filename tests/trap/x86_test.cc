// What the emulator sends, and AVX-512 on made-up signal frames, so that any CPU can check it.
#include <gtest/gtest.h>

#include <cstring>

#include "base/arch/emulator/x86/step.h"
#include "base/arch/emulator/x86/stub.h"
#include "libuma/trap/fabric_memory.h"
#include "libuma/trap/handler.h"
#include "tests/trap/differential.h"
#include "tests/trap/fake_fabric.h"
#include "tests/trap/forms.h"

// Gives the bytes of an instruction, without running it.
#define CODE(text)                                                                          \
  [] {                                                                                      \
    const uint8_t* start = nullptr;                                                         \
    asm(".pushsection .rodata; 1: " text "; .popsection; lea 1b(%%rip), %0" : "=r"(start)); \
    return start;                                                                           \
  }()

namespace uma::test {
namespace {

// Traps, packets, bytes read and bytes written.
using Cost = std::array<uint64_t, 4>;

Cost cost_of(const std::function<void()>& code) {
  const uint64_t traps = lib::trap_count();
  traffic.packets = traffic.bytes_read = traffic.bytes_written = 0;
  code();
  return {lib::trap_count() - traps, traffic.packets, traffic.bytes_read, traffic.bytes_written};
}

// NOLINTBEGIN(bugprone-macro-parentheses): asm takes a bare string
#define COST(pointer, text) \
  cost_of([&] { asm volatile(text : : "D"(pointer) : "ax", "cx", "xmm0", "xmm1", "memory"); })
// NOLINTEND(bugprone-macro-parentheses)

TEST(Traffic, AnInstructionIsOneTrapAndOnePacketOfItsOwnBytes) {
  char* p = remote<char>(kPage);
  EXPECT_EQ(COST(p, "movzwl (%0), %%eax"), (Cost{1, 1, 2, 0}));
  EXPECT_EQ(COST(p, "movb $1, (%0)"), (Cost{1, 1, 0, 1}));
  EXPECT_EQ(COST(p, "addsd (%0), %%xmm0"), (Cost{1, 1, 8, 0}));
  EXPECT_EQ(COST(p, "movups %%xmm0, (%0)"), (Cost{1, 1, 0, 16}));
  EXPECT_EQ(COST(p, "fldz; fstpt (%0)"), (Cost{1, 1, 0, 10}));
  EXPECT_EQ(COST(p, "sete (%0)"), (Cost{1, 1, 0, 1}));
  EXPECT_EQ(COST(p, "lock xaddl %%eax, (%0)"), (Cost{1, 1, 0, 4}));
  EXPECT_EQ(COST(p, "incq (%0)"), (Cost{1, 1, 0, 8}));
  EXPECT_EQ(COST(p, "shlw (%0)"), (Cost{1, 2, 2, 2}));
  EXPECT_EQ(COST(p, "mov $4000, %%ecx; rep stosb; sub $4000, %0"), (Cost{1, 1, 0, 4000}));
  EXPECT_EQ(COST(p, "mov $0x800080, %%eax; movd %%eax, %%xmm1; maskmovdqu %%xmm1, %%xmm0"),
            (Cost{1, 1, 0, 2}));
}

TEST(Traffic, WrappedCallsDoNotTrap) {
  char* a = remote<char>(kPage);
  char* b = remote<char>(kPage);
  EXPECT_EQ(cost_of([&] { std::memset(a, 1, kPage); }), (Cost{0, 1, 0, kPage}));
  EXPECT_EQ(cost_of([&] { std::memcpy(b, a, kPage); }), (Cost{0, 2, kPage, kPage}));
  EXPECT_EQ(cost_of([&] { EXPECT_EQ(std::memcmp(a, b, kPage), 0); }), (Cost{0, 2, 2 * kPage, 0}));
}

TEST(Traffic, MaskedLanesMayLieBeyondTheAllocation) {
  if (!__builtin_cpu_supports("avx")) GTEST_SKIP() << "this CPU has no AVX";
  char* last = remote<char>(kPage) + kPage - 8;
  EXPECT_EQ(COST(last,
                 "pcmpeqd %%xmm1, %%xmm1; vmovq %%xmm1, %%xmm1;"
                 "vmaskmovps (%0), %%ymm1, %%ymm0; vmaskmovps %%ymm0, %%ymm1, (%0)"),
            (Cost{2, 2, 8, 8}));
}

// Guards the differential test itself: an operand that missed its mark would agree by default.
TEST(Traffic, TheFormsOfTheDifferentialTestTrapOnceEach) {
  const uint64_t before = lib::trap_count();
  const Coverage coverage = compare_with_native(remote<uint8_t>(2 * kPage), true, 5, 1);
  const uint64_t traps = lib::trap_count() - before;
  EXPECT_LE(traps, coverage.forms);
  EXPECT_GT(traps, (coverage.forms - coverage.faults) * 3 / 4);  // a mask may select nothing
}

TEST(Address, ThirtyTwoBitsWithNoBaseIgnoreR13) {
  ucontext_t context{};
  arch::Registers registers(context);
  registers.gpr(13) = 0x1000;
  registers.gpr(arch::kRax) = 2;
  arch::Instruction instruction;  // mov 0x30(,%eax,4), %ecx with a needless REX.B
  ASSERT_TRUE(instruction.decode(CODE(".byte 0x67, 0x41, 0x8B, 0x0C, 0x85, 0x30, 0, 0, 0")));
  EXPECT_EQ(instruction.address(registers).value, 0x38U);
}

TEST(Straddle, InstructionsAgreeAcrossNativeAndRemotePages) {
  EXPECT_GT(compare_with_native(fake_pages({Page::kNative, Page::kRemote}), false, 2, 2).forms,
            3000U);
  EXPECT_GT(compare_with_native(fake_pages({Page::kRemote, Page::kNative}), false, 3, 2).forms,
            3000U);
}

TEST(Straddle, AStoreThatRunsOffTheEndWritesNothing) {
  uint8_t* end = fake_pages({Page::kRemote}) + kPage;
  EXPECT_EQ(catch_fault([&] { COST(end - 4, "movq $-1, (%0)"); }).address, end);
  EXPECT_EQ(local_copy(end - 4, 4), std::string(4, 0));
}

TEST(Straddle, ARepeatedStoreStopsAtTheElementAtFault) {
  uint8_t* end = fake_pages({Page::kRemote}) + kPage;
  const auto overrun = [&] { COST(end - 6, "mov $9, %%ecx; mov $-1, %%eax; rep stosl"); };
  EXPECT_EQ(catch_fault(overrun).address, end);
  EXPECT_EQ(local_copy(end - 6, 6), std::string("\xFF\xFF\xFF\xFF\0\0", 6));
}

void expect_same_but_for_the_address(const Form& form, const Form& moved, const arch::Stub& stub) {
  const auto features = [](const ZydisDecodedInstruction& info) {
    return std::tuple(info.mnemonic, info.operand_count, info.avx.vector_length, info.avx.mask.mode,
                      info.avx.broadcast.mode, info.raw.imm[0].value.u);
  };
  ASSERT_TRUE(features(form.info) == features(moved.info));
  for (size_t i = 0; i < form.info.operand_count; ++i) {
    const ZydisDecodedOperand& before = form.operands[i];
    const ZydisDecodedOperand& after = moved.operands[i];
    ASSERT_EQ(before.size, after.size);
    if (before.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      ASSERT_EQ(after.mem.base, ZydisRegisterEncode(ZYDIS_REGCLASS_GPR64, stub.base));
      ASSERT_TRUE(after.mem.index == ZYDIS_REGISTER_NONE && after.mem.disp.value == 0);
    } else if (before.type == ZYDIS_OPERAND_TYPE_REGISTER) {
      const bool renamed = gpr_of(before.reg.value) == arch::kRsp;
      ASSERT_TRUE(renamed ? gpr_of(after.reg.value) == static_cast<int>(stub.stack_pointer)
                          : after.reg.value == before.reg.value);
    }
  }
}

TEST(Avx512, AStubDiffersOnlyInItsAddress) {
  size_t checked = 0;
  for (const Form& form : make_forms(4, 6)) {
    if (form.info.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
        form.memory()->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
      continue;
    }
    arch::Instruction instruction;
    ASSERT_TRUE(instruction.decode(form.bytes.data()));
    const arch::Stub stub = arch::make_stub(instruction).value();
    Form moved;
    ASSERT_TRUE(moved.decode(stub.code)) << form.text();
    ASSERT_NO_FATAL_FAILURE(expect_same_but_for_the_address(form, moved, stub)) << form.text();
    ASSERT_EQ(stub.code[moved.info.length], 0xC3);
    checked += form.info.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ? 1 : 0;
  }
  EXPECT_GT(checked, 5000U);
}

// A signal frame with the AVX-512 components, stopped at an instruction.
struct Frame {
  explicit Frame(const uint8_t* code) {
    const _fpx_sw_bytes note{.magic1 = FP_XSTATE_MAGIC1, .xstate_bv = 0xE7};
    std::memcpy(&area[464], &note, sizeof note);
    context.uc_mcontext.fpregs = reinterpret_cast<fpregset_t>(area.data());
    registers.rip() = reinterpret_cast<uintptr_t>(code);
  }

  alignas(64) std::array<uint8_t, 4096> area{};
  ucontext_t context{};
  arch::Registers registers{context};
  lib::FabricMemory memory;
};

uint64_t selected(const uint8_t* code, uint64_t k1) {
  Frame frame(code);
  frame.registers.set_opmask(ZYDIS_REGISTER_K1, k1);
  arch::Step step(frame.context, frame.memory);
  EXPECT_TRUE(step.instruction.decode(code));
  return arch::selected_bytes(step);
}

TEST(Avx512, AMaskSelectsTheBytesThatALoadNeeds) {
  constexpr uint64_t kAll = ~uint64_t{0};
  EXPECT_EQ(selected(CODE("vmovdqu8 (%%rdi), %%zmm0%{%%k1%}%{z%}"), kAll << 60), kAll << 60);
  EXPECT_EQ(selected(CODE("vmovdqu16 (%%rdi), %%ymm16%{%%k1%}"), 0xF0005), 0x33U);
  EXPECT_EQ(selected(CODE("vaddpd (%%rdi), %%zmm1, %%zmm0%{%%k1%}"), 0b10), 0xFF00U);
  EXPECT_EQ(selected(CODE("vpcmpeqb (%%rdi), %%ymm17, %%k2%{%%k1%}"), 0b111), 0b111U);
  EXPECT_EQ(selected(CODE("vpmovzxbd (%%rdi), %%zmm0%{%%k1%}"), 0b101), 0b101U);
  EXPECT_EQ(selected(CODE("vcvtpd2psx (%%rdi), %%xmm0%{%%k1%}"), 0b01), 0xFFU);
  EXPECT_EQ(selected(CODE("vpexpandd (%%rdi), %%zmm0%{%%k1%}"), 0x8001), 0xFFU);
  EXPECT_EQ(selected(CODE("vbroadcasti32x4 (%%rdi), %%zmm0%{%%k1%}"), 0x2000), 0xF0U);
  EXPECT_EQ(selected(CODE("vaddps (%%rdi)%{1to16%}, %%zmm1, %%zmm0%{%%k1%}"), 0x100), 0xFU);
  EXPECT_EQ(selected(CODE("vpermd (%%rdi), %%zmm1, %%zmm0%{%%k1%}"), 1), kAll);
  EXPECT_EQ(selected(CODE("vmovups (%%rdi), %%zmm0"), 0), kAll);
}

TEST(Avx512, CompressedDisplacementsAreScaled) {
  Frame frame(CODE("vmovups 128(%%rdi), %%zmm0"));
  arch::Instruction instruction;
  ASSERT_TRUE(instruction.decode(reinterpret_cast<const uint8_t*>(frame.registers.rip())));
  EXPECT_EQ(instruction.raw.disp.size, 8);
  EXPECT_EQ(instruction.address(frame.registers).value, 128U);
}

TEST(Avx512, ScatterThenGatherRestartsAfterAFailedLane) {
  using Lanes = std::array<int32_t, 16>;
  auto* table = remote<int32_t>(kPage / 4);
  Lanes indexes = {9, -3, 5, 9, 2000, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
  Frame frame(
      CODE("vpscatterdd %%zmm3, 16(%%rdi,%%zmm20,4)%{%%k1%};"
           "vpgatherdd 16(%%rdi,%%zmm20,4), %%zmm30%{%%k2%}"));
  arch::Registers& registers = frame.registers;
  registers.gpr(arch::kRdi) = reinterpret_cast<uintptr_t>(table);
  registers.set_vector(ZYDIS_REGISTER_ZMM20, std::bit_cast<arch::Vector>(indexes));
  registers.set_vector(
      ZYDIS_REGISTER_ZMM3,
      std::bit_cast<arch::Vector>(Lanes{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}));
  registers.set_opmask(ZYDIS_REGISTER_K1, 0x801B);
  registers.set_opmask(ZYDIS_REGISTER_K2, 0x8007);

  const arch::Outcome refused = arch::emulate(frame.context, frame.memory);
  EXPECT_EQ(refused.kind, arch::Outcome::Kind::kRefused);
  EXPECT_EQ(refused.address, VirtualAddress::of(table + 2004));
  EXPECT_EQ(registers.opmask(ZYDIS_REGISTER_K1), 0x8010U);
  indexes[4] = 20;
  registers.set_vector(ZYDIS_REGISTER_ZMM20, std::bit_cast<arch::Vector>(indexes));
  EXPECT_EQ(arch::emulate(frame.context, frame.memory).kind, arch::Outcome::Kind::kDone);
  EXPECT_EQ(arch::emulate(frame.context, frame.memory).kind, arch::Outcome::Kind::kDone);
  EXPECT_EQ(table[24], 5);
  EXPECT_EQ(std::bit_cast<Lanes>(registers.vector(ZYDIS_REGISTER_ZMM30)),
            (Lanes{4, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 16}));
  EXPECT_EQ(registers.opmask(ZYDIS_REGISTER_K1) | registers.opmask(ZYDIS_REGISTER_K2), 0U);
}

}  // namespace
}  // namespace uma::test
