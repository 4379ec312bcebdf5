#include "node/core/meter.h"

#include "topology/topology.h"

namespace uma::node {

Meter::Meter(const Topology& topology, Memory& memory) : memory_(memory) {
  for (const NodeSpec& node : topology.nodes) first_gpu_.push_back(first_gpu_.back() + node.gpus);
  group_bits_ = profile::group_bits(first_gpu_.back());
}

uma_status Meter::open(ChannelId channel, FabricAddress address, GrantKey key, uint64_t bytes,
                       Access access, std::byte*& data) {
  const uma_status status = memory_.open(channel, address, key, bytes, access, data);
  if (status == UMA_OK) {
    count_served(address.port(), access, bytes);
    ledger_.count(key, access, bytes);
  }
  return status;
}

void Meter::record(const Timing& timing) {
  const Duration length = Clock::now() - timing.start;
  ActivityCounters& counters = activities_[static_cast<size_t>(timing.activity)];
  counters.latency[profile::latency_bucket(to_seconds(length))] += timing.weight;
  counters.nanoseconds += length / 1ns * timing.weight;
  if (max_spans_ == 0) return;
  if (spans_.size() >= max_spans_) spans_.pop_front();
  spans_.push_back({timing, length});
  ++spans_made_;
}

void Meter::trace(size_t max_spans) {
  max_spans_ = max_spans;
  if (max_spans == 0) spans_ = {};
}

}  // namespace uma::node
