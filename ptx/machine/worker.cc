#include "ptx/machine/worker.h"

#include <fmt/core.h>

#include "ptx/machine/waits.h"

namespace uma::ptx {
namespace {

// Between two looks at the clock and at the caller.
constexpr uint32_t kTurnsInRun = 512;
// Over one cluster, before the next has its turn.
constexpr uint32_t kMaxPasses = 16;
// Enough to keep a link busy.
constexpr uint32_t kMaxParkedWarps = 1024;
// Warps can wait for a later block in a way that does not look like waiting.
constexpr Duration kAdmissionDelay = 20ms;
// A Watch can miss a change, so polling warps also run now and then. This much for each of them is
// about ten times what that costs.
constexpr Duration kThoroughDelay = 10us;

uint32_t volume(const Extent3& extent) { return extent[0] * extent[1] * extent[2]; }

Extent3 index_in(const Extent3& extent, uint64_t number) {
  if (number < extent[0]) return {static_cast<uint32_t>(number), 0, 0};
  const uint64_t row = number / extent[0];
  return {static_cast<uint32_t>(number % extent[0]), static_cast<uint32_t>(row % extent[1]),
          static_cast<uint32_t>(row / extent[1])};
}

}  // namespace

std::unique_ptr<Cluster> Worker::make_cluster() {
  const Launch& launch = grid_.launch;
  auto cluster = std::make_unique<Cluster>();
  cluster->blocks.resize(volume(launch.cluster));
  for (uint32_t rank = 0; Block & block : cluster->blocks) {
    block.cluster = cluster.get();
    block.rank = rank++;
    block.shared.resize((core_.shared_bytes + sizeof(RegisterLine) - 1) / sizeof(RegisterLine));
    block.shared_region = {kSharedWindow,
                           kSharedWindow + block.shared.size() * sizeof(RegisterLine),
                           reinterpret_cast<uint64_t>(block.shared.data()), Region::kDirect, true};
    block.warps = std::vector<Warp>((volume(launch.block) + kWarpSize - 1) / kWarpSize);
    for (uint32_t index = 0; Warp & warp : block.warps) {
      warp.core = &core_;
      warp.block = &block;
      warp.index = index++;
    }
  }
  return cluster;
}

bool Worker::has_share() {
  if (share_.next == share_.end) share_ = grid_.take_share();
  return share_.next != share_.end;
}

void Worker::start(Cluster& cluster, uint64_t number) {
  const Launch& launch = grid_.launch;
  const uint32_t threads = volume(launch.block);
  cluster.number = number;
  cluster.index = index_in(grid_.shape, cluster.number);
  cluster.live_threads = threads * cluster.blocks.size();
  for (Block& block : cluster.blocks) {
    block.index = index_in(launch.cluster, block.rank);
    for (size_t axis = 0; axis < block.index.size(); ++axis)
      block.index[axis] += cluster.index[axis] * launch.cluster[axis];
    block.live_warps = block.warps.size();
    // An arrival that nobody waited for may have left a barrier open.
    if (std::exchange(block.barriers_begun, 0) != 0) block.barriers = {};
    start_warps(block.warps, *launch.kernel->routine, threads);
  }
}

// It doubles them. The rest of its share needs no free place, since later blocks on other workers
// may have taken them all, and be waiting for it.
bool Worker::admit_more() {
  const size_t before = resident_.size();
  while (resident_.size() < std::max<size_t>(2 * before, 1) &&
         grid_.take_place(share_.next != share_.end)) {
    if (!has_share()) {
      grid_.give_place();
      break;
    }
    start(*resident_.emplace_back(make_cluster()), share_.next++);
  }
  return resident_.size() > before;
}

void Worker::run_cluster(Cluster& cluster, Round& round) {
  if (cluster.awaited > landed_) {
    round.parked += (cluster.live_threads + kWarpSize - 1) / kWarpSize;
    return;
  }
  const Round before = round;
  Batch first = UINT64_MAX;
  for (Block& block : cluster.blocks) {
    for (Warp& warp : block.warps) {
      if (warp.alive == 0) continue;
      running_ = &warp;
      const Turn turn = take_turn_(warp, landed_, is_thorough_);
      round.worked += turn == Turn::kWorked ? 1 : 0;
      if (warp.alive == 0) continue;
      round.polling += turn == Turn::kPolls ? 1 : 0;
      round.parked += turn == Turn::kParked ? 1 : 0;
      first = std::min(first, warp.is_parked ? warp.awaited : 0);
    }
  }
  running_ = nullptr;
  cluster.awaited = first != UINT64_MAX ? first : 0;
  if (round.worked == before.worked && round.polling == before.polling &&
      round.parked == before.parked) {
    throw_deadlock(cluster);
  }
}

void Worker::throw_deadlock(Cluster& cluster) {
  if (core_.journal != nullptr) core_.journal->report_deadlock(cluster);
  throw Fault{Fault::kDeadlock, fmt::format("kernel {} can never finish: {}",
                                            grid_.launch.kernel->name, describe_deadlock(cluster))};
}

Worker::Round Worker::run_round() {
  Round round;
  for (std::unique_ptr<Cluster>& cluster : resident_) {
    // It goes on for as long as it can, while its registers are in the CPU's cache.
    for (uint32_t pass = 1; cluster->live_threads != 0; ++pass) {
      const Round before = round;
      run_cluster(*cluster, round);
      if (round.worked == before.worked || pass == kMaxPasses) break;
      round = {round.worked, before.polling, before.parked};
    }
    if (cluster->live_threads != 0) continue;
    has_ended_a_cluster_ = true;
    busy_wait_.note_end_of_cluster();
    if (has_share()) {
      start(*cluster, share_.next++);
      // Among many, it would have left the CPU's cache by the next round.
      if (resident_.size() > 1) run_cluster(*cluster, round);
    } else {
      cluster.reset();
      grid_.give_place();
    }
  }
  std::erase(resident_, nullptr);
  return round;
}

// A request is answered whatever this GPU does, so waiting for it starves nobody.
void Worker::await_memory() {
  Batch first = UINT64_MAX;
  for (const std::unique_ptr<Cluster>& cluster : resident_) {
    if (cluster->awaited != 0) {
      first = std::min(first, cluster->awaited);
      continue;
    }
    for (const Block& block : cluster->blocks) {
      for (const Warp& warp : block.warps)
        first = warp.is_parked ? std::min(first, warp.awaited) : first;
    }
  }
  core_.memory.send();
  if (first != UINT64_MAX) landed_ = core_.memory.landed(first);
}

Worker::State Worker::work() {
  const bool is_remapped = core_.refresh();
  landed_ = core_.memory.landed();
  const TimePoint now = Clock::now();
  // Where nothing hints at a wait, the delay grows faster than the time that a cluster takes to
  // end.
  const size_t patience = core_.may_be_waiting ? 1 : resident_.size() * resident_.size();
  const bool is_stuck = !has_ended_a_cluster_ && now - last_change_ > kAdmissionDelay * patience;
  if (resident_.empty() || is_stuck) admit_more();
  if (std::exchange(has_ended_a_cluster_, false) || is_stuck) {
    last_change_ = now;
    core_.may_be_waiting = false;
  }
  is_thorough_ = is_remapped || now > next_thorough_;
  core_.is_counting = false;
  State state = State::kIdle;
  for (uint32_t turns = 0; turns < kTurnsInRun;) {
    // With no cluster and no place for one, the other workers will run the rest.
    if (resident_.empty()) {
      core_.finish(core_.memory.fence());
      return State::kDone;
    }
    const Round round = run_round();
    if (std::exchange(is_thorough_, false)) next_thorough_ = now + round.polling * kThoroughDelay;
    turns += round.worked + round.polling + round.parked;
    if (round.worked != 0) {
      state = State::kWorking;
      continue;
    }
    if ((round.polling != 0 || round.parked < kMaxParkedWarps) && admit_more()) continue;
    await_memory();
    if (round.polling != 0)
      return state == State::kIdle && core_.is_counting ? State::kCounting : state;
  }
  core_.memory.send();
  return State::kWorking;
}

Worker::State Worker::run() {
  try {
    const State state = work();
    if (core_.journal != nullptr) core_.journal->flush();
    if (state == State::kDone) return state;
    busy_wait_.after_run(state == State::kWorking);
    return busy_wait_.verdict() == BusyWait::Verdict::kRepeats && state == State::kWorking
               ? State::kIdle
               : state;
  } catch (LaneFault& thrown) {
    if (running_ != nullptr) running_->active = kLaneBit[thrown.lane];
    throw locate(std::move(thrown.fault));
  } catch (const Error& error) {
    throw locate({Fault::kIllegalInstruction, error.what()});
  } catch (Fault& fault) {
    throw fault.kind == Fault::kMemory ? at_thread(std::move(fault), core_.last_requester)
                                       : std::move(fault);
  }
}

Fault Worker::locate(Fault fault) const {
  if (running_ == nullptr || core_.running == nullptr) return at_thread(std::move(fault), {});
  return at_thread(std::move(fault), {running_->block->index,
                                      running_->index * kWarpSize + first_lane(running_->active),
                                      core_.running->place});
}

Fault Worker::at_thread(Fault fault, const Core::Requester& thread) const {
  const Launch& launch = grid_.launch;
  const std::string place =
      thread.place == nullptr
          ? ""
          : fmt::format(", block {}, thread {}, at {}", text_of(thread.block),
                        text_of(index_in(launch.block, thread.thread)), thread.place->text());
  fault.sentence = fmt::format("kernel {}{}: {}", launch.kernel->name, place, fault.sentence);
  return fault;
}

TimePoint Worker::next_wake() const {
  TimePoint first = kNever;
  for (const std::unique_ptr<Cluster>& cluster : resident_) {
    for (const Block& block : cluster->blocks) {
      for (const Warp& warp : block.warps) first = std::min(first, warp.wakes);
    }
  }
  return first;
}

std::vector<std::string> Worker::describe_waits(size_t most) {
  std::vector<std::string> sentences =
      may_be_waiting() ? busy_wait_.sentences() : ptx::describe_waits(resident_, most);
  sentences.resize(std::min(sentences.size(), most));
  const uint64_t unstarted =
      (grid_.untaken() + share_.end - share_.next) * volume(grid_.launch.cluster);
  if (unstarted != 0)
    sentences.push_back(fmt::format("{} blocks have no room to start", unstarted));
  for (std::string& sentence : sentences)
    sentence = fmt::format("in kernel {:.48}: {}", grid_.launch.kernel->name, sentence);
  return sentences;
}

}  // namespace uma::ptx
