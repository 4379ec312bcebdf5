// Teams, collectives and multicast pointers from every kind of caller, and the PEs' main().
#include <cstring>
#include <initializer_list>

#include "tests/nvshmem/support.h"

namespace {

constexpr int kMostPes = 8;
constexpr int kEach = 11;
constexpr int kAll = kMostPes * kEach;

struct Blocks {
  int source[kAll];
  int spread[kEach], gathered[kAll], exchanged[kAll];
  int sums[kAll], least[kAll], own_sums[kEach];
  double in_place[kAll];
  uint8_t bytes[kAll], mixed[kAll], own_most[kEach];
  __half halves[kEach], half_products[kEach];
  __nv_bfloat16 bfloats[kEach], bfloat_sums[kEach];
};

#define COLLECTIVES(FORM)                                                                     \
  FORM(int_broadcast, team, data->spread, data->source, kEach, nvshmem_team_n_pes(team) - 1); \
  FORM(fcollectmem, team, data->gathered, data->source, kEach * sizeof(int));                 \
  FORM(int_alltoall, team, data->exchanged, data->source, kEach);                             \
  FORM(team_sync, team);                                                                      \
  FORM(int_sum_reduce, team, data->sums, data->source, kAll);                                 \
  FORM(int_min_reduce, team, data->least, data->source, kAll);                                \
  FORM(int_sum_reducescatter, team, data->own_sums, data->source, kEach);                     \
  FORM(double_max_reduce, team, data->in_place, data->in_place, kAll);                        \
  FORM(uint8_xor_reduce, team, data->mixed, data->bytes, kAll);                               \
  FORM(uint8_max_reducescatter, team, data->own_most, data->bytes, kEach);                    \
  FORM(half_prod_reduce, team, data->half_products, data->halves, kEach);                     \
  FORM(bfloat16_sum_reduce, team, data->bfloat_sums, data->bfloats, kEach);                   \
  FORM(barrier, team)
DEFINE_FOR_CALLERS(run_collectives, Blocks*, COLLECTIVES)

int value_of(int pe, int i) { return (pe * 53 + i * 29) % 97 - 48; }
float factor_of(int pe, int i) { return (pe + i) % 3 == 0 ? -0.5f : 2.0f; }

// PEs outside the team pass NVSHMEM_TEAM_INVALID.
void test_collectives(int caller, nvshmem_team_t team) {
  const Symmetric<Blocks> data;
  const int me = nvshmem_my_pe();
  for (int i = 0; i < kAll; ++i) {
    data->in_place[i] = data->source[i] = value_of(me, i);
    data->bytes[i] = static_cast<uint8_t>(value_of(me, i));
    data->halves[i % kEach] = __float2half(factor_of(me, i % kEach));
    data->bfloats[i % kEach] = __float2bfloat16(factor_of(me, i % kEach));
  }
  data.upload();
  if (team != NVSHMEM_TEAM_INVALID) run_collectives(caller, data.device(), team);
  data.download();
  const int size = nvshmem_team_n_pes(team);
  const int own = nvshmem_team_my_pe(team);
  for (int i = 0; i < kAll && size > 0; ++i) {
    int sum = 0, least = 99, most = -99;
    uint8_t mixed = 0, most_byte = 0;
    float product = 1, real_sum = 0;
    for (int member = 0; member < size; ++member) {
      const int pe = nvshmem_team_translate_pe(team, member, NVSHMEM_TEAM_WORLD);
      const int value = value_of(pe, i);
      sum += value, least = min(least, value), most = max(most, value), mixed ^= value;
      if (uint8_t(value) > most_byte) most_byte = value;
      product *= factor_of(pe, i), real_sum += factor_of(pe, i);
      if (i >= kEach) continue;
      CHECK(data->gathered[member * kEach + i] == value);
      CHECK(data->exchanged[member * kEach + i] == value_of(pe, own * kEach + i));
      CHECK(member < size - 1 || data->spread[i] == value);
    }
    CHECK(data->sums[i] == sum && data->least[i] == least && data->in_place[i] == most &&
          data->mixed[i] == mixed);
    CHECK(i / kEach != own ||
          (data->own_sums[i % kEach] == sum && data->own_most[i % kEach] == most_byte));
    CHECK(i >= kEach || __half2float(data->half_products[i]) == product);
    CHECK(i >= kEach || __bfloat162float(data->bfloat_sums[i]) == real_sum);
  }
}

struct Rounds {
  int values[2][64];
};

// Every thread's put is complete at the barrier, whichever group makes it.
__global__ void meet_often(Rounds* data) {
  for (int round = 1; round <= 12; ++round) {
    int* value = &data->values[round % 2][threadIdx.x];
    nvshmem_int_p(value, round, next_pe());
    __syncthreads();
    if (round % 3 == 0) nvshmemx_barrier_all_block();
    if (round % 3 == 1 && threadIdx.x < 32) nvshmemx_barrier_all_warp();
    if (round % 3 == 2 && threadIdx.x == 63) nvshmem_barrier_all();
    __syncthreads();
    CHECK(*value == round);
  }
}

void test_barriers() {
  const Symmetric<Rounds> data;
  meet_often<<<1, 64>>>(data.device());
  data.download();
  // A team's collectives match in the order of the calls, whether or not they are on a stream.
  on_stream(false, [&](cudaStream_t stream) {
    int* values = data.device()->values[0];
    if (nvshmem_my_pe() == 0) nvshmemx_sync_all_on_stream(stream);
    if (nvshmem_my_pe() != 0) nvshmem_sync_all();
    nvshmemx_int_sum_reduce_on_stream(NVSHMEM_TEAM_WORLD, values, values, 1, stream);
    nvshmem_barrier_all();
    CHECK(nvshmem_int_g(values, next_pe()) == 12 * nvshmem_n_pes());
  });
}

__global__ void use_multicast(nvshmem_team_t team, int* word, void* expected) {
  void* all = nvshmemx_mc_ptr(team, word);
  CHECK(all == expected);
  asm volatile("multimem.red.relaxed.sys.global.add.s32 [%0], %1;" ::"l"(all), "r"(3) : "memory");
  nvshmem_barrier(team);
  int sum = 0;
  asm volatile("multimem.ld_reduce.relaxed.sys.global.add.s32 %0, [%1];"
               : "=r"(sum)
               : "l"(all)
               : "memory");
  const int size = nvshmem_team_n_pes(team);
  CHECK(*word == 3 * size && sum == 3 * size * size);
}

void test_multicast(nvshmem_team_t team, bool shares_gpus) {
  const Symmetric<int> word;
  void* all = nvshmemx_mc_ptr(team, word.device());
  CHECK((all != nullptr) == (nvshmem_team_n_pes(team) > 1 && !shares_gpus));
  if (all != nullptr) use_multicast<<<1, 1>>>(team, word.device(), all);
  word.download();
}

__global__ void ask_about(nvshmem_team_t team, int own, int size, int first) {
  CHECK(nvshmem_team_my_pe(team) == own && nvshmem_team_n_pes(team) == size);
  CHECK(nvshmem_team_translate_pe(team, 0, NVSHMEM_TEAM_WORLD) == first);
}

void test_teams(bool shares_gpus) {
  const int me = nvshmem_my_pe();
  const int pes = nvshmem_n_pes();
  nvshmem_team_t even = 77, row = 77, column = 77;
  nvshmem_team_config_t config = {5};
  CHECK(nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, 0, 1, pes + 1, nullptr, 0, &even) != 0);
  CHECK(even == NVSHMEM_TEAM_INVALID && nvshmem_barrier(even) != 0);
  CHECK(nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, 0, 2, (pes + 1) / 2, &config,
                                   NVSHMEM_TEAM_NUM_CONTEXTS, &even) == 0);
  const bool is_even = me % 2 == 0;
  config = {};
  nvshmem_team_get_config(even, &config);
  CHECK(config.num_contexts == (is_even ? 5 : 0));
  ask_about<<<1, 1>>>(even, is_even ? me / 2 : -1, is_even ? (pes + 1) / 2 : -1, is_even ? 0 : -1);
  test_collectives(kBlock, even);
  test_collectives(kStream, even);
  test_multicast(even, false);

  // The odd PEs have a handle free that the even ones use.
  CHECK(nvshmem_team_split_2d(NVSHMEM_TEAM_WORLD, 3, nullptr, 0, &row, nullptr, 0, &column) == 0);
  CHECK(nvshmem_team_my_pe(row) == me % 3 && nvshmem_team_my_pe(column) == me / 3);
  test_collectives(kWarp, row);
  test_collectives(kThread, column);
  for (const nvshmem_team_t team : {even, row, column}) nvshmem_team_destroy(team);
  CHECK(nvshmem_team_n_pes(row) == -1);

  // This takes a handle whose barrier only the even PEs have counted in.
  CHECK(nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, pes - 1, -1, pes, nullptr, 0, &row) == 0);
  CHECK(nvshmem_team_my_pe(row) == pes - 1 - me);
  test_collectives(kBlock, row);
  test_collectives(kBlock, NVSHMEMX_TEAM_NODE);
  test_multicast(NVSHMEMX_TEAM_NODE, shares_gpus);
  test_multicast(NVSHMEM_TEAM_SHARED, shares_gpus);
}

}  // namespace

// With "share", the two PEs of each node use one GPU. Otherwise they take each other's.
int main(int argc, char** argv) {
  const bool shares_gpus = argc > 1 && std::strcmp(argv[1], "share") == 0;
  CHECK(nvshmemx_init_status() == NVSHMEM_STATUS_NOT_INITIALIZED);
  nvshmem_init();
  CHECK(nvshmemx_init_status() == NVSHMEM_STATUS_IS_BOOTSTRAPPED && nvshmem_n_pes() <= kMostPes);
  int devices = 0;
  CHECK_CUDA(cudaGetDeviceCount(&devices));
  CHECK(nvshmem_team_n_pes(NVSHMEMX_TEAM_NODE) == devices);
  const int device = shares_gpus ? 0 : devices - 1 - nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE);
  CHECK_CUDA(cudaSetDevice(device));
  nvshmem_barrier_all();
  CHECK(nvshmemx_init_status() == NVSHMEM_STATUS_IS_INITIALIZED);
  {
    const Symmetric<int> word;
    cudaPointerAttributes attributes;
    CHECK_CUDA(cudaPointerGetAttributes(&attributes, word.device()));
    CHECK(attributes.type == cudaMemoryTypeDevice && attributes.device == device);
  }

  test_accesses();
  for (int caller = 0; caller < kCallers; ++caller) test_collectives(caller, NVSHMEM_TEAM_WORLD);
  test_barriers();
  test_teams(shares_gpus);
  nvshmem_finalize();
  CHECK(nvshmemx_init_status() == NVSHMEM_STATUS_NOT_INITIALIZED);
}
