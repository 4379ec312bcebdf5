// Programs whose use of the fabric is known to the byte. They make no collective call, so the bytes
// here are all that move.
#include "tests/seeing/mover.h"

#include <uma/interop.h>
#include <uma/uma.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

using namespace uma::test;

namespace {

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "%s does not hold: %s\n", what, uma_last_error());
  std::exit(1);
}
#define REQUIRE(condition) require(condition, #condition)

uint64_t* allocate(int steps_away, unsigned flags = UMA_DIRECT) {
  void* memory = nullptr;
  const int device = (uma_device() + steps_away) % uma_device_count();
  REQUIRE(uma_alloc(device, kBufferBytes, flags, &memory) == UMA_OK);
  return static_cast<uint64_t*>(memory);
}

uma_counters read_counters() {
  uma_counters counters{sizeof counters};
  REQUIRE(uma_counters_query(&counters) == UMA_OK);
  return counters;
}

[[gnu::noinline]] uint64_t add_up(const uint64_t* words, size_t count) {
  const auto* atomics = reinterpret_cast<const std::atomic<uint64_t>*>(words);
  uint64_t sum = 0;
  for (size_t i = 0; i < count; ++i) sum += atomics[i].load();  // the line that loads
  return sum;
}

void move_known_bytes(const char* name) {
  uint64_t* own = allocate(0);
  uint64_t* far = allocate(1);
  REQUIRE(uma_set_name(far + 1, name) == UMA_OK);
  const uma_counters before = read_counters();

  volatile uint64_t* words = far;
  for (size_t i = 0; i < kStores; ++i) words[i] = 1;
  REQUIRE(add_up(far, kLoads) == kStores);
  for (size_t i = 0; i < kAtomics; ++i) REQUIRE(uma_fetch_add_u64(far, 1, nullptr) == UMA_OK);
  REQUIRE(uma_copy(far, own, put_bytes(uma_device())) == UMA_OK);
  REQUIRE(uma_copy(own, far, kGetBytes) == UMA_OK);
  const std::vector<char> ordinary(kPostedBytes);
  REQUIRE(uma_put(far, ordinary.data(), kPostedBytes) == UMA_OK);
  REQUIRE(uma_memset(far, 0, kFillBytes) == UMA_OK);
  REQUIRE(uma_quiet() == UMA_OK);

  const uma_counters after = read_counters();
  REQUIRE(after.traps - before.traps == kStores + kLoads);
  REQUIRE(after.bytes_sent - before.bytes_sent > put_bytes(uma_device()) + kPostedBytes);
  REQUIRE(after.bytes_received - before.bytes_received > kGetBytes);
  REQUIRE(after.packets_sent - before.packets_sent > kStores + kLoads + kAtomics);
}

void fill_the_cache() {
  REQUIRE(add_up(allocate(1, UMA_CACHED), kBufferBytes / 8) == 0);
  const uma_counters counters = read_counters();
  REQUIRE(counters.cache_fills > 0 && counters.cache_fill_bytes == kBufferBytes);
}

// It is written here, and then called to the next GPU.
void migrate() {
  uint64_t* managed = allocate(0, UMA_MANAGED);
  REQUIRE(uma_set_name(managed, "wanderer") == UMA_OK);
  for (size_t i = 0; i < kBufferBytes / 8; ++i) managed[i] = i + 1;
  REQUIRE(uma_prefetch(managed, kBufferBytes, uma_device() + 1) == UMA_OK);
}

// More than a node lists, each busier than those of move_known_bytes().
void churn() {
  for (int i = 0; i < 140; ++i) {
    uint64_t* far = allocate(1);
    for (int pass = 0; pass < 2; ++pass) REQUIRE(uma_memset(far, 1, kBufferBytes) == UMA_OK);
    REQUIRE(uma_free(far) == UMA_OK);
  }
}

// The last line is the busiest.
void count_kernels(const char* kernel, size_t lines) {
  for (size_t line = 1; line <= lines; ++line) {
    const std::string place = "/src/k.cu:" + std::to_string(line);
    REQUIRE(uma_count_kernel_traffic(kernel, place.c_str(), line, 0) == UMA_OK);
    REQUIRE(uma_count_kernel_traffic(kernel, place.c_str(), line, 1) == UMA_OK);
  }
}

[[noreturn]] void keep_notes() {
  std::array<uma_wait_note*, kNotes + 1> notes{};
  for (uma_wait_note*& note : notes) REQUIRE(uma_wait_note_set(&note, 0, "at first") == UMA_OK);
  REQUIRE(notes.back() == nullptr);
  uma_wait_note_end(notes.front());
  for (size_t i = 1; i <= kNotes; ++i)
    REQUIRE(uma_wait_note_set(&notes[i], 2, ("for thing " + std::to_string(i) + ".").c_str()) ==
            UMA_OK);
  std::puts("noted");
  std::fflush(stdout);
  for (;;) pause();
}

void make_bad_calls() {
  uma_wait_note* note = nullptr;
  REQUIRE(uma_wait_note_set(&note, NAN, "") == UMA_ERROR_INVALID_ARGUMENT);
  REQUIRE(uma_wait_note_set(&note, 1, nullptr) == UMA_ERROR_INVALID_ARGUMENT);
  REQUIRE(uma_wait_note_set(&note, INFINITY, "for ever") == UMA_OK && note != nullptr);
  REQUIRE(uma_finalize() == UMA_OK);
  uma_wait_note_end(note);
  REQUIRE(uma_init() == UMA_OK);
  REQUIRE(uma_count_kernel_traffic(nullptr, "", 1, 1) == UMA_ERROR_INVALID_ARGUMENT);

  uint64_t* far = allocate(1);
  const std::string longest(UMA_MAX_NAME_BYTES, 'n');
  REQUIRE(uma_set_name(far, longest.c_str()) == UMA_OK);
  REQUIRE(uma_set_name(far, (longest + "n").c_str()) == UMA_ERROR_INVALID_ARGUMENT);
  REQUIRE(uma_set_name(far, nullptr) == UMA_ERROR_INVALID_ARGUMENT);
  REQUIRE(uma_set_name(static_cast<const void*>(&far), "stack") == UMA_ERROR_NOT_MAPPED);
  REQUIRE(uma_free(far) == UMA_OK);
  REQUIRE(uma_set_name(far, "freed") == UMA_ERROR_NOT_MAPPED);

  uma_counters counters{};
  REQUIRE(uma_counters_query(nullptr) == UMA_ERROR_INVALID_ARGUMENT);
  REQUIRE(uma_counters_query(&counters) == UMA_ERROR_INVALID_ARGUMENT);
  counters = {.size = offsetof(uma_counters, traps), .traps = 77};
  REQUIRE(uma_counters_query(&counters) == UMA_OK && counters.traps == 77);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string task = argc > 1 ? argv[1] : "";
  REQUIRE(uma_init() == UMA_OK);
  if (task == "move") {
    move_known_bytes(argc > 2 ? argv[2] : "far");
  } else if (task == "cache") {
    fill_the_cache();
  } else if (task == "migrate") {
    migrate();
  } else if (task == "churn") {
    churn();
  } else if (task == "kernels" && argc == 4) {
    count_kernels(argv[2], std::stoul(argv[3]));
  } else if (task == "notes") {
    keep_notes();
  } else if (task == "trap") {
    add_up(allocate(1), kSlowLoads);
  } else if (task == "crash") {
    std::signal(SIGSEGV, SIG_DFL);  // a sanitizer's handler would report it
    uint64_t* far = allocate(1);
    add_up(far, kLoads);
    REQUIRE(uma_free(far) == UMA_OK);
    return static_cast<int>(add_up(far, 1));
  } else {
    make_bad_calls();
  }
  return uma_finalize();
}
