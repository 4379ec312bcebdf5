// Whole jobs that go wrong, or start in other ways. It is built as relocatable device code.
#include <unistd.h>

#include <string>
#include <thread>
#include <vector>

#include "tests/nvshmem/support.h"

// In ring.cu.
__device__ int pass_on(int* word, int value);

namespace {

enum Misuse {
  kPe,
  kPrivate,
  kOverrun,
  kMisaligned,
  kTeam,
  kComparison,
  kSignal,
  kOverlap,
  kExit,
  kWild
};

__global__ void misuse(int which, int* word, int* other) {
  if (threadIdx.x != 3) return;
  if (which == kPe) nvshmem_int_p(word, 1, 2);
  if (which == kPrivate) nvshmem_int_put(other, word, 1, 1);
  if (which == kOverrun) nvshmem_int_get(other, word, SIZE_MAX / 2, 1);
  if (which == kMisaligned) nvshmem_uint64_atomic_inc(reinterpret_cast<uint64_t*>(word + 1), 1);
  if (which == kTeam) nvshmem_barrier(9);
  if (which == kComparison) nvshmem_int_wait_until(word, 17, 0);
  if (which == kSignal) nvshmemx_signal_op(reinterpret_cast<uint64_t*>(word), 1, 5, 1);
  if (which == kOverlap) nvshmem_int_alltoall(NVSHMEM_TEAM_WORLD, word, word + 1, 1);
  if (which == kExit) nvshmem_global_exit(6);
  if (which == kWild) *reinterpret_cast<volatile int*>(64) = 1;
}

__global__ void wait_for_ever(int* word) { nvshmem_int_wait_until(word, NVSHMEM_CMP_EQ, 99); }

__global__ void ring(int* word) { CHECK(pass_on(word, 1 + nvshmem_my_pe()) == 1 + previous_pe()); }

void run_ring() {
  const Symmetric<int> word;
  ring<<<1, 1>>>(word.device());
  word.download();
  std::printf("PE %d of %d has %d\n", nvshmem_my_pe(), nvshmem_n_pes(), *word.operator->());
}

// The PEs start twice. The second time they have a unique ID, and the opposite order.
void start_again_by_id() {
  nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
  const int pes = nvshmem_n_pes();
  const int rank = pes - 1 - nvshmem_my_pe();
  run_ring();
  if (rank == 0) CHECK(nvshmemx_get_uniqueid(&id) == 0);
  nvshmem_broadcastmem(NVSHMEM_TEAM_WORLD, &id, &id, sizeof id, pes - 1);
  nvshmem_finalize();

  const nvshmemx_uniqueid_t blank = NVSHMEMX_UNIQUEID_INITIALIZER;
  nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
  CHECK(nvshmemx_set_attr_uniqueid_args(rank, pes, &blank, &attributes) == 0);
  CHECK(nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes) != 0);
  CHECK(nvshmemx_init_attr(64, &attributes) != 0);
  CHECK(nvshmemx_set_attr_uniqueid_args(rank, pes, &id, &attributes) == 0);
  CHECK(nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes) == 0);
  CHECK(nvshmem_my_pe() == rank && nvshmemx_init_status() == NVSHMEM_STATUS_IS_INITIALIZED);
  nvshmem_init();
  nvshmem_finalize();
  run_ring();
  std::printf("started again\n");
}

// The last PE never comes. PE 1 ends without a word once the file exists.
void start_without_one(const char* file) {
  nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
  const int rank = nvshmem_my_pe();
  if (rank == 0) CHECK(nvshmemx_get_uniqueid(&id) == 0);
  nvshmem_broadcastmem(NVSHMEM_TEAM_WORLD, &id, &id, sizeof id, 0);
  nvshmem_finalize();
  const auto end_when_told = [file] {
    while (access(file, F_OK) != 0) usleep(10000);
    _exit(0);
  };
  if (rank == 1) std::thread(end_when_told).detach();
  nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
  CHECK(nvshmemx_set_attr_uniqueid_args(rank, 3, &id, &attributes) == 0);
  CHECK(nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes) != 0);
}

__global__ void exchange(int* words) {
  nvshmemx_int_get_block(words + 64, words, 64, next_pe());
  nvshmemx_barrier_all_block();
}

// It ignores CUDA's errors, so only the library can end it.
[[noreturn]] void work_for_ever() {
  int* words = static_cast<int*>(nvshmem_calloc(128, sizeof(int)));
  for (bool is_first = true;; is_first = false) {
    exchange<<<1, 64>>>(words);
    nvshmemx_int_sum_reduce_on_stream(NVSHMEM_TEAM_WORLD, words, words, 64, nullptr);
    cudaDeviceSynchronize();
    if (is_first) std::printf("PE %d works\n", nvshmem_my_pe());
    std::fflush(stdout);
  }
}

__global__ void count_blocks(int* count) { atomicAdd(count, 1); }

void reach_limits() {
  const Symmetric<int> count;
  int* argument = count.device();
  CHECK(nvshmemx_mc_ptr(NVSHMEM_TEAM_WORLD, argument) == nullptr);

  void* arguments[] = {static_cast<void*>(&argument)};
  const void* kernel = reinterpret_cast<const void*>(count_blocks);
  int most = 0;
  CHECK(nvshmemx_collective_launch_query_gridsize(kernel, 1, arguments, 0, &most) == 0 && most > 0);
  CHECK(nvshmemx_collective_launch(kernel, most + 1, 1, arguments, 0, nullptr) ==
        NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED);
  CHECK(nvshmemx_collective_launch(kernel, 0, 1, arguments, 0, nullptr) == 0);
  count.download();
  CHECK(*count.operator->() == most);

  int teams = 0;
  nvshmem_team_t last = NVSHMEM_TEAM_INVALID;
  const auto split = [](nvshmem_team_t& team) {
    return nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, 0, 1, 1, nullptr, 0, &team) == 0;
  };
  for (nvshmem_team_t team = last; split(team); ++teams) last = team;
  nvshmem_team_destroy(last);
  CHECK(split(last));
  std::printf("%d teams were made\n", teams);
}

__global__ void meet() { nvshmem_barrier_all(); }

// Each thread's teams have a size of their own, so a handle that both take shows.
void split_in_two_threads() {
  nvshmem_barrier_all();
  const auto split = [](nvshmem_team_t parent, int size) {
    std::vector<nvshmem_team_t> teams(30);
    for (nvshmem_team_t& team : teams)
      CHECK(nvshmem_team_split_strided(parent, 0, 1, size, nullptr, 0, &team) == 0);
    for (const nvshmem_team_t team : teams) {
      CHECK(nvshmem_team_n_pes(team) == (nvshmem_my_pe() < size ? size : -1));
      nvshmem_team_destroy(team);
    }
  };
  std::thread other(split, NVSHMEM_TEAM_SHARED, 1);
  split(NVSHMEM_TEAM_WORLD, 2);
  other.join();
}

__global__ void finish_late(int* word, bool faults) {
  for (int i = 0; i < 200; ++i) __nanosleep(1000000);
  if (faults) *reinterpret_cast<volatile int*>(64) = 1;
  nvshmem_int_p(word, 1, next_pe());
  nvshmem_int_wait_until(word, NVSHMEM_CMP_EQ, 1);
}

// The thread that finalizes has no CUDA context.
void finalize_in_another_thread(bool faults) {
  finish_late<<<1, 1>>>(static_cast<int*>(nvshmem_calloc(1, sizeof(int))), faults);
  std::thread(nvshmem_finalize).join();
  CHECK_CUDA(cudaStreamQuery(nullptr));
}

// PE 0 does the wrong thing, while the others' kernels wait for it.
void go_wrong(const std::string& how, int which) {
  int* word = static_cast<int*>(nvshmem_calloc(4, sizeof(int)));
  int* other = nullptr;
  CHECK_CUDA(cudaMalloc(&other, sizeof(int)));
  if (nvshmem_my_pe() != 0 || how == "wait") {
    wait_for_ever<<<1, 1>>>(word);
    std::printf("PE %d waits\n", nvshmem_my_pe());
    std::fflush(stdout);
  } else if (how == "kernel") {
    misuse<<<1, 8>>>(which, word, other);
  } else if (how == "host") {
    nvshmem_int_p(other, 1, 1);
  } else if (how == "stream") {
    nvshmemx_int_p_on_stream(word, 1, -1, nullptr);
  } else if (how == "exit") {
    wait_for_ever<<<1, 1>>>(word);
    nvshmem_global_exit(7);
  } else {
    _exit(0);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string name = argc > 1 ? argv[1] : "";
  if (name == "early") nvshmem_malloc(1);
  int level = 0;
  CHECK(nvshmem_init_thread(NVSHMEM_THREAD_MULTIPLE, &level) == 0);
  CHECK(level == NVSHMEM_THREAD_MULTIPLE);
  CHECK_CUDA(cudaSetDevice(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE)));
  if (name == "again") {
    start_again_by_id();
  } else if (name == "limits") {
    reach_limits();
  } else if (name == "splits") {
    split_in_two_threads();
  } else if (name == "finalize") {
    finalize_in_another_thread(argc > 2);
  } else if (name == "no_heap") {
    meet<<<1, 1>>>();
  } else if (name == "short") {
    start_without_one(argv[2]);
  } else if (name == "work") {
    work_for_ever();
  } else {
    go_wrong(name, argc > 2 ? std::atoi(argv[2]) : 0);
  }
  nvshmem_finalize();
}
