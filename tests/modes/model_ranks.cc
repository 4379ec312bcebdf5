// Seeded random programs without races, whose every read is compared with a sequential model.
//
// A program is a series of phases. In each, every byte belongs to one thread of one rank, or to
// none and is then read by all. UMA_TEST_SEEDS=FIRST,COUNT runs other programs.
#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>
#include <thread>

#include "tests/memory/ranks.h"

namespace uma::test {
namespace {

constexpr size_t kShare = 150'000;  // of each rank; all of them are several times the cache
constexpr unsigned kThreads = 2;
constexpr unsigned kPhases = 6;
constexpr unsigned kSteps = 50;
// A counter lies in the middle of every page, and all threads add to it.
constexpr size_t kCounterEvery = 4096;
constexpr size_t kCounterAt = 2040;
constexpr std::array<size_t, kPhases> kGrains = {1, 3, 8, 100, 5000, 70'000};

using Bytes = std::vector<uint8_t>;
using Random = std::mt19937_64;

uint64_t mix(uint64_t value) {
  value = (value ^ value >> 31) * 0x9E37'79B9'7F4A'7C15;
  value = (value ^ value >> 29) * 0xD6E8'FEB8'6659'FD93;
  return value ^ value >> 32;
}

bool is_counter(size_t at) { return at % kShare % kCounterEvery - kCounterAt < sizeof(uint64_t); }

// Places are numbered through all ranks' shares.
struct Phase {
  static constexpr unsigned kCounter = ~0U;
  static constexpr unsigned kNobody = ~1U;

  unsigned owner(size_t at) const {
    if (is_counter(at)) return kCounter;
    const uint64_t drawn = mix(seed + at / grain) % (actors + actors / 4);
    return drawn < actors ? static_cast<unsigned>(drawn) : kNobody;
  }

  uint64_t seed;
  size_t grain;
  unsigned actors;
};

// One thread's part in a phase. It changes the model, and the memory too if it has any.
class Actor {
 public:
  Actor(const Phase& phase, unsigned id, Bytes& model, const Symmetric<uint8_t>* memory)
      : phase_(phase), id_(id), model_(model), memory_(memory), random_(mix(phase.seed ^ id)) {}

  // Returns what it added to each counter.
  std::vector<std::pair<size_t, uint64_t>> run() {
    for (unsigned step = 0; step < kSteps && !testing::Test::HasFailure(); ++step) {
      const uint64_t kind = random_() % 16;
      if (kind < 7) {
        write();
      } else if (kind < 12) {
        read();
      } else if (kind < 13) {
        copy();
      } else if (kind < 15) {
        add();
      } else {
        fence();
      }
    }
    return added_;
  }

 private:
  struct Run {
    size_t at;
    size_t bytes;
  };

  uint8_t* pointer(size_t at) const {
    return (*memory_)[static_cast<int>(at / kShare)] + at % kShare;
  }
  bool may_read(size_t at) const {
    return phase_.owner(at) == id_ || phase_.owner(at) == Phase::kNobody;
  }

  // Half of the places are in a few pages that all threads use.
  size_t place() {
    const size_t at = random_() % model_.size();
    return random_() % 2 == 0 ? at : kShare * (at % 3 * 2) + 60'000 + at % 9000;
  }
  size_t length() { return 1 + random_() % (size_t{1} << random_() % 17); }

  // The next run of bytes in one share that pass the test. It may be empty.
  Run find(size_t most, auto passes) {
    size_t at = place();
    while (at < model_.size() && !passes(at))
      at += is_counter(at) ? 1 : phase_.grain - at % phase_.grain;
    if (at >= model_.size()) return {0, 0};
    size_t bytes = 1;
    while (bytes < most && (at + bytes) % kShare != 0 && passes(at + bytes)) ++bytes;
    return {at, bytes};
  }
  Run own_run() {
    return find(length(), [this](size_t at) { return phase_.owner(at) == id_; });
  }

  void write() {
    const auto [at, bytes] = own_run();
    const uint64_t way = random_() % 8;
    const bool fills = way < 2;
    Bytes data(way < 5 ? bytes : std::min<size_t>(bytes, 12), static_cast<uint8_t>(random_()));
    // Few values, so that many bytes are written with what they hold, or once held.
    if (!fills) std::ranges::generate(data, [this] { return random_() % 4; });
    std::ranges::copy(data, &model_[at]);
    if (memory_ == nullptr || data.empty()) return;
    uint8_t* to = pointer(at);
    switch (way) {
      case 0:
        std::memset(to, data[0], bytes);
        return;
      case 1:
        return check(uma_memset(to, data[0], bytes));
      case 2:
        std::memcpy(to, data.data(), bytes);
        return;
      case 3:
        return check(uma_copy(to, data.data(), bytes));
      case 4:
        return check(uma_put(to, data.data(), bytes));
      default:
        for (const uint8_t byte : data) *static_cast<volatile uint8_t*>(to++) = byte;
    }
  }

  // It reads on through other threads' bytes, and ignores those.
  void read() {
    const auto [at, own] = find(1, [this](size_t byte) { return may_read(byte); });
    const uint64_t way = random_() % 4;
    Bytes seen(std::min({length(), kShare - at % kShare, way < 2 ? kShare : 6}));
    if (memory_ == nullptr || own == 0) return;
    if (way == 0) {
      std::memcpy(seen.data(), pointer(at), seen.size());
    } else if (way == 1) {
      check(uma_copy(seen.data(), pointer(at), seen.size()));
    } else {
      std::copy_n(static_cast<volatile uint8_t*>(pointer(at)), seen.size(), seen.data());
    }
    for (size_t i = 0; i < seen.size(); ++i) {
      if (!may_read(at + i) || seen[i] == model_[at + i]) continue;
      FAIL() << "thread " << id_ << " read " << +seen[i] << " at " << at + i << ", not "
             << +model_[at + i] << ", in way " << way << " with a grain of " << phase_.grain;
    }
  }

  void copy() {
    const Run to = own_run();
    const Run from = find(to.bytes, [this](size_t at) { return may_read(at); });
    const size_t bytes = std::min(to.bytes, from.bytes);
    const bool explicitly = random_() % 2 == 0;
    std::memmove(&model_[to.at], &model_[from.at], bytes);
    if (memory_ == nullptr) return;
    if (explicitly) return check(uma_copy(pointer(to.at), pointer(from.at), bytes));
    std::memmove(pointer(to.at), pointer(from.at), bytes);
  }

  void add() {
    const size_t near = place();
    const size_t at = near - near % kShare % kCounterEvery + kCounterAt;
    added_.emplace_back(at, random_());
    if (memory_ == nullptr) return;
    check(
        uma_fetch_add_u64(reinterpret_cast<uint64_t*>(pointer(at)), added_.back().second, nullptr));
  }

  void fence() {
    constexpr std::array kFences = {uma_fence, uma_quiet, uma_fence_release, uma_fence_acquire};
    const auto call = kFences[random_() % kFences.size()];
    if (memory_ != nullptr) check(call());
  }

  const Phase& phase_;
  unsigned id_;
  Bytes& model_;
  const Symmetric<uint8_t>* memory_;
  Random random_;
  std::vector<std::pair<size_t, uint64_t>> added_;
};
static_assert(kShare % 8 == 0 && kShare % kCounterEvery >= kCounterAt + 8);

void run_phase(const Phase& phase, Bytes& model, const Symmetric<uint8_t>& memory) {
  std::vector<std::vector<std::pair<size_t, uint64_t>>> added(phase.actors);
  {
    std::vector<std::jthread> threads;
    for (unsigned id = 0; id < phase.actors; ++id) {
      if (static_cast<int>(id / kThreads) == uma_rank()) {
        threads.emplace_back([&, id] { added[id] = Actor(phase, id, model, &memory).run(); });
      } else {
        added[id] = Actor(phase, id, model, nullptr).run();
      }
    }
  }
  for (const auto& additions : added) {
    for (const auto& [at, value] : additions) *reinterpret_cast<uint64_t*>(&model[at]) += value;
  }
}

// A barrier of release stores and waits, in memory of the mode under test.
void meet(const Symmetric<uint64_t>& flags, uint64_t round) {
  check(uma_store_release_u64(flags.own(), round));
  for (int rank = 0; rank < uma_size(); ++rank)
    check(uma_wait_u64(flags[rank], UMA_GE, round, UMA_FOREVER, nullptr));
}

void run_program(uint64_t seed, unsigned mode) {
  SCOPED_TRACE("seed " + std::to_string(seed));
  Random random(seed);
  check(uma_cache_set_limit(seed % 3 == 0 ? size_t{64} << 20 : UMA_CACHE_MIN_BYTES));
  const Symmetric<uint8_t> memory(kShare, mode);
  const Symmetric<uint64_t> flags(1, mode);
  Bytes model(kShare * uma_size());
  auto grains = kGrains;
  std::ranges::shuffle(grains, random);
  for (unsigned phase = 0; phase < kPhases; ++phase) {
    run_phase({random(), grains[phase], kThreads * uma_size()}, model, memory);
    if (random() % 2 == 0) {
      barrier();
    } else {
      meet(flags, phase + 1);
    }
  }
  Bytes seen(model.size());
  for (int rank = 0; rank < uma_size(); ++rank)
    std::memcpy(&seen[rank * kShare], memory[rank], kShare);
  EXPECT_EQ(std::ranges::mismatch(seen, model).in1 - seen.begin(), std::ssize(model));
}

class Model : public testing::TestWithParam<unsigned> {};
constexpr std::array kModeNames = {"direct", "posted", "cached", "managed"};
INSTANTIATE_TEST_SUITE_P(Modes, Model,
                         testing::Values(UMA_DIRECT, UMA_POSTED, UMA_CACHED, UMA_MANAGED),
                         [](const auto& mode) { return kModeNames.at(mode.param); });

TEST_P(Model, RandomProgramsMatchIt) {
  uint64_t first = 1;
  uint64_t count = GetParam() == UMA_CACHED ? 3 : 1;
  if (const char* seeds = std::getenv("UMA_TEST_SEEDS")) {
    char comma = 0;
    std::istringstream(seeds) >> first >> comma >> count;
  }
  for (uint64_t seed = first; seed < first + count; ++seed) run_program(seed, GetParam());
}

}  // namespace
}  // namespace uma::test
