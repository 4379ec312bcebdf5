#include "ptx/machine/busy_wait.h"

#include <algorithm>
#include <string_view>

#include "ptx/machine/waits.h"

namespace uma::ptx {
namespace {

constexpr Duration kShortestRest = 100ms;
constexpr Duration kLongestRest = 2s;
// A look ends after the first if nothing has been read, and after the second in any case.
constexpr uint32_t kRunsToRead = 16;
constexpr uint32_t kMaxRuns = 128;
constexpr uint32_t kQuietRuns = 8;
// More than the places at which a wait's run can end.
constexpr size_t kMaxStates = 32;

class Digest {
 public:
  void add(uint64_t word) { value_ = (std::rotl(value_, 29) ^ word) * 0x9E37'79B9'7F4A'7C15; }
  void add(const void* data, size_t bytes) {
    add(std::hash<std::string_view>{}({static_cast<const char*>(data), bytes}));
  }
  uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 0;
};

uint64_t state_of(const Cluster& cluster) {
  Digest digest;
  for (const Block& block : cluster.blocks) {
    digest.add(block.shared.data(), block.shared.size() * sizeof(RegisterLine));
    for (const Warp& warp : block.warps) {
      for (const Path& path : std::span(warp.paths).first(warp.path_count)) {
        digest.add(reinterpret_cast<uint64_t>(path.next));
        digest.add(path.lanes);
      }
      for (const std::unique_ptr<Frame>& frame : warp.frames)
        digest.add(frame->registers.get(), frame->register_lines * sizeof(RegisterLine));
      digest.add(warp.stack.all().data(), warp.stack.all().size_bytes());
    }
  }
  return digest.value();
}

// The loads and the sleeps that its warps wait for; 0 if there are none.
uint64_t awaited_by(const Cluster& cluster) {
  uint64_t sum = 0;
  for (const Block& block : cluster.blocks) {
    for (const Warp& warp : block.warps) {
      sum += warp.awaited;
      if (warp.wakes != kNever) sum += static_cast<uint64_t>(warp.wakes.time_since_epoch() / 1ns);
    }
  }
  return sum;
}

uint64_t population_of(std::span<const std::unique_ptr<Cluster>> clusters) {
  Digest digest;
  for (const std::unique_ptr<Cluster>& cluster : clusters) digest.add(cluster->number + 1);
  return digest.value();
}

}  // namespace

// False once it has been in too many. One that has not moved since the last time proves nothing.
bool BusyWait::History::take(const Cluster& cluster) {
  const uint64_t awaits = awaited_by(cluster);
  if (repeats || (std::exchange(awaited, awaits) == awaits && awaits != 0)) return true;
  const uint64_t state = state_of(cluster);
  repeats = std::ranges::find(states, state) != states.end();
  states.push_back(state);
  return repeats || states.size() < kMaxStates;
}

void BusyWait::after_run(bool has_worked) {
  const bool is_interested = is_looking_ || verdict_ != Verdict::kNone;
  const bool has_lost_cluster = std::exchange(has_lost_cluster_, false);
  if (!has_worked && !is_interested) return;
  const TimePoint now = Clock::now();
  if (next_look_ == TimePoint{}) next_look_ = now + kShortestRest;
  if (has_worked) last_work_ = now;
  // Warps that only poll or sleep say so themselves.
  if (is_interested && (has_lost_cluster || population_of(clusters_) != population_ ||
                        now - last_work_ > kShortestRest))
    return conclude(Verdict::kNone, now);
  if (verdict_ == Verdict::kRepeats && (readings_.news() != news_ || has_written()))
    return conclude(Verdict::kNone, now);
  if (!has_worked) return;
  if (verdict_ == Verdict::kRepeats) {
    // A loop may be left by what a weak load has seen.
    const bool has_read = std::exchange(repeats_, readings_.repeats()) != readings_.repeats();
    unread_runs_ = has_read ? 0 : unread_runs_ + 1;
    if (unread_runs_ == kRunsToRead) return conclude(Verdict::kNone, now);
  }
  if (is_looking_) return look(now);
  if (now >= next_look_) begin_look();
}

// While the clusters repeat, readings are kept, so that the first new one ends the verdict.
void BusyWait::begin_look() {
  is_looking_ = true;
  runs_ = quiet_runs_ = 0;
  histories_.assign(clusters_.size(), {});
  population_ = population_of(clusters_);
  core_.readings = &readings_;
  for (const std::unique_ptr<Cluster>& cluster : clusters_) {
    for (Block& block : cluster->blocks) {
      for (Warp& warp : block.warps) warp.has_written_globally = false;
    }
  }
}

void BusyWait::look(TimePoint now) {
  ++runs_;
  quiet_runs_ = std::exchange(news_, readings_.news()) == readings_.news() ? quiet_runs_ + 1 : 0;
  const bool rereads = quiet_runs_ >= kQuietRuns && news_ != 0 && readings_.repeats() >= 2 * news_;
  if (runs_ == kMaxRuns || (runs_ == kRunsToRead && news_ == 0) || news_ > Readings::kMaxKept)
    return conclude(rereads ? Verdict::kRereads : Verdict::kNone, now);
  if (!rereads) return;
  if (has_written()) return conclude(Verdict::kRereads, now);
  // The first cluster goes alone, so that a kernel at work pays for only one.
  const size_t count = histories_[0].repeats ? clusters_.size() : 1;
  for (size_t index = 0; index < count; ++index) {
    if (!histories_[index].take(*clusters_[index])) return conclude(Verdict::kRereads, now);
  }
  if (std::ranges::all_of(histories_, &History::repeats)) conclude(Verdict::kRepeats, now);
}

bool BusyWait::has_written() const {
  return std::ranges::any_of(clusters_, [](const std::unique_ptr<Cluster>& cluster) {
    return std::ranges::any_of(cluster->blocks, [](const Block& block) {
      return std::ranges::any_of(block.warps, &Warp::has_written_globally);
    });
  });
}

void BusyWait::conclude(Verdict verdict, TimePoint now) {
  if (std::exchange(verdict_, verdict) == Verdict::kNone || verdict == Verdict::kNone) since_ = now;
  is_looking_ = false;
  unread_runs_ = 0;
  next_look_ = now + std::clamp((now - since_) / 4, kShortestRest, kLongestRest);
  sentences_.clear();
  if (verdict != Verdict::kNone)
    sentences_ = describe_rereading(readings_.entries(), verdict == Verdict::kRepeats);
  if (verdict == Verdict::kRepeats) return;
  core_.readings = nullptr;
  readings_.clear();
  news_ = 0;
}

}  // namespace uma::ptx
