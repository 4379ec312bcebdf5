// Small programs for faults to happen to. Usage: chaos_actor PART CUE, where CUE is a file that the
// test makes to let it go on.
#include <unistd.h>

#include <cstdio>
#include <map>
#include <string>
#include <uma/uma.hpp>

namespace {

using uma::check;

void say(const std::string& line) {
  std::printf("%s\n", line.c_str());
  std::fflush(stdout);
}

std::string rank() { return "rank " + std::to_string(uma_rank()); }

void get_ready(const char* cue) {
  check(uma_barrier(UMA_WORLD));
  say(rank() + " is ready as pid " + std::to_string(getpid()));
  while (access(cue, F_OK) != 0) usleep(1000);
}

void meet(const char* cue) {
  get_ready(cue);
  check(uma_barrier(UMA_WORLD));
  say(rank() + " has met");
}

void import_and_bind(const char* /*cue*/) {
  const uma::Allocation<char> memory(uma_device(), 64);
  const uma_handle handle = memory.share();
  uma_multicast object = 0;
  check(uma_multicast_create(1, 64, &object));
  check(uma_multicast_add_device(object, uma_device()));
  int imports = 1;
  int binds = 1;
  for (void* pointer = nullptr; uma_import(&handle, 0, &pointer) != UMA_OK && imports < 9;)
    ++imports;
  while (uma_multicast_bind(object, 0, memory.data(), 64) != UMA_OK && binds < 9) ++binds;
  say(rank() + ": " + std::to_string(imports) + " imports, " + std::to_string(binds) + " binds");
}

// Rank 0 shrinks first, which must bring the others out of their barrier. The last rank waits for
// the cue, and so holds the shrink open.
void shrink(const char* cue) {
  const bool last = uma_rank() == uma_size() - 1;
  get_ready(last ? cue : "/");
  if (uma_rank() != 0 && uma_barrier(UMA_WORLD) == UMA_OK) say("the barrier did not fail");
  say(rank() + " shrinks");
  uma_team team = UMA_WORLD;
  uint32_t members = 0;
  const uint32_t own = 1U << uma_rank();
  do {
    check(uma_team_shrink(team, &team));
  } while (uma_allreduce(team, &members, &own, 1, UMA_U32, UMA_OR) != UMA_OK);
  say(rank() + " is " + std::to_string(uma_team_rank(team)) + " in the set " +
      std::to_string(members));
}

void linger(const char* cue) {
  get_ready(cue);
  say(rank() + " gets " + uma_status_name(uma_barrier(UMA_WORLD)));
  pause();
}

// Each rank waits for ever in a way of its own.
void hang(const char* /*cue*/) {
  const uma::Allocation<uint64_t> word((uma_device() + 1) % uma_device_count(), 1);
  word[0] = 3;
  uma_switch_counter counter{};
  check(uma_switch_counter_create(&counter));
  get_ready("/");
  if (uma_rank() == 0) check(uma_wait_u64(word.data(), UMA_GE, 7, UMA_FOREVER, nullptr));
  if (uma_rank() == 1) check(uma_barrier(UMA_WORLD));
  if (uma_rank() == 2) check(uma_switch_counter_wait(&counter, 9, -1));
  while (uma_rank() == 3 && *static_cast<volatile uint64_t*>(word.data()) != 0) {
  }
  pause();
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::map<std::string, void (*)(const char*)> parts = {
        {"meet", meet},
        {"import_and_bind", import_and_bind},
        {"shrink", shrink},
        {"linger", linger},
        {"hang", hang}};
    if (argc != 3) return 2;
    const uma::Context context;
    parts.at(argv[1])(argv[2]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
