// A job of three ranks, of which one stops at a chosen step of a routine, and two must recover.
//
// Usage: collective_steps ROUTINE VICTIM STEP rank|node CUE_FILE
//
// A step is a record that the victim gives its node. It then kills itself, or waits for the file,
// while the test kills its node. libuma's layers are linked in, so that an observer can count.
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "libuma/device/process.h"
#include "protocol/collective/records.h"
#include "tests/collective/fabric/calls.h"

namespace uma::test {
namespace {

// Two rounds.
constexpr size_t kWords = 17'000;

void say(const char* line) {
  std::puts(line);
  std::fflush(stdout);
}

void require(uma_status status) {
  if (status != UMA_OK) throw std::runtime_error(uma_last_error());
}

class Victim : public lib::Observer {
 public:
  // With no `cue`, it dies.
  Victim(int steps, const char* cue) : steps_left_(steps), cue_(cue) { holds_records_ = true; }

  void begin() {
    thread_ = gettid();
    if (steps_left_ == 0) halt("the victim stops within");
  }
  void end() {
    if (steps_left_ > 0) halt("the victim stops after");
  }

  uma_status on_record(lib::Origin /*origin*/, lib::RecordKind kind, bool /*is_posted*/,
                       lib::Parts /*body*/, lib::FunctionRef<uma_status> send) override {
    const uma_status status = send();
    // The others at most repeat for as long as a wait lasts.
    const bool counts = kind != lib::RecordKind::kFence && kind != collective::kCheckTeam &&
                        kind != collective::kExplainWait;
    if (counts && gettid() == thread_ && --steps_left_ == 0) halt("the victim stops within");
    return status;
  }

 private:
  void halt(const char* line) {
    steps_left_ = -1;
    say(line);
    if (cue_ == nullptr) raise(SIGKILL);
    while (cue_ != nullptr && access(cue_, F_OK) != 0) usleep(20'000);
  }

  int steps_left_;
  const char* cue_;
  std::atomic<pid_t> thread_{0};
};

uma_status shrink(Trial& trial) {
  uma_team survivors = UMA_NO_TEAM;
  const uma_status status = uma_team_shrink(trial.team, &survivors);
  if (status == UMA_OK) trial.team = survivors;
  return status;
}

// "first" and "first_shrink" are the job's first calls.
uma_status perform(std::string_view name, Trial& trial) {
  if (name == "first") return uma_barrier(trial.team);
  if (name.ends_with("shrink")) return shrink(trial);
  const auto routine = std::ranges::find(routines(), name, &Routine::name);
  if (routine == routines().end()) throw std::runtime_error("there is no such routine");
  const uma_status status = routine->run(trial);
  return status != UMA_OK ? status : trial.clean_up();
}

void play_victim(std::string_view name, int step, const char* cue) {
  auto observer = std::make_unique<Victim>(step, cue);
  Victim& victim = *observer;
  lib::Process::current()->port().set_observer(std::move(observer));
  Trial trial{UMA_WORLD, 0, kWords};
  victim.begin();
  perform(name, trial);
  victim.end();
  if (shrink(trial) == UMA_ERROR_NO_FABRIC) say("the victim has no fabric");
}

void survive(std::string_view name) {
  Trial trial{UMA_WORLD, 0, kWords};
  uma_status status = perform(name, trial);
  if (status == UMA_ERROR_MISMATCH) require(status);
  if (status == UMA_OK) status = uma_barrier(trial.team);
  // The victim may still be in the first new team.
  while (status != UMA_OK) {
    if (trial.size() != 3) require(status);
    // Or the new team's first barrier would report what was written to the victim's memory.
    uma_fence_release();
    require(shrink(trial));
    status = uma_barrier(trial.team);
  }
  if (trial.size() != 2) throw std::runtime_error("the team has the wrong size");
  while (!trial.clean_ups.empty()) trial.clean_up();
  ++trial.salt;
  require(perform(name, trial));
  require(uma_barrier(trial.team));
  say("a survivor has recovered");
}

void run(std::string_view name, int victim, int step, const char* cue) {
  const char* own = std::getenv("UMA_RANK");
  const int rank = std::stoi(own != nullptr ? own : "");
  // Nodes have two GPUs. Rank 0 shares a node with a survivor, unless that node is to be killed.
  int device = 2 * (rank < victim ? rank : rank - 1);
  if (rank == victim) device = victim == 0 && cue == nullptr ? 1 : 4;
  setenv("UMA_DEVICE", std::to_string(device).c_str(), 1);
  require(uma_init());
  // It may fail at a survivor, if the victim's node is killed at once. The routine then fails too.
  if (!name.starts_with("first")) uma_barrier(UMA_WORLD);
  rank == victim ? play_victim(name, step, cue) : survive(name);
  uma_finalize();
}

}  // namespace
}  // namespace uma::test

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  try {
    uma::test::run(argv[1], std::stoi(argv[2]), std::stoi(argv[3]),
                   std::string_view(argv[4]) == "node" ? argv[5] : nullptr);
    return 0;
  } catch (const std::exception& error) {
    std::printf("rank %d fails: %s\n", uma_rank(), error.what());
    return 1;
  }
}
