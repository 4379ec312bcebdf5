// Puts, gets, atomics, signals and waits, from every kind of caller.
#include "tests/nvshmem/support.h"

namespace {

constexpr int kBytes = 5003;
constexpr int kInts = 301;

struct Transfers {
  alignas(16) unsigned char bytes[kBytes];
  alignas(16) unsigned char put[kBytes + 1];
  alignas(16) unsigned char odd[kBytes + 1];
  alignas(16) unsigned char got[kBytes + 1];
  alignas(16) int ints[kInts];
  alignas(16) int signalled[kInts];
  alignas(16) int wide[16];
  int spread[3 * 40];
  int picked[40];
  uint64_t signals[2];
};

#define TRANSFERS(FORM)                                                                  \
  FORM(putmem, data->put, data->bytes, kBytes, next_pe());                               \
  FORM(uchar_put_nbi, data->odd + 1, data->bytes + 2, kBytes - 2, next_pe());            \
  FORM(getmem_nbi, data->got, data->bytes, kBytes, next_pe());                           \
  FORM(int_put_signal, data->signalled, data->ints, kInts, &data->signals[0], 7,         \
       NVSHMEM_SIGNAL_SET, next_pe());                                                   \
  FORM(putmem_signal_nbi, nullptr, nullptr, 0, &data->signals[1], 5, NVSHMEM_SIGNAL_ADD, \
       next_pe());                                                                       \
  FORM(int_iput, data->spread, data->ints, 3, 2, 40, next_pe());                         \
  FORM(int_iget, data->picked, data->ints, 1, 7, 40, next_pe());                         \
  FORM(iput128, data->wide, data->ints, 2, 1, 2, next_pe())
DEFINE_FOR_CALLERS(transfer, Transfers*, TRANSFERS)

unsigned char byte_of(int pe, int i) { return static_cast<unsigned char>(1 + (pe * 31 + i) % 251); }
int int_of(int pe, int i) { return 1000 * (pe + 1) + i; }

void test_transfers(int caller) {
  const Symmetric<Transfers> data;
  const int from = previous_pe();
  for (int i = 0; i < kBytes; ++i) data->bytes[i] = byte_of(nvshmem_my_pe(), i);
  for (int i = 0; i < kInts; ++i) data->ints[i] = int_of(nvshmem_my_pe(), i);
  data->signals[0] = data->signals[1] = 100;
  data.upload();
  transfer(caller, data.device());
  data.download();
  for (int i = 0; i <= kBytes; ++i) {
    CHECK(data->put[i] == (i < kBytes ? byte_of(from, i) : 0));
    CHECK(data->odd[i] == (i > 0 && i < kBytes - 1 ? byte_of(from, i + 1) : 0));
    CHECK(data->got[i] == (i < kBytes ? byte_of(next_pe(), i) : 0));
  }
  for (int i = 0; i < kInts; ++i) CHECK(data->signalled[i] == int_of(from, i));
  for (int i = 0; i < 120; ++i)
    CHECK(data->spread[i] == (i % 3 == 0 ? int_of(from, i / 3 * 2) : 0));
  for (int i = 0; i < 40; ++i) CHECK(data->picked[i] == int_of(next_pe(), 7 * i));
  for (int i = 0; i < 16; ++i)
    CHECK(data->wide[i] == (i % 8 < 4 ? int_of(from, i / 8 * 4 + i % 4) : 0));
  CHECK(data->signals[0] == 7 && data->signals[1] == 105);
}

struct Words {
  signed char tiny[3];
  __half narrow;
  double real;
  float single;
  int integer;
  uint64_t bits;
  short set[4];
  long counter;
  float total;
};

// Only this PE uses the next one's words, but for the counters on PE 0.
__host__ __device__ void use_words(Words* words) {
  const int pe = next_pe();
  nvshmem_schar_p(&words->tiny[1], -5, pe);
  nvshmem_half_p(&words->narrow, __float2half(1.5f), pe);
  nvshmem_double_atomic_set(&words->real, -2.25, pe);
  nvshmem_int_atomic_set(&words->integer, -10, pe);
  nvshmem_uint64_atomic_set(&words->bits, 0xff00000000ull, pe);
  nvshmem_quiet();
  CHECK(nvshmem_schar_g(&words->tiny[1], pe) == -5 && nvshmem_schar_g(&words->tiny[2], pe) == 0);
  CHECK(__half2float(nvshmem_half_g(&words->narrow, pe)) == 1.5f);
  CHECK(nvshmem_double_atomic_swap(&words->real, 3, pe) == -2.25);
  CHECK(nvshmemx_double_atomic_fetch_add(&words->real, 0.5, pe) == 3);
  CHECK(nvshmem_double_atomic_fetch(&words->real, pe) == 3.5);
  CHECK(nvshmem_float_atomic_swap(&words->single, 8, pe) == 0 &&
        nvshmem_float_g(&words->single, pe) == 8);
  CHECK(nvshmem_int_atomic_fetch_add(&words->integer, -3, pe) == -10);
  CHECK(nvshmem_int_atomic_fetch_inc(&words->integer, pe) == -13);
  CHECK(nvshmem_int_atomic_compare_swap(&words->integer, 12, 1, pe) == -12);
  CHECK(nvshmem_int_atomic_compare_swap(&words->integer, -12, 2, pe) == -12);
  CHECK(nvshmem_int_atomic_fetch(&words->integer, pe) == 2);
  CHECK(nvshmem_uint64_atomic_fetch_or(&words->bits, 0x0f, pe) == 0xff00000000ull);
  CHECK(nvshmem_uint64_atomic_fetch_and(&words->bits, 0x0f0000000eull, pe) == 0xff0000000full);
  CHECK(nvshmem_uint64_atomic_fetch_xor(&words->bits, 3, pe) == 0x0f0000000eull);
  nvshmem_uint64_atomic_or(&words->bits, 0x31, pe);
  nvshmem_fence();
  nvshmem_uint64_atomic_and(&words->bits, ~uint64_t{0x10}, pe);
  nvshmem_fence();
  nvshmem_uint64_atomic_xor(&words->bits, 0x21, pe);
  nvshmem_quiet();
  CHECK(nvshmem_uint64_atomic_compare_swap(&words->bits, 0, 0, pe) == 0x0f0000000cull);
  nvshmem_long_atomic_add(&words->counter, -3, 0);
  nvshmem_long_atomic_inc(&words->counter, 0);
  nvshmemx_float_atomic_add(&words->total, 0.5f, 0);

  short* set = words->set;
  nvshmem_short_p(&set[1], -4, pe);
  nvshmem_fence();
  nvshmem_short_p(&set[3], -9, pe);
  const int only_last[] = {1, 1, 1, 0};
  const int none[] = {1, 1, 1, 1};
  const short values[] = {0, -4, 0, -9};
  size_t found[4] = {};
  CHECK(nvshmem_short_wait_until_any(set, 4, only_last, NVSHMEM_CMP_LT, 0) == 3);
  CHECK(nvshmem_short_test(&set[1], NVSHMEM_CMP_EQ, -4) == 1);
  nvshmem_short_wait_until_all_vector(set, 4, nullptr, NVSHMEM_CMP_EQ, values);
  CHECK(nvshmem_short_wait_until_some(set, 4, found, nullptr, NVSHMEM_CMP_NE, 0) == 2);
  CHECK(found[0] == 1 && found[1] == 3);
  unsigned given = 0;
  for (int i = 0; i < 10000 && given != 0b1010; ++i)
    given |= 1U << nvshmem_short_test_any(set, 4, nullptr, NVSHMEM_CMP_NE, 0);
  CHECK(given == 0b1010);
  CHECK(nvshmem_short_test_all(set, 4, nullptr, NVSHMEM_CMP_LE, 0) == 1);
  CHECK(nvshmem_short_test_all(set, 4, nullptr, NVSHMEM_CMP_GE, -4) == 0);
  CHECK(nvshmem_short_test_any(set, 4, nullptr, NVSHMEM_CMP_GT, 0) == SIZE_MAX);
  CHECK(nvshmem_short_test_some_vector(set, 4, found, nullptr, NVSHMEM_CMP_NE, values) == 0);
  CHECK(nvshmem_short_wait_until_any(set, 4, none, NVSHMEM_CMP_GT, 0) == SIZE_MAX);
  CHECK(nvshmem_ushort_test(reinterpret_cast<unsigned short*>(&set[1]), NVSHMEM_CMP_GT, 100) == 1);
}

__global__ void use_words_in_kernel(Words* words) { use_words(words); }

void test_words(bool in_kernel) {
  const Symmetric<Words> words;
  if (in_kernel) use_words_in_kernel<<<1, 1>>>(words.device());
  if (!in_kernel) use_words(words.device());
  words.download();
  const int pes = nvshmem_my_pe() == 0 ? nvshmem_n_pes() : 0;
  CHECK(words->counter == -2L * pes && words->total == 0.5f * pes);
}

constexpr int kRounds = 20;
constexpr int kRelayed = 1500;

struct Relay {
  int sent[kRelayed];
  int received[kRelayed];
  uint64_t is_full;
  uint64_t is_empty;
};

// One buffer is filled again and again, so data that a signal overtakes shows as an old round's.
__global__ void relay(Relay* data) {
  const int first = static_cast<int>(threadIdx.x);
  const int step = static_cast<int>(blockDim.x);
  for (int round = 1; round <= kRounds; ++round) {
    for (int i = first; i < kRelayed; i += step) data->sent[i] = round * i + nvshmem_my_pe();
    if (threadIdx.x == 0) nvshmem_uint64_wait_until(&data->is_empty, NVSHMEM_CMP_EQ, round - 1);
    if (round % 2 == 0) {
      nvshmemx_int_put_signal_nbi_block(data->received, data->sent, kRelayed, &data->is_full, 1,
                                        NVSHMEM_SIGNAL_ADD, next_pe());
    } else {
      nvshmemx_int_put_nbi_block(data->received, data->sent, kRelayed, next_pe());
      if (threadIdx.x == 70) {
        nvshmem_fence();
        nvshmemx_signal_op(&data->is_full, round, NVSHMEM_SIGNAL_SET, next_pe());
      }
    }
    CHECK(nvshmem_signal_wait_until(&data->is_full, NVSHMEM_CMP_GE, round) == uint64_t(round));
    for (int i = first; i < kRelayed; i += step)
      CHECK(data->received[i] == round * i + previous_pe());
    __syncthreads();
    if (threadIdx.x == 0) {
      nvshmem_fence();
      nvshmemx_signal_op(&data->is_empty, 1, NVSHMEM_SIGNAL_ADD, previous_pe());
    }
  }
}

void test_relay() {
  const Symmetric<Relay> data;
  Relay* argument = data.device();
  void* arguments[] = {static_cast<void*>(&argument)};
  CHECK(nvshmemx_collective_launch(reinterpret_cast<const void*>(relay), 1, 96, arguments, 0,
                                   nullptr) == 0);
  data.download();
  CHECK(nvshmem_signal_fetch(&data.device()->is_empty) == kRounds);
}

struct Token {
  uint64_t go;
  uint64_t replays;
  int values[2];
};

void test_streams() {
  const Symmetric<Token> data;
  Token* token = data.device();
  // The stream cannot go on until the host has queued all of this, and then signalled.
  on_stream(false, [&](cudaStream_t stream) {
    nvshmemx_signal_wait_until_on_stream(&token->go, NVSHMEM_CMP_EQ, 1, stream);
    nvshmemx_int_p_on_stream(&token->values[0], 4, next_pe(), stream);
    nvshmemx_int_p_on_stream(&token->values[1], 5, next_pe(), stream);
    nvshmemx_quiet_on_stream(stream);
    nvshmemx_int_wait_until_all_on_stream(token->values, 2, nullptr, NVSHMEM_CMP_GT, 3, stream);
    CHECK(cudaStreamQuery(stream) == cudaErrorNotReady);
    CHECK(nvshmem_int_g(&token->values[0], next_pe()) == 0);
    nvshmem_barrier_all();
    nvshmemx_signal_op(&token->go, 1, NVSHMEM_SIGNAL_SET, next_pe());
    CHECK(nvshmemx_int_g_on_stream(&token->values[1], next_pe(), stream) == 5);
  });
  on_stream(
      true,
      [&](cudaStream_t stream) {
        nvshmemx_signal_op_on_stream(&token->replays, 1, NVSHMEM_SIGNAL_ADD, next_pe(), stream);
        nvshmemx_barrier_all_on_stream(stream);
      },
      3);
  CHECK(nvshmem_signal_fetch(&token->replays) == 3);
}

__global__ void use_pointers(int* word, const int* pinned, int* on_next) {
  CHECK(nvshmem_ptr(word, next_pe()) == on_next && nvshmem_ptr(word, nvshmem_my_pe()) == word);
  CHECK(nvshmem_ptr(word, nvshmem_n_pes()) == nullptr && nvshmem_ptr(pinned, 0) == nullptr);
  *on_next = *pinned;
}

void test_memory() {
  static int buffer[1024];
  buffer[0] = 40 + nvshmem_my_pe();
  CHECK(nvshmemx_buffer_register(buffer, sizeof buffer) == 0);
  CHECK(nvshmemx_buffer_register(buffer, sizeof buffer) != 0);
  int* word = static_cast<int*>(nvshmem_align(65536, sizeof(int)));
  CHECK(word != nullptr && reinterpret_cast<uintptr_t>(word) % 65536 == 0);
  use_pointers<<<1, 1>>>(word, buffer, static_cast<int*>(nvshmem_ptr(word, next_pe())));
  CHECK_CUDA(cudaDeviceSynchronize());
  nvshmem_barrier_all();
  int seen = 0;
  CHECK_CUDA(cudaMemcpy(&seen, nvshmem_ptr(word, next_pe()), sizeof seen, cudaMemcpyDefault));
  CHECK(seen == buffer[0]);
  CHECK(nvshmemx_buffer_unregister(buffer) == 0);
  CHECK(nvshmemx_buffer_unregister(buffer) != 0);
  nvshmem_free(word);
  CHECK(nvshmem_malloc(0) == nullptr && nvshmem_malloc(size_t{1} << 50) == nullptr);
}

__host__ __device__ void use_own(int* word, int value) {
  nvshmem_int_p(word, value, nvshmem_my_pe());
  nvshmem_quiet();
  CHECK(nvshmem_int_atomic_fetch_inc(word, nvshmem_my_pe()) == value);
  CHECK(nvshmem_int_g(word, nvshmem_my_pe()) == value + 1);
}

__global__ void use_own_in_kernel(int* word) { use_own(word, 20); }

void test_own_memory_need_not_be_symmetric() {
  int* word = nullptr;
  CHECK_CUDA(cudaMalloc(&word, sizeof *word));
  use_own(word, 10);
  use_own_in_kernel<<<1, 1>>>(word);
  int seen = 0;
  CHECK_CUDA(cudaMemcpy(&seen, word, sizeof seen, cudaMemcpyDeviceToHost));
  CHECK(seen == 21);
  CHECK_CUDA(cudaFree(word));
}

}  // namespace

void test_accesses() {
  for (int caller = 0; caller < kCallers; ++caller) test_transfers(caller);
  test_words(false);
  test_words(true);
  test_relay();
  test_streams();
  test_memory();
  test_own_memory_need_not_be_symmetric();
}
