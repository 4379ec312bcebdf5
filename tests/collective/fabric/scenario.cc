// The ranks' side of the tests in this folder: `collective_scenario NAME [FILE]`.
//
// Rank 0 prints "ready" when the test may strike, and the test creates FILE when it has.
#include <uma/uma.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

namespace {

const char* cue_file = "";

void require(bool condition, const char* what) {
  if (condition) return;
  std::printf("rank %d: wrong %s\n", uma_rank(), what);
  std::exit(2);
}

void check(uma_status status) {
  if (status == UMA_OK) return;
  std::printf("%s: %s\n", uma_status_name(status), uma_last_error());
  std::exit(1);
}

bool cued() { return access(cue_file, F_OK) == 0; }

void await_cue() {
  while (!cued()) usleep(5000);
}

void say_ready() {
  if (uma_rank() == 0) std::puts("ready");
  std::fflush(stdout);
}

bool is_last() { return uma_rank() == uma_size() - 1; }
void barrier() { check(uma_barrier(UMA_WORLD)); }

void exit_before_joining() {
  if (!is_last()) barrier();
}

void die_between_collectives() {
  barrier();
  if (is_last()) raise(SIGKILL);
  std::vector<float> data(100'000);
  check(uma_allreduce(UMA_WORLD, data.data(), data.data(), data.size(), UMA_F32, UMA_SUM));
}

void keep_ringing() {
  check(uma_team_set_allreduce(UMA_WORLD, UMA_ALGORITHM_RING));
  say_ready();
  std::vector<float> data(500'000);
  while (true) {
    check(uma_allreduce(UMA_WORLD, data.data(), data.data(), data.size(), UMA_F32, UMA_SUM));
  }
}

void die_in_a_ring() {
  barrier();
  if (is_last()) ualarm(50'000, 0);
  keep_ringing();
}

void die_in_an_alltoall() {
  constexpr size_t kEach = 1 << 20;
  std::vector<char> data(kEach * static_cast<size_t>(uma_size()));
  barrier();
  if (is_last()) ualarm(50'000, 0);
  while (true) check(uma_alltoall(UMA_WORLD, data.data(), data.data(), kEach));
}

// The last rank creates the object, and dies when all hold it.
void die_before_adding() {
  uma_multicast object = 0;
  uma_multicast_handle handle{};
  if (is_last()) {
    check(uma_multicast_create(2, 8, &object));
    check(uma_multicast_export(object, &handle));
  }
  check(uma_broadcast(UMA_WORLD, &handle, &handle, sizeof handle, uma_size() - 1));
  check(uma_multicast_import(&handle, &object));
  barrier();
  if (is_last()) raise(SIGKILL);
  void* pointer = nullptr;
  check(uma_multicast_map(object, &pointer));
}

// The last rank waits to be killed.
void outlive_the_last() {
  barrier();
  if (is_last()) std::printf("ready %d\n", getpid());
  std::fflush(stdout);
  await_cue();
  barrier();
}

void arrive_and_exit() {
  barrier();
  if (!is_last()) await_cue();
  check(uma_barrier_arrive(UMA_WORLD));
  if (!is_last()) return check(uma_barrier_wait(UMA_WORLD));
  check(uma_finalize());
  std::puts("ready");
  std::exit(0);
}

void be_late_at_first() {
  say_ready();
  if (is_last()) await_cue();
  barrier();
}

void be_late() {
  barrier();
  be_late_at_first();
}

void start_twice() {
  barrier();
  check(uma_finalize());
  check(uma_init());
  barrier();
}

// Checks every result, and that every multicast add has counted once.
void keep_reducing() {
  void* own = nullptr;
  void* all = nullptr;
  check(uma_multicast_alloc(UMA_WORLD, sizeof(int), &own, &all));
  say_ready();
  const int one = 1;
  int turns = 0;
  for (int stop = 0; stop == 0; ++turns) {
    std::vector<int> data(150'000, turns + uma_rank());
    check(uma_allreduce(UMA_WORLD, data.data(), data.data(), data.size(), UMA_I32, UMA_SUM));
    const int sum = uma_size() * turns + uma_size() * (uma_size() - 1) / 2;
    require(std::ranges::count(data, sum) == std::ssize(data), "sum");
    for (int i = 0; i < 8; ++i) check(uma_multimem_reduce(all, &one, 1, UMA_I32, UMA_SUM));
    stop = cued() ? 1 : 0;
    check(uma_allreduce(UMA_WORLD, &stop, &stop, 1, UMA_I32, UMA_AND));
  }
  require(*static_cast<int*>(own) == 8 * turns * uma_size(), "count");
  // With a table of one group, this shows that the manager knows of the first, and gets it back.
  uma_multicast second = 0;
  require(uma_multicast_create(1, 8, &second) == UMA_ERROR_LIMIT, "status");
  check(uma_multicast_free(UMA_WORLD, own, all));
  if (uma_rank() == 0) check(uma_multicast_create(1, 8, &second));
}

void wait_on_a_counter() {
  uma_switch_counter counter;
  check(uma_switch_counter_create(&counter));
  say_ready();
  check(uma_switch_counter_wait(&counter, 1, -1));
}

void store_a_mebibyte() {
  const std::vector<char> data(1 << 20, 'x');
  void* own = nullptr;
  void* all = nullptr;
  check(uma_multicast_alloc(UMA_WORLD, data.size(), &own, &all));
  if (uma_rank() == 0) check(uma_multimem_store(all, data.data(), data.size()));
  barrier();
  require(std::ranges::equal(data, std::string_view(static_cast<char*>(own), data.size())), "copy");
}

void reduce_a_mebibyte() {
  std::vector<float> data(1 << 18, 1);
  check(uma_allreduce(UMA_WORLD, data.data(), data.data(), data.size(), UMA_F32, UMA_SUM));
  require(std::ranges::count(data, static_cast<float>(uma_size())) == std::ssize(data), "sum");
}

void split_until_refused() {
  for (int i = 0; i < 200; ++i) {
    uma_team team = UMA_NO_TEAM;
    check(uma_team_split(UMA_WORLD, 0, 0, &team));
    check(uma_barrier(team));
    check(uma_team_destroy(team));
    barrier();
  }
  std::puts("destroyed teams do not count");
  for (uma_team team = UMA_NO_TEAM;;) check(uma_team_split(UMA_WORLD, 0, 0, &team));
}

// After a call that must have failed at every rank.
void recover(uma_status status, int survivors) {
  require(status != UMA_OK && uma_team_check(UMA_WORLD) != UMA_OK, "success");
  uma_team team = UMA_NO_TEAM;
  check(uma_team_shrink(UMA_WORLD, &team));
  check(uma_team_check(team));
  check(uma_barrier(team));
  int count = 1;
  check(uma_allreduce(team, &count, &count, 1, UMA_I32, UMA_SUM));
  require(count == survivors, "team");
}

// Rank 0 has the first mebibyte of a device that no rank is on, which the test then strikes.
void* memory_apart() {
  void* memory = nullptr;
  if (uma_rank() == 0) check(uma_alloc(uma_size(), 1 << 20, UMA_DIRECT, &memory));
  check(uma_team_check(UMA_WORLD));
  barrier();
  say_ready();
  await_cue();
  return memory;
}

void reduce_from_afar() {
  std::vector<int> data(1 << 18);
  const void* source = memory_apart();
  recover(uma_allreduce(UMA_WORLD, data.data(), source != nullptr ? source : data.data(),
                        data.size(), UMA_I32, UMA_SUM),
          uma_size());
}

void write_afar_and_meet() {
  const int word = 1;
  if (void* memory = memory_apart()) check(uma_put(memory, &word, sizeof word));
  recover(uma_barrier(UMA_WORLD), uma_size());
}

// Its second packet meets poison.
void put_counted_afar() {
  auto* memory = static_cast<uint64_t*>(memory_apart());
  const std::vector<char> data(3 << 16);
  uint64_t* counter = memory + (1 << 16);
  check(uma_put_counted(memory, data.data(), data.size(), counter));
  require(uma_quiet() == UMA_ERROR_POISONED, "status");
  uint64_t landed = 0;
  check(uma_load_acquire_u64(counter, &landed));
  require(landed == 2 << 16, "count");
}

// The first call takes the landing buffers.
void ring_twice() {
  check(uma_team_set_allreduce(UMA_WORLD, UMA_ALGORITHM_RING));
  std::vector<int> data(30);
  const auto sum = [&] {
    return uma_allreduce(UMA_WORLD, data.data(), data.data(), data.size(), UMA_I32, UMA_SUM);
  };
  check(sum());
  say_ready();
  await_cue();
  recover(sum(), uma_size());
}

void write_and_die() {
  std::vector<void*> words(static_cast<size_t>(uma_size()));
  check(uma_alloc_all(UMA_WORLD, sizeof(int), UMA_DIRECT, words.data()));
  const int word = 1;
  // The first access looks the memory up.
  if (is_last()) check(uma_memset(words[0], 0, sizeof word));
  barrier();
  say_ready();
  await_cue();
  if (is_last()) {
    check(uma_put(words[0], &word, sizeof word));
    raise(SIGKILL);
  }
  uma_team team = UMA_NO_TEAM;
  check(uma_team_shrink(UMA_WORLD, &team));
  if (uma_rank() == 0) std::printf("the word is %d\n", *static_cast<int*>(words[0]));
}

void miss_one() { recover(uma_barrier(UMA_WORLD), uma_size() - 1); }

struct Scenario {
  std::string_view name;
  void (*run)();
};

constexpr Scenario kScenarios[] = {
    {"exit_before_joining", exit_before_joining},
    {"die_between_collectives", die_between_collectives},
    {"keep_ringing", keep_ringing},
    {"die_in_a_ring", die_in_a_ring},
    {"die_in_an_alltoall", die_in_an_alltoall},
    {"die_before_adding", die_before_adding},
    {"outlive_the_last", outlive_the_last},
    {"arrive_and_exit", arrive_and_exit},
    {"be_late_at_first", be_late_at_first},
    {"be_late", be_late},
    {"start_twice", start_twice},
    {"keep_reducing", keep_reducing},
    {"wait_on_a_counter", wait_on_a_counter},
    {"store_a_mebibyte", store_a_mebibyte},
    {"reduce_a_mebibyte", reduce_a_mebibyte},
    {"split_until_refused", split_until_refused},
    {"reduce_from_afar", reduce_from_afar},
    {"write_afar_and_meet", write_afar_and_meet},
    {"put_counted_afar", put_counted_afar},
    {"ring_twice", ring_twice},
    {"write_and_die", write_and_die},
    {"miss_one", miss_one},
    {"nothing", [] {}},
};

}  // namespace

int main(int argc, char** argv) {
  const auto* scenario = std::ranges::find(kScenarios, argc > 1 ? argv[1] : "", &Scenario::name);
  require(scenario != std::end(kScenarios), "scenario");
  if (argc > 2) cue_file = argv[2];
  check(uma_init());
  scenario->run();
  check(uma_finalize());
}
