// Intrinsics, beside plain C++ that says the same.
#include <cuda_pipeline.h>
#include <math_constants.h>

#include "tests/cuda/device/kernel_test.h"

using uma::test::mixed;

KERNEL_TEST(Intrinsics, Integers, 1, 256) {
  const unsigned long long wide = mixed(threadIdx.x) >> threadIdx.x % 64;
  const unsigned a = threadIdx.x == 0 ? 0 : unsigned(wide), b = unsigned(mixed(wide));
  unsigned reversed = 0, ones = 0, length = 0, lowest = 0;
#pragma unroll 1
  for (unsigned bit = 0; bit < 32; ++bit) {
    if ((a >> bit & 1) == 0) continue;
    reversed |= 0x80000000 >> bit;
    length = bit + 1;
    if (ones++ == 0) lowest = length;
    assert(__fns(a, 0, int(ones)) == bit);
  }
  assert(__brev(a) == reversed && __brevll(a) == 1ULL * reversed << 32);
  assert(unsigned(__popc(a)) == ones && unsigned(__popcll(1ULL * a << 20)) == ones);
  assert(unsigned(__clz(a)) == 32 - length && unsigned(__clzll(a)) == 64 - length);
  assert(unsigned(__ffs(a)) == lowest && unsigned(__ffsll(a)) == lowest);

  const long long x = int(a), y = int(b);
  assert(__umulhi(a, b) == 1ULL * a * b >> 32 && __mulhi(x, y) == x * y >> 32);
  assert(__umul64hi(wide, 1ULL << 40) == wide >> 24 && __mul64hi(x, 1LL << 48) == x >> 16);
  assert(__umul24(a, b) == (a & 0xFFFFFF) * (b & 0xFFFFFF) &&
         __mul24(-3, a & 0xFFFF) == -3 * int(a & 0xFFFF));
  assert(__hadd(int(x), int(y)) == (x + y) >> 1 && __rhadd(x, y) == (x + y + 1) >> 1);
  assert(__uhadd(a, b) == (1ULL * a + b) / 2 && __urhadd(a, b) == (1ULL + a + b) / 2);
  assert(__sad(x, y, 5) == unsigned(llabs(x - y) + 5) && __usad(a, b, 0) == max(a, b) - min(a, b));
  assert(min(-1, a) == a && max(-1LL, 1ULL * a) == ~0ULL);

  const unsigned long long both = 1ULL * b << 32 | a;
  const unsigned shift = threadIdx.x % 40;
  assert(__funnelshift_l(a, b, shift) == both << shift % 32 >> 32);
  assert(__funnelshift_lc(a, b, shift) == both << min(shift, 32U) >> 32);
  assert(__funnelshift_r(a, b, shift) == unsigned(both >> shift % 32));
  assert(__funnelshift_rc(a, b, shift) == unsigned(both >> min(shift, 32U)));
  assert((__byte_perm(a, b, shift) & 0xFF) == (both >> shift % 8 * 8 & 0xFF));
}

KERNEL_TEST(Intrinsics, PackedIntegers, 1, 256) {
  const unsigned a = unsigned(mixed(threadIdx.x)), b = threadIdx.x % 8 ? unsigned(mixed(a)) : a;
  int dot = 0, distance = 0;
#pragma unroll 1
  for (int shift = 0; shift < 32; shift += 8) {
    const auto u = [&](unsigned word) { return int(word >> shift & 0xFF); };
    const auto s = [&](unsigned word) { return (u(word) ^ 128) - 128; };
    assert(u(__vadd4(a, b)) == (u(a) + u(b)) % 256 && u(__vsubus4(a, b)) == max(u(a) - u(b), 0));
    assert(s(__vaddss4(a, b)) == max(-128, min(127, s(a) + s(b))));
    assert(s(__vavgs4(a, b)) == int(roundf(float(s(a) + s(b)) / 2)));
    assert(u(__vabsdiffs4(a, b)) == abs(s(a) - s(b)) && s(__vabsss4(a)) == min(abs(s(a)), 127));
    assert(s(__vmins4(a, b)) == min(s(a), s(b)) && u(__vmaxu4(a, b)) == max(u(a), u(b)));
    assert(u(__vsetges4(a, b)) == (s(a) >= s(b)) && u(__vcmpltu4(a, b)) == 255 * (u(a) < u(b)));
    dot += s(a) * s(b);
    distance += abs(u(a) - u(b));
  }
  assert(__dp4a(int(a), int(b), 7) == dot + 7 && int(__vsadu4(a, b)) == distance);
  assert(__vaddus2(a, b) >> 16 == min((a >> 16) + (b >> 16), 0xFFFFU));
  assert(__dp2a_hi(a, b, 0U) == (a & 0xFFFF) * (b >> 16 & 0xFF) + (a >> 16) * (b >> 24));
}

KERNEL_TEST(Intrinsics, RoundingModes) {
  const float one = float(1 + words[0]), tiny = 0x1p-30F;
  assert(__fadd_ru(one, tiny) == 1 + 0x1p-23F && __fadd_rd(one, tiny) == 1 &&
         __fadd_rn(one, tiny) == 1);
  assert(__fsub_rz(one, tiny) == 1 - 0x1p-24F && __fsub_rd(-one, tiny) == -1 - 0x1p-23F);
  assert(__fdiv_ru(one, 3) == nextafterf(__fdiv_rd(one, 3), 1) &&
         __frcp_rz(3 * one) == __fdiv_rd(one, 3));
  assert(__dsqrt_ru(2.0 * one) == nextafter(__dsqrt_rd(2.0 * one), 2.0));
  assert(__fmaf_ru(one, tiny, 1) > 1 && __fma_rd(-one, 0x1p-80, 1) < 1);
  const float near_one = one + 0x1p-13F;
  assert(__fmul_rn(near_one, near_one) - (1 + 0x1p-12F) == 0);
  assert(fmaf(near_one, near_one, -1 - 0x1p-12F) == 0x1p-26F);

  assert(__float2int_rn(2.5F * one) == 2 && __float2int_ru(2.5F * one) == 3);
  assert(__float2ll_rd(-2.5F * one) == -3 && __double2int_rz(-2.5 * one) == -2);
  assert(__float2uint_rz(-one) == 0 && __float2int_rz(1e20F * one) == INT_MAX);
  assert(__int2float_ru(int(one) + (1 << 24)) == 0x1p24F + 2 &&
         __ull2double_rz(0ULL - int(one)) < 0x1p64);
  assert(__double2float_rz(1e300 * one) == CUDART_MAX_NORMAL_F);
  assert(__saturatef(2 * one) == 1 && __saturatef(CUDART_NAN_F * one) == 0);
  assert(__float_as_uint(one) == 0x3F800000 &&
         __hiloint2double(__double2hiint(one), -1) == 1 + 0x1p-20 - 0x1p-52);
  assert(roundf(2.5F * one) == 3 && rintf(2.5F * one) == 2 && llround(-0.5 * one) == -1);
}

KERNEL_TEST(Intrinsics, Warps, 1, 64) {
  const unsigned lane = threadIdx.x % 32;
  assert(__shfl_sync(~0U, mixed(lane), 3, 8) == mixed(lane / 8 * 8 + 3));
  assert(__shfl_up_sync(~0U, float(lane), 2, 16) == float(lane % 16 < 2 ? lane : lane - 2));
  assert(__shfl_down_sync(~0U, lane / 3.0, 5) == (lane < 27 ? lane + 5 : lane) / 3.0);
  assert(__shfl_xor_sync(~0U, -long(lane), 17) == -long(lane ^ 17));
  assert(__ballot_sync(~0U, lane % 4 == 1) == 0x22222222);
  assert(__any_sync(~0U, lane == 31) && !__all_sync(~0U, lane) && __uni_sync(~0U, 0));
  assert(__match_any_sync(~0U, 1ULL * (lane / 8) << 40) == 0xFFU << lane / 8 * 8);
  int all_match = 0;
  assert(__match_all_sync(~0U, float(threadIdx.x - lane), &all_match) == ~0U && all_match);
  assert(__reduce_add_sync(~0U, lane) == 496 && __reduce_or_sync(~0U, lane) == 31);
  assert(__reduce_min_sync(~0U, int(lane) - 5) == -5 && __reduce_max_sync(~0U, lane - 5) == ~0U);
  assert(__syncthreads_count(lane < 3) == 6 && __syncthreads_or(lane) && !__syncthreads_and(lane));
}

KERNEL_TEST(Intrinsics, Atomics, 1, 64) {
  __shared__ unsigned in_block;
  auto* wide = reinterpret_cast<unsigned long long*>(words + 16);
  auto* real = reinterpret_cast<double*>(words + 32);
  auto* quad = reinterpret_cast<uint4*>(words + 48);
  const unsigned id = threadIdx.x;
  if (id == 0) in_block = 0;
  __syncthreads();
  atomicAdd_block(&in_block, id);
  atomicSub_system(&words[0], 1);
  atomicMax_system(&words[1], 0x7FFFFFF0 + id);
  atomicMin_block(reinterpret_cast<int*>(&words[2]), -int(id));
  atomicInc(&words[3], 9);
  atomicDec_system(&words[4], 9);
  atomicXor(&words[5], id + 1);
  atomicAdd(&words[7], atomicCAS(&words[6], 0U, id + 1) == 0);
  atomicAdd(reinterpret_cast<float2*>(&words[8]), make_float2(1, 0.5F));
  atomicOr_system(&wide[0], 1ULL << id);
  atomicMin(reinterpret_cast<long long*>(&wide[1]), -(1LL << id % 50));
  atomicAdd(&wide[3], atomicExch(&wide[2], id + 1ULL));
  atomicAdd_system(real, 0.25);
  atomicAdd(&words[10], atomicCAS(quad, uint4{}, make_uint4(1, 2, 3, 4)).w);
  __syncthreads();
  assert(in_block == 2016 && words[0] == 0U - 64 && words[1] == 0x8000002F && int(words[2]) == -63);
  assert(words[3] == 4 && words[4] == 6 && words[5] == 64 && words[7] == 1);
  assert(__uint_as_float(words[8]) == 64 && __uint_as_float(words[9]) == 32 && words[10] == 63 * 4);
  assert(wide[0] == ~0ULL && wide[1] == 0 - (1ULL << 49) && wide[2] + wide[3] == 2080 &&
         *real == 16);
}

KERNEL_TEST(Intrinsics, HintsAndSpaces) {
  __shared__ int shared[2];
  auto* own = reinterpret_cast<uint4*>(words) + threadIdx.x;
  __stcg(own, make_uint4(1, 2, 3, threadIdx.x));
  __stwt(reinterpret_cast<signed char*>(own), -2);
  __stcs(&own->y, 9);
  assert(__ldcv(own).w == threadIdx.x && __ldcg(reinterpret_cast<signed char*>(own)) == -2);
  assert(__ldca(reinterpret_cast<uint2*>(own)).y == 9 && __ldg(&words[4000]) == 0);
  assert(__isGlobal(own) && !__isShared(own) && __isShared(shared) && !__isGlobal(shared));
  assert(__cvta_shared_to_generic(__cvta_generic_to_shared(shared) + 4) == &shared[1]);
}

KERNEL_TEST(Intrinsics, PipelinesAndBarriers, 1, 64) {
  __shared__ uint4 staged[64];
  __shared__ __mbarrier_t barrier;
  auto* own = reinterpret_cast<uint4*>(words) + threadIdx.x;
  *own = make_uint4(threadIdx.x, 1, 2, 3);
  if (threadIdx.x == 0) __mbarrier_init(&barrier, 64);
  __syncthreads();
  __pipeline_memcpy_async(&staged[threadIdx.x], own, 16, 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  const __mbarrier_token_t token = __mbarrier_arrive(&barrier);
  while (!__mbarrier_try_wait(&barrier, token, 1000)) {
  }
  const uint4 other = staged[63 - threadIdx.x];
  assert(other.x == 63 - threadIdx.x && other.z == 2 && other.w == 0);
  assert(__mbarrier_test_wait_parity(&barrier, false));
}
