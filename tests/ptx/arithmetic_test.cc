// What single instructions compute.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cfenv>
#include <cmath>
#include <random>

#include "tests/ptx/gpu.h"

namespace uma::test {
namespace {

using Inputs = std::array<uint64_t, 3>;

// The code finds its inputs in %d1 to %d3, %r1 to %r3 and %h1 to %h3, and writes %d0, %r0, %h0 or
// %p0.
std::vector<uint64_t> evaluate(std::string_view code, std::vector<Inputs> inputs) {
  const size_t count = inputs.size();
  inputs.resize((count + 127) / 128 * 128);
  Gpu gpu;
  const std::span in = gpu.make<Inputs>(inputs.size());
  const std::span out = gpu.make<uint64_t>(inputs.size());
  std::ranges::copy(inputs, in.begin());
  std::string body = "mad.lo.u32 %r9, %blk, 128, %t; mad.wide.u32 %d9, %r9, 24, %a;\n";
  for (int index = 1; index <= 3; ++index) {
    body += fmt::format(
        "ld.global.u64 %d{0}, [%d9+{1}]; cvt.u32.u64 %r{0}, %d{0}; "
        "cvt.u16.u64 %h{0}, %d{0};\n",
        index, 8 * (index - 1));
  }
  const auto has = [&](std::string_view name) { return code.find(name) != std::string_view::npos; };
  body += fmt::format("{}; {} mad.wide.u32 %d9, %r9, 8, %b; st.global.u64 [%d9], %d0;", code,
                      has("%d0")   ? ""
                      : has("%r0") ? "cvt.u64.u32 %d0, %r0;"
                      : has("%h0") ? "cvt.u64.u16 %d0, %h0;"
                                   : "selp.u64 %d0, 1, 0, %p0;");
  gpu.run(module_of(body), {in.data(), out.data()},
          {.grid = {static_cast<uint32_t>(inputs.size() / 128), 1, 1}, .block = {128, 1, 1}});
  return {out.begin(), out.begin() + static_cast<ptrdiff_t>(count)};
}

struct Example {
  const char* code;
  Inputs inputs;
  uint64_t result;
};

void expect_all(std::initializer_list<Example> examples) {
  for (const auto& [code, inputs, result] : examples)
    EXPECT_EQ(fmt::format("{:#x}", evaluate(code, {inputs})[0]), fmt::format("{:#x}", result))
        << code;
}

constexpr uint64_t kOnes = ~uint64_t{0};
constexpr uint64_t f32(float value) { return std::bit_cast<uint32_t>(value); }
constexpr uint64_t f64(double value) { return std::bit_cast<uint64_t>(value); }
constexpr uint64_t kNan = 0x7FFF'FFFF;

TEST(PtxArithmetic, OnIntegers) {
  expect_all({
      {"add.u16 %h0, %h1, %h2", {0xFFFF, 2}, 1},
      {"add.sat.s32 %r0, %r1, %r2", {0x7FFF'FFFF, 1}, 0x7FFF'FFFF},
      {"sub.sat.s32 %r0, %r1, %r2", {0x8000'0000, 1}, 0x8000'0000},
      {"add.s16x2 %r0, %r1, %r2", {0x0001'FFFF, 0x0001'0001}, 0x0002'0000},
      {"add.cc.u32 %r4, %r1, %r2; addc.u32 %r0, %r3, 0", {0xFFFF'FFFF, 1, 7}, 8},
      {"sub.cc.u64 %d4, %d1, %d2; subc.u64 %d0, %d3, 0", {0, 1, 7}, 6},
      {"mad.lo.cc.u32 %r4, %r1, %r2, %r3; madc.hi.u32 %r0, %r1, %r2, 0", {0xFFFF'FFFF, 3, 3}, 3},
      {"mul.hi.s32 %r0, %r1, %r2", {kOnes, 5}, 0xFFFF'FFFF},
      {"mul.hi.u64 %d0, %d1, %d2", {kOnes, 5}, 4},
      {"mul.hi.s16 %h0, %h1, %h2", {0x8000, 4}, 0xFFFE},
      {"mul.wide.s16 %r0, %h1, %h2", {0xFFFF, 3}, 0xFFFF'FFFD},
      {"mul.wide.s32 %d0, %r1, 4", {0xFFFF'FFFF}, kOnes - 3},
      {"mul.wide.u32 %d0, %r1, 4", {0xFFFF'FFFF}, 0x3'FFFF'FFFC},
      {"mad.wide.s32 %d0, %r1, %r2, %d3", {kOnes, 2, 10}, 8},
      {"mul24.hi.u32 %r0, %r1, %r2", {0xFF80'0000, 0x0400}, 0x2'0000},
      {"div.s32 %r0, %r1, %r2", {kOnes - 6, 2}, 0xFFFF'FFFD},
      {"div.s32 %r0, %r1, %r2", {0x8000'0000, kOnes}, 0x8000'0000},
      {"div.u32 %r0, %r1, %r2", {5, 0}, 0xFFFF'FFFF},
      {"div.u32 %r0, %r1, %r2", {0xFFFF'FFFF, 1}, 0xFFFF'FFFF},
      {"rem.s64 %d0, %d1, %d2", {kOnes - 6, 4}, kOnes - 2},
      {"rem.u16 %h0, %h1, %h2", {0xFFFF, 10}, 5},
      {"min.s16 %h0, %h1, %h2", {0x8000, 1}, 0x8000},
      {"max.u64 %d0, %d1, %d2", {kOnes, 1}, kOnes},
      {"min.relu.s32 %r0, %r1, %r2", {kOnes, 1}, 0},
      {"abs.s16 %h0, %h1", {0xFFFE}, 2},
      {"neg.s64 %d0, %d1", {1}, kOnes},
      {"sad.s32 %r0, %r1, %r2, %r3", {kOnes, 4, 10}, 15},
      {"dp4a.s32.u32 %r0, %r1, %r2, %r3", {0x01'02'03'FF, 0x01'01'01'FF, 1000}, 751},
      {"dp2a.hi.u32.u32 %r0, %r1, %r2, %r3", {0x0002'0003, 0x05'04'09'09, 1}, 23},
  });
}

TEST(PtxArithmetic, OnBits) {
  expect_all({
      {"shl.b32 %r0, %r1, %r2", {1, 32}, 0},
      {"shl.b64 %d0, %d1, 63", {3}, uint64_t{1} << 63},
      {"shl.b32 %r0, %r1, 40", {3}, 0},
      {"shr.s32 %r0, %r1, %r2", {0x8000'0000, 99}, 0xFFFF'FFFF},
      {"shr.s32 %r0, %r1, 99", {0x8000'0000}, 0xFFFF'FFFF},
      {"shr.s64 %d0, %d1, 60", {uint64_t{1} << 63}, kOnes - 7},
      {"shr.u16 %h0, %h1, %r2", {0x1'8000, 15}, 1},
      {"shr.s16 %h0, %h1, %r2", {0x8000, 14}, 0xFFFE},
      {"shf.l.wrap.b32 %r0, %r1, %r2, %r3", {0x8000'0000, 1, 33}, 3},
      {"shf.r.clamp.b32 %r0, %r1, %r2, %r3", {1, 2, 40}, 2},
      {"lop3.b32 %r0, %r1, %r2, %r3, 0x1A", {0xF0, 0xCC, 0xAA}, 0x1A},
      {"bfe.s32 %r0, %r1, %r2, %r3", {0xF0, 4, 4}, 0xFFFF'FFFF},
      {"bfe.u64 %d0, %d1, %r2, %r3", {kOnes, 60, 10}, 0xF},
      {"bfe.u32 %r0, %r1, %r2, %r3", {kOnes, 3, 0}, 0},
      {"bfi.b32 %r0, %r1, %r2, %r3, 8", {0xAB, 0xFFFF'0000, 12}, 0xFFFA'B000},
      {"popc.b64 %r0, %d1", {kOnes - 1}, 63},
      {"clz.b32 %r0, %r1", {0}, 32},
      {"bfind.s32 %r0, %r1", {kOnes}, 0xFFFF'FFFF},
      {"bfind.shiftamt.u64 %r0, %d1", {1}, 63},
      {"brev.b32 %r0, %r1", {6}, 0x6000'0000},
      {"fns.b32 %r0, %r1, %r2, %r3", {0xAAAA'AAAA, 3, 2}, 5},
      {"szext.clamp.s32 %r0, %r1, %r2", {0x18, 4}, 0xFFFF'FFF8},
      {"bmsk.wrap.b32 %r0, %r1, %r2", {1, 2}, 6},
      {"prmt.b32 %r0, %r1, %r2, %r3", {0x3322'1180, 0x7766'5544, 0x8471}, 0xFF44'7711},
      {"prmt.b32.f4e %r0, %r1, %r2, %r3", {0x3322'1100, 0x7766'5544, 1}, 0x4433'2211},
      {"cnot.b16 %h0, %h1", {0x1'0000}, 1},
      {"mov.b64 %d0, {%h1, %h2, %h3, %h1}", {1, 2, 3}, 0x0001'0003'0002'0001},
      {"mov.b64 {_, %r0}, %d1", {0x5'0000'0007}, 5},
  });
}

TEST(PtxArithmetic, OnFloats) {
  expect_all({
      {"add.f32 %r0, %r1, %r2", {f32(INFINITY), f32(-INFINITY)}, kNan},
      {"add.ftz.f32 %r0, %r1, %r2", {1, 1}, 0},
      {"mul.sat.f32 %r0, %r1, %r2", {f32(3), f32(0.5)}, f32(1)},
      {"fma.rn.f64 %d0, %d1, %d2, %d3",
       {f64(1 + 0x1p-30), f64(1 - 0x1p-30), f64(-1)},
       f64(-0x1p-60)},
      {"min.f32 %r0, %r1, %r2", {kNan, f32(2)}, f32(2)},
      {"min.NaN.f32 %r0, %r1, %r2", {kNan, f32(2)}, kNan},
      {"max.f32 %r0, %r1, %r2", {f32(-0.0F), f32(0)}, f32(0)},
      {"copysign.f32 %r0, %r1, %r2", {f32(-1), f32(2)}, f32(-2)},
      {"rsqrt.approx.f32 %r0, %r1", {f32(4)}, f32(0.5)},
      {"ex2.approx.f32 %r0, %r1", {f32(3)}, f32(8)},
      {"add.f16x2 %r0, %r1, %r2", {0x3C00'4000, 0x3C00'4000}, 0x4000'4400},
      {"fma.rn.relu.bf16 %h0, %h1, %h2, %h3", {0xBF80, 0x4000, 0x3F80}, 0},
      // The product is a tie, which the tiny addend breaks.
      {"fma.rn.bf16 %h0, %h1, %h2, %h3", {0x3F88, 0x3F88, 0x0001}, 0x3F91},
      {"testp.subnormal.f32 %p0, %r1", {1}, 1},
      {"setp.ltu.f32 %p0, %r1, %r2", {kNan, 0}, 1},
      {"setp.ne.f32 %p0, %r1, %r2", {kNan, 0}, 0},
      {"setp.lt.s16 %p1|%p0, %h1, %h2", {0xFFFF, 0}, 0},
      {"setp.eq.u32 %p1, %r3, 1; setp.hs.and.u32 %p0, %r1, %r2, !%p1", {2, 2, 0}, 1},
      {"set.gt.f32.s32 %r0, %r1, %r2", {1, kOnes}, f32(1)},
      {"slct.b32.s32 %r0, %r1, %r2, %r3", {4, 5, kOnes}, 5},
  });
}

TEST(PtxArithmetic, Converts) {
  expect_all({
      {"cvt.s32.s8 %r0, %r1", {0x180}, 0xFFFF'FF80},
      {"cvt.s64.s16 %d0, %h1", {0x8000}, kOnes - 0x7FFF},
      {"cvt.sat.u8.s32 %r0, %r1", {kOnes}, 0},
      {"cvt.sat.s16.u64 %h0, %d1", {kOnes}, 0x7FFF},
      {"cvt.rni.s32.f32 %r0, %r1", {f32(2.5)}, 2},
      {"cvt.rmi.s32.f32 %r0, %r1", {f32(-0.5)}, 0xFFFF'FFFF},
      {"cvt.rzi.s32.f32 %r0, %r1", {f32(3e10)}, 0x7FFF'FFFF},
      {"cvt.rzi.s32.f32 %r0, %r1", {kNan}, 0},
      {"cvt.rzi.u32.f32 %r0, %r1", {f32(-3)}, 0},
      {"cvt.rpi.u64.f64 %d0, %d1", {f64(1e30)}, kOnes},
      {"cvt.rz.f32.u32 %r0, %r1", {0xFFFF'FFFF}, f32(0x1p32F - 256)},
      {"cvt.rm.f32.u64 %r0, %d1", {0}, 0},
      {"cvt.rn.f16.s32 %h0, %r1", {2049}, 0x6800},
      {"cvt.rp.f32.f64 %r0, %d1", {f64(1 + 0x1p-40)}, f32(1) + 1},
      {"cvt.rn.f16x2.f32 %r0, %r1, %r2", {f32(1), f32(2)}, 0x3C00'4000},
      {"cvt.rn.satfinite.e4m3x2.f32 %h0, %r1, %r2", {f32(1000), f32(-1)}, 0x7EB8},
      {"cvt.rn.f16x2.e5m2x2 %r0, %h1", {0x3C7C}, 0x3C00'7C00},
      {"cvt.rna.tf32.f32 %r0, %r1", {f32(1) + 0x1000}, f32(1) + 0x2000},
  });
}

// Such inputs often cancel, overflow and underflow.
std::vector<Inputs> random_floats(unsigned bits) {
  std::mt19937_64 random(bits);
  std::vector<Inputs> inputs(2048);
  for (Inputs& three : inputs) {
    for (uint64_t& value : three) value = random() >> (64 - bits);
    if (random() % 2 == 0) three[1] = three[0] ^ (random() % 4096) ^ (random() % 2) << (bits - 1);
  }
  return inputs;
}

template <class T, class Bits>
void expect_host_rounding(const char* type, char letter) {
  using Operation = T (*)(T, T, T);
  const std::tuple<const char*, int, Operation> operations[] = {
      {"add", 2, [](T x, T y, T) { return x + y; }},
      {"sub", 2, [](T x, T y, T) { return x - y; }},
      {"mul", 2, [](T x, T y, T) { return x * y; }},
      {"div", 2, [](T x, T y, T) { return x / y; }},
      {"sqrt", 1, [](T x, T, T) { return std::sqrt(x); }},
      {"rcp", 1, [](T x, T, T) { return 1 / x; }},
      {"fma", 3, [](T x, T y, T z) { return std::fma(x, y, z); }}};
  const std::vector<Inputs> inputs = random_floats(8 * sizeof(T));
  const auto value = [](uint64_t bits) { return std::bit_cast<T>(static_cast<Bits>(bits)); };
  for (const auto& [name, mode] : {std::pair("rn", FE_TONEAREST), std::pair("rz", FE_TOWARDZERO),
                                   std::pair("rm", FE_DOWNWARD), std::pair("rp", FE_UPWARD)}) {
    for (const auto& [opcode, arity, operation] : operations) {
      std::string code = fmt::format("{}.{}.{} %{}0", opcode, name, type, letter);
      for (int index = 1; index <= arity; ++index) code += fmt::format(", %{}{}", letter, index);
      const std::vector<uint64_t> results = evaluate(code, inputs);
      for (size_t index = 0; index < inputs.size(); ++index) {
        const auto [x, y, z] = inputs[index];
        std::fesetround(mode);
        const T expected = operation(value(x), value(y), value(z));
        std::fesetround(FE_TONEAREST);
        ASSERT_TRUE(std::isnan(expected) ? std::isnan(value(results[index]))
                                         : std::bit_cast<Bits>(expected) == results[index])
            << code << " of " << std::hex << x << ", " << y << ", " << z;
      }
    }
  }
}

TEST(PtxArithmetic, RoundsInEachModeAsTheHostDoes) {
  expect_host_rounding<float, uint32_t>("f32", 'r');
  expect_host_rounding<double, uint64_t>("f64", 'd');
}

// From the formats' definitions, for a finite value with no sign.
float value_of(uint32_t bits, int fraction_bits, int bias) {
  const int field = static_cast<int>(bits >> fraction_bits);
  const float fraction =
      std::ldexp(static_cast<float>(bits % (1U << fraction_bits)), -fraction_bits);
  return field == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, field - bias);
}

// Each finite value, the tie between it and the next, and the floats on both sides of that tie.
void expect_every_pattern(const char* widen, const char* narrow, uint32_t largest,
                          int fraction_bits, int bias) {
  std::vector<Inputs> patterns;
  std::vector<Inputs> floats;
  std::vector<uint64_t> values;
  std::vector<uint64_t> rounded;
  const uint32_t sign = std::bit_ceil(largest);
  for (uint32_t bits = 0; bits <= largest; ++bits) {
    const float value = value_of(bits, fraction_bits, bias);
    const uint64_t tie = f32(value + (value_of(bits + 1, fraction_bits, bias) - value) / 2);
    patterns.insert(patterns.end(), {{bits}, {bits | sign}});
    values.insert(values.end(), {f32(value), f32(-value)});
    floats.insert(floats.end(), {{f32(value)}, {f32(-value)}});
    rounded.insert(rounded.end(), {bits, bits | sign});
    if (bits == largest) break;
    floats.insert(floats.end(), {{tie - 1}, {tie}, {tie + 1}});
    rounded.insert(rounded.end(), {bits, bits + bits % 2, bits + 1});
  }
  EXPECT_TRUE(evaluate(widen, patterns) == values) << widen;
  EXPECT_TRUE(evaluate(narrow, floats) == rounded) << narrow;
}

TEST(PtxArithmetic, ConvertsEveryPatternOfTheSmallFloats) {
  expect_every_pattern("cvt.f32.f16 %r0, %h1", "cvt.rn.f16.f32 %h0, %r1", 0x7BFF, 10, 15);
  expect_every_pattern("cvt.f32.bf16 %r0, %h1", "cvt.rn.bf16.f32 %h0, %r1", 0x7F7F, 7, 127);
  expect_every_pattern("cvt.rn.f16x2.e4m3x2 %r4, %h1; cvt.u16.u32 %h4, %r4; cvt.f32.f16 %r0, %h4",
                       "cvt.rn.satfinite.e4m3x2.f32 %h0, 0f00000000, %r1", 0x7E, 3, 7);
  expect_every_pattern("cvt.rn.f16x2.e5m2x2 %r4, %h1; cvt.u16.u32 %h4, %r4; cvt.f32.f16 %r0, %h4",
                       "cvt.rn.satfinite.e5m2x2.f32 %h0, 0f00000000, %r1", 0x7B, 2, 15);
}

}  // namespace
}  // namespace uma::test
