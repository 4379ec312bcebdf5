#include "ptx/machine/waits.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace uma::ptx {
namespace {

constexpr size_t kMaxPlacesOfDeadlock = 4;

// The warps that wait in one way at one line, and the first of them.
struct Crowd {
  enum Way : uint8_t { kSpins, kAtMeeting, kAtBarrier, kAtClusterBarrier };

  Way way;
  const SourcePlace* place;
  const Warp* first;
  Lanes lanes;
  size_t warps = 1;
};

void join(std::vector<Crowd>& crowds, const Crowd& one) {
  const auto crowd = std::ranges::find_if(
      crowds, [&](const Crowd& each) { return each.way == one.way && each.place == one.place; });
  if (crowd == crowds.end()) {
    crowds.push_back(one);
  } else if (crowd->first != one.first) {
    ++crowd->warps;
  }
}

void add_waits(std::vector<Crowd>& crowds, const Cluster& cluster) {
  for (const Block& block : cluster.blocks) {
    for (const Warp& warp : block.warps) {
      for (const Path& path : std::span(warp.paths).first(warp.path_count)) {
        const Crowd::Way way =
            (path.lanes & warp.at_barrier) != 0        ? Crowd::kAtBarrier
            : (path.lanes & warp.meeting.waiting) != 0 ? Crowd::kAtMeeting
            : warp.poll.last().instruction == nullptr && (path.lanes & warp.at_cluster_barrier) != 0
                ? Crowd::kAtClusterBarrier
                : Crowd::kSpins;
        const Instruction* polled = way == Crowd::kSpins ? warp.poll.last().instruction : nullptr;
        join(crowds, {way, (polled != nullptr ? polled : path.next)->place, &warp, path.lanes});
      }
    }
  }
}

std::string describe_spin(const Poll::Reading& reading) {
  if (reading.instruction == nullptr) return "";
  if (reading.address == 0) return " on the clock";
  const std::string word =
      reading.address - kSharedWindow < kWindowBytes
          ? fmt::format("offset {} of shared memory", reading.address % kMaxSharedBytes)
          : fmt::format("{:#x}", reading.address);
  return fmt::format(" on {}, which holds {}", word, reading.value);
}

std::string name_of(const Warp& first, size_t warps) {
  return fmt::format("warp {} of block {}{}", first.index, text_of(first.block->index),
                     warps > 1 ? fmt::format(", like {} more,", warps - 1) : "");
}

std::string name_of(const SourcePlace* place) {
  const std::string text = place != nullptr ? place->text() : "?";
  return text.substr(text.rfind('/') + 1);
}

std::string describe(const Crowd& crowd) {
  const Warp& warp = *crowd.first;
  const std::string who = name_of(warp, crowd.warps);
  const std::string place = name_of(crowd.place);
  if (crowd.way == Crowd::kSpins)
    return fmt::format("{} spins at {}{}", who, place, describe_spin(warp.poll.last()));
  if (crowd.way == Crowd::kAtClusterBarrier)
    return fmt::format("{} is at the cluster's barrier at {}", who, place);
  if (crowd.way == Crowd::kAtMeeting) {
    return fmt::format("{} has lanes {:#010x} at {}, whose mask names lanes {:#010x} too", who,
                       crowd.lanes, place,
                       warp.meeting.members[first_lane(crowd.lanes)] & warp.alive & ~crowd.lanes);
  }
  const auto barrier =
      std::ranges::find_if(warp.held, [&](Lanes held) { return (held & crowd.lanes) != 0; });
  return fmt::format("{} is at barrier {} at {}", who, barrier - warp.held.begin(), place);
}

std::vector<std::string> describe_all(std::vector<Crowd> crowds, size_t most) {
  std::ranges::stable_sort(crowds, {}, &Crowd::way);
  std::vector<std::string> sentences;
  for (const Crowd& crowd : std::span(crowds).first(std::min(most, crowds.size())))
    sentences.push_back(describe(crowd));
  return sentences;
}

}  // namespace

std::string text_of(const Extent3& index) {
  return fmt::format("({},{},{})", index[0], index[1], index[2]);
}

std::vector<std::string> describe_waits(std::span<const std::unique_ptr<Cluster>> clusters,
                                        size_t most) {
  std::vector<Crowd> crowds;
  for (const std::unique_ptr<Cluster>& cluster : clusters) add_waits(crowds, *cluster);
  return describe_all(std::move(crowds), most);
}

std::vector<std::string> describe_rereading(std::span<const Readings::Entry> entries, bool is_all) {
  struct Line {
    const SourcePlace* place;
    Readings::Entry first;
    std::set<const Warp*> warps;
  };
  std::vector<Line> lines;
  for (const Readings::Entry& entry : entries) {
    const SourcePlace* place = entry.reading.instruction->place;
    auto line = std::ranges::find(lines, place, &Line::place);
    if (line == lines.end()) line = lines.insert(line, {place, entry});
    // A word may have changed as the look began.
    if (entry.warp == line->first.warp) line->first = entry;
    line->warps.insert(entry.warp);
  }
  std::vector<std::string> sentences;
  sentences.reserve(lines.size());
  for (const auto& [place, first, warps] : lines) {
    sentences.push_back(fmt::format("{} spins at {}{}{}", name_of(*first.warp, warps.size()),
                                    name_of(place), describe_spin(first.reading),
                                    is_all ? "" : ", while the kernel counts or works on"));
  }
  return sentences;
}

std::string describe_deadlock(const Cluster& cluster) {
  std::vector<Crowd> crowds;
  add_waits(crowds, cluster);
  std::string text;
  for (const std::string& sentence : describe_all(std::move(crowds), kMaxPlacesOfDeadlock))
    text += (text.empty() ? "" : "; ") + sentence;
  return text;
}

}  // namespace uma::ptx
