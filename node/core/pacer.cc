#include "node/core/pacer.h"

#include <algorithm>

namespace uma::node {
namespace {

// How far ahead of a wire's clock its senders may run, which rides out their scheduling, and how
// much memory that may take when the wire is fast.
constexpr Duration kLead = 8ms;
constexpr size_t kMaxHeldBytes = 16 * kMiB;

}  // namespace

Pacer::Pacer(Loop& loop, const Topology& topology, NodeId node)
    : loop_(loop), wires_(topology.nodes[node].gpus + 1), timer_(loop, [this] { run_due(); }) {
  if (topology.dilate <= 0) return;
  const TierSpec& tier = topology.profile[Tier::kPeerHbm];
  one_way_ = std::max<Duration>(from_seconds(tier.latency_ns * 1e-9 * topology.dilate / 2), 1ns);
  bytes_per_second_ = tier.bytes_per_second / topology.dilate;
}

TimePoint Pacer::book(unsigned wire, Direction direction, size_t bytes) {
  Wire& booked = wires_[wire];
  TimePoint& free_at = booked.free_at[direction];
  free_at =
      std::max(free_at, loop_.now()) + from_seconds(static_cast<double>(bytes) / bytes_per_second_);
  return booked.last_arrival = std::max(booked.last_arrival, free_at + one_way_);
}

void Pacer::at(TimePoint time, size_t bytes, std::function<void()> work) {
  held_bytes_ += bytes;
  held_.emplace(time, Held{bytes, std::move(work)});
  timer_.set(held_.begin()->first);
}

void Pacer::run_due() {
  while (!held_.empty() && held_.begin()->first <= loop_.now()) {
    const auto due = held_.extract(held_.begin());
    held_bytes_ -= due.mapped().bytes;
    due.mapped().work();
  }
  if (!held_.empty()) timer_.set(held_.begin()->first);
  if (on_progress_) on_progress_();
}

bool Pacer::has_room(unsigned wire) const {
  return held_bytes_ < kMaxHeldBytes &&
         wires_[wire].last_arrival <= loop_.now() + 2 * one_way_ + kLead;
}

}  // namespace uma::node
