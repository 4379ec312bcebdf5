// A team runs every kind of collective, and shares memory of every kind, until the chaos is over.
// Each result is checked. After any error the survivors shrink the team and start the lap again,
// and they end only after a whole lap that began when the faults had ended.
//
// Usage, under `uma run --chaos`, with no rank on the last device: chaos_teamwork SEED
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <stdexcept>
#include <string>
#include <uma/uma.hpp>

#include "tests/collective/fabric/calls.h"

namespace uma::test {
namespace {

// Up to two rounds.
constexpr size_t kMostWords = 24'000;
constexpr size_t kFarWords = 20'000;
constexpr useconds_t kPauseUs = 1000;
// Later laps only wait for a long fault to end, and need not use the processor for that.
constexpr unsigned kEagerLaps = 3;
constexpr useconds_t kLaterPauseUs = 10'000;

[[noreturn]] void fail(const std::string& what) { throw std::runtime_error(what); }

// What no fault may cause: ranks out of step, and tables that fill with what was not given back.
void require_fault(uma_status status) {
  constexpr std::array kBugs = {
      UMA_ERROR_MISMATCH,  UMA_ERROR_PROTOCOL,      UMA_ERROR_LIMIT, UMA_ERROR_INVALID_ARGUMENT,
      UMA_ERROR_NOT_OWNED, UMA_ERROR_OUT_OF_MEMORY, UMA_ERROR_SYSTEM};
  if (std::ranges::count(kBugs, status) != 0)
    fail(std::string(uma_status_name(status)) + ": " + uma_last_error());
}

// A word for each rank in one managed block, which outlasts the shrinks. It must hold every add
// that succeeded, unless it is poisoned because it died with a node.
class Tally {
 public:
  Tally() {
    if (uma_rank() == 0)
      check(uma_alloc(uma_device(), sizeof(uint64_t) * uma_size(), UMA_MANAGED, &words_));
  }

  uma_status add(uma_team team) {
    void* words = words_;
    const uma_status shared = uma_broadcast(team, static_cast<void*>(&words),
                                            static_cast<void*>(&words), sizeof words, 0);
    if (shared != UMA_OK) return shared;
    uint64_t& own = static_cast<uint64_t*>(words)[uma_rank()];
    uint64_t old = 0;
    const uma_status status = attempt([&] { old = std::atomic_ref(own).fetch_add(1); });
    if (status != UMA_OK) {
      ++in_doubt_;
      return status == UMA_ERROR_POISONED ? UMA_OK : status;
    }
    if (old < known_ || old > known_ + in_doubt_) fail("the tally has lost or gained an add");
    known_ = old + 1;
    in_doubt_ = 0;
    return UMA_OK;
  }

 private:
  void* words_ = nullptr;
  uint64_t known_ = 0;
  uint64_t in_doubt_ = 0;
};

class Member {
 public:
  Member(uint32_t seed, const char* closing_bell) : seed_(seed), closing_bell_(closing_bell) {
    if (uma_rank() != 0) return;
    const std::vector<uint32_t> ones(kFarWords, 1);
    check(uma_alloc(uma_device_count() - 1, kFarWords * sizeof(uint32_t), UMA_DIRECT, &far_));
    check(uma_copy(far_, ones.data(), kFarWords * sizeof(uint32_t)));
  }

  // False if this rank's node is gone.
  bool work() {
    for (bool is_last = false;;) {
      const uma_status status = run_lap(is_last);
      if (status == UMA_OK && is_last) break;
      if (status == UMA_OK) continue;
      std::printf("rank %d in %s: %s\n", uma_rank(), std::string(doing_).c_str(), uma_last_error());
      require_fault(status);
      if (!shrink()) return false;
    }
    std::printf("rank %d is done: %u results, %u shrinks, %d ranks left\n", uma_rank(), results_,
                shrinks_, trial_.size());
    return true;
  }

 private:
  uma_status run_lap(bool& is_last) {
    doing_ = "the start of a lap";
    int rung = access(closing_bell_, F_OK) == 0 ? 1 : 0;
    uma_status status = uma_allreduce(trial_.team, &rung, &rung, 1, UMA_I32, UMA_MIN);
    is_last = rung != 0;
    // Ranks may have failed in different laps, but all have been through the same shrinks.
    std::seed_seq seeds{seed_, shrinks_, laps_since_shrink_++};
    std::mt19937 random(seeds);
    std::vector<Routine> order(routines().begin(), routines().end());
    std::ranges::shuffle(order, random);
    const bool is_eager = is_last || ++laps_ <= kEagerLaps;
    for (const Routine& routine : order) {
      if (status != UMA_OK) return status;
      doing_ = routine.name;
      trial_.salt = static_cast<uint32_t>(random());
      trial_.words = 1 + random() % (random() % 3 == 0 ? kMostWords : kMostWords / 50);
      status = routine.run(trial_);
      if (status == UMA_OK) status = trial_.clean_up();
      if (status == UMA_OK) ++results_;
      if (status == UMA_OK && random() % 4 == 0) status = tally_.add(trial_.team);
      if (!is_last) usleep(is_eager ? kPauseUs : kLaterPauseUs);
    }
    return status == UMA_OK ? reduce_from_afar() : status;
  }

  // Rank 0's source may be lost though every rank lives. It then goes on without it.
  uma_status reduce_from_afar() {
    doing_ = "an all-reduce from remote memory";
    std::vector<uint32_t> words(kFarWords, 1);
    const uma_status status =
        uma_allreduce(trial_.team, words.data(), far_ != nullptr ? far_ : words.data(),
                      words.size(), UMA_U32, UMA_SUM);
    if (status != UMA_OK) {
      far_ = nullptr;
    } else if (words != std::vector<uint32_t>(kFarWords, trial_.size())) {
      fail("wrong result of an all-reduce from remote memory");
    }
    return status;
  }

  bool shrink() {
    uma_team survivors = UMA_NO_TEAM;
    uma_status status = UMA_ERROR_NO_MANAGER;
    while (status == UMA_ERROR_NO_MANAGER) status = uma_team_shrink(trial_.team, &survivors);
    if (status == UMA_ERROR_NO_FABRIC) return false;
    check(status);
    while (!trial_.clean_ups.empty()) require_fault(trial_.clean_up());
    if (trial_.team != UMA_WORLD) require_fault(uma_team_destroy(trial_.team));
    trial_.team = survivors;
    ++shrinks_;
    laps_since_shrink_ = 0;
    return true;
  }

  uint32_t seed_;
  const char* closing_bell_;
  Trial trial_{UMA_WORLD};
  Tally tally_;
  void* far_ = nullptr;
  std::string_view doing_;
  uint32_t results_ = 0;
  uint32_t shrinks_ = 0;
  uint32_t laps_ = 0;
  uint32_t laps_since_shrink_ = 0;
};

}  // namespace
}  // namespace uma::test

// The verdict excuses a status other than 0 in a rank that was struck, so a wrong result also
// prints "WRONG".
int main(int argc, char** argv) {
  const char* closing_bell = std::getenv("UMA_CHAOS_DONE");
  if (argc != 2 || closing_bell == nullptr) {
    std::fputs("usage: uma run --chaos FILE -n RANKS -- chaos_teamwork SEED\n", stderr);
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  try {
    const uma::Context context;
    const auto seed = static_cast<uint32_t>(std::stoul(argv[1]));
    return uma::test::Member(seed, closing_bell).work() ? 0 : 3;
  } catch (const std::exception& error) {
    std::printf("WRONG: %s\n", error.what());
    return 1;
  }
}
