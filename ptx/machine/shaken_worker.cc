#include "ptx/machine/shaken_worker.h"

#include <numeric>
#include <thread>

namespace uma::ptx {
namespace {

// In accesses. A kernel has one of these, and each of its turns at most that many.
constexpr std::array<uint64_t, 4> kLongestQuanta{1, 4, 32, UINT32_MAX};
constexpr uint64_t kLongestSlice = 1024;
// After its nth turn, a kernel holds that warp with a chance of kHolds in n + kHoldOffset.
constexpr uint64_t kHolds = 2;
constexpr uint64_t kHoldOffset = 8;
// A hold ends when all others are held too, so only a kernel with few has long ones.
constexpr std::array<uint64_t, 4> kMostHolds{1, 1, 3, UINT64_MAX};
// A warp that polls another node needs this many to get an answer that is new, and to test it.
constexpr unsigned kQuietPasses = 3;
// Warps can wait for a later block, or for a kept store, in a way that does not look like waiting.
constexpr uint64_t kTurnsBeforeAdmission = 4096;
constexpr unsigned kMaxSlicesWithStores = 8;
constexpr uint32_t kMaxParkedWhenShaken = 256;

}  // namespace

ShakenWorker::ShakenWorker(Grid& grid, LateStores& stores, uint64_t seed)
    : Worker(grid, stores),
      stores_(stores),
      seed_(seed),
      draws_(seed, UINT64_MAX - 1),
      longest_quantum_(kLongestQuanta[draws_.below(kLongestQuanta.size())]),
      slice_(uint64_t{4} << draws_.below(7)) {
  holds_left_ = kMostHolds[draws_.below(kMostHolds.size())];
}

// Clusters start in any order among as many as the GPU has room for. Beyond that they keep their
// order, as on hardware, where scans that wait for earlier blocks count on it.
bool ShakenWorker::has_wave() {
  if (!wave_.empty()) return true;
  share_ = grid_.take_wave();
  wave_.resize(share_.end - share_.next);
  std::iota(wave_.begin(), wave_.end(), share_.next);
  if (draws_.below(4) != 0) draws_.shuffle(std::span(wave_));
  return !wave_.empty();
}

ShakenWorker::Seating ShakenWorker::start_next(Cluster& cluster) {
  start(cluster, wave_.back());
  wave_.pop_back();
  ++share_.next;
  turns_at_last_change_ = turns_;
  core_.may_be_waiting = false;
  Seating seating{{seed_, cluster.number}, {}};
  for (Block& block : cluster.blocks) {
    for (Warp& warp : block.warps)
      seating.seats.push_back({&warp, {1 + seating.draws.below(longest_quantum_)}});
  }
  seating.draws.shuffle(std::span(seating.seats));
  draw_next_turn(seating, seating.seats[0]);
  return seating;
}

// The rest of a wave needs no free place, since those that have started may be waiting for it.
bool ShakenWorker::admit(size_t clusters) {
  const size_t before = resident_.size();
  while (resident_.size() < before + clusters && grid_.take_place(!wave_.empty())) {
    if (!has_wave()) {
      grid_.give_place();
      break;
    }
    seatings_.push_back(start_next(*resident_.emplace_back(make_cluster())));
  }
  return resident_.size() > before;
}

void ShakenWorker::draw_next_turn(Seating& seating, Seat& seat) {
  seat.quantum = {1 + seating.draws.below(longest_quantum_)};
  if (seating.draws.below(++turns_ + kHoldOffset) >= kHolds || holds_left_ == 0) return;
  --holds_left_;
  const bool holds_block = seating.draws.below(2) == 0;
  for (Seat& other : seating.seats) {
    if (holds_block ? other.warp->block == seat.warp->block : &other == &seat)
      other.held_until = turns_ + kLongestHold;
  }
}

void ShakenWorker::run_seats(Cluster& cluster, Seating& seating, bool is_thorough, Round& round) {
  const uint32_t worked = round.worked;
  bool is_blocked = true;
  for (Seat& seat : seating.seats) {
    Warp& warp = *seat.warp;
    if (warp.alive == 0) continue;
    // A sleep lasts until a pass that the seed has chosen, which then waits for the clock.
    const bool sleeps = warp.wakes != kNever && seat.quantum.is_polling && !is_thorough;
    if (seat.held_until > turns_ || sleeps) {
      round.polling += sleeps ? 1 : 0;
      is_blocked = false;
      continue;
    }
    if (warp.wakes != kNever) std::this_thread::sleep_until(warp.wakes);
    running_ = &warp;
    const Turn turn = take_short_turn(warp, landed_, is_thorough, seat.quantum);
    is_blocked = is_blocked && turn == Turn::kBlocked;
    round.worked += turn == Turn::kWorked ? 1 : 0;
    round.polling += turn == Turn::kPolls ? 1 : 0;
    round.parked += turn != Turn::kWorked && warp.is_parked ? 1 : 0;
    if (turn == Turn::kWorked) draw_next_turn(seating, seat);
    if (turn == Turn::kPolls) seat.quantum.is_polling = true;
  }
  running_ = nullptr;
  if (is_blocked) throw_deadlock(cluster);
  if (round.worked != worked) seating.draws.shuffle(std::span(seating.seats));
}

Worker::Round ShakenWorker::run_pass(bool is_thorough) {
  Round round;
  for (size_t index = 0; index < resident_.size();) {
    Cluster& cluster = *resident_[index];
    run_seats(cluster, seatings_[index], is_thorough, round);
    if (cluster.live_threads != 0) {
      ++index;
    } else if (has_wave()) {
      seatings_[index++] = start_next(cluster);
    } else {
      resident_.erase(resident_.begin() + static_cast<ptrdiff_t>(index));
      seatings_.erase(seatings_.begin() + static_cast<ptrdiff_t>(index));
      grid_.give_place();
    }
  }
  return round;
}

bool ShakenWorker::end_first_hold() {
  uint64_t first = UINT64_MAX;
  for (const Seating& seating : seatings_) {
    for (const Seat& seat : seating.seats) {
      if (seat.held_until > turns_ && seat.warp->alive != 0)
        first = std::min(first, seat.held_until);
    }
  }
  if (first == UINT64_MAX) return false;
  stores_.give_way();
  for (Seating& seating : seatings_) {
    for (Seat& seat : seating.seats)
      seat.held_until = seat.held_until != first ? seat.held_until : 0;
  }
  return true;
}

// When no warp can go on. A held warp is the last to be let go, so that it misses the most.
bool ShakenWorker::let_more_go(const Round& round) {
  if (admit(round.polling != 0 ? resident_.size() : 1)) return true;
  if (!stores_.keeps_any()) return end_first_hold();
  stores_.release();
  return true;
}

void ShakenWorker::settle() {
  stores_.settle();
  landed_ = stores_.landed(0);
}

Worker::State ShakenWorker::end_slice() {
  slices_with_stores_ = stores_.keeps_any() ? slices_with_stores_ + 1 : 0;
  if (slices_with_stores_ % kMaxSlicesWithStores == 0) stores_.release();
  settle();
  slice_ = std::min(slice_ + slice_ / 4, kLongestSlice);
  return State::kWorking;
}

Worker::State ShakenWorker::work() {
  core_.refresh();
  core_.is_counting = false;
  if (turns_ == 0) admit(size_t{1} << draws_.below(4));
  const uint64_t first_turn = turns_;
  bool is_thorough = true;
  for (unsigned quiet_passes = 0; turns_ - first_turn < slice_;) {
    if (resident_.empty()) {
      stores_.release();
      settle();
      return State::kDone;
    }
    const Round round = run_pass(is_thorough);
    const bool was_thorough = std::exchange(is_thorough, false);
    if (round.worked != 0) {
      quiet_passes = 0;
      const size_t patience = core_.may_be_waiting ? 1 : resident_.size() * resident_.size();
      if (turns_ - turns_at_last_change_ > kTurnsBeforeAdmission * patience)
        admit(resident_.size());
    } else if (round.polling == 0 && round.parked != 0) {
      if (round.parked >= kMaxParkedWhenShaken || !admit(resident_.size())) settle();
    } else if ((round.parked != 0 || !was_thorough) && quiet_passes++ < kQuietPasses) {
      settle();
      is_thorough = true;
    } else if (let_more_go(round)) {
      ++turns_;
      quiet_passes = 0;
      settle();
    } else if (turns_ == first_turn) {
      settle();
      return core_.is_counting ? State::kCounting : State::kIdle;
    } else {
      break;
    }
  }
  return end_slice();
}

}  // namespace uma::ptx
