// Counts what a node's programs ask of the fabric. Counting is a few increments; only sampled
// operations read the clock, unless a trace is being taken. node/profile reports it all.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>

#include "base/clock.h"
#include "node/core/ledger.h"
#include "protocol/profile/groups.h"
#include "protocol/profile/latency.h"
#include "protocol/profile/sampling.h"

namespace uma {
struct Topology;
}

namespace uma::node {

enum class Activity : uint8_t {
  kLoad,  // of up to kMaxWordBytes, as is kStore
  kStore,
  kAtomic,
  kPostedStore,
  kFill,
  kGet,
  kPut,
  kCollective,  // one rank's part in one round
  kMulticast,
  kMigration,
  kFence,
  kQuiet,
};
inline constexpr std::array kActivityNames{"load",      "store",     "atomic", "posted_store",
                                           "fill",      "get",       "put",    "collective",
                                           "multicast", "migration", "fence",  "quiet"};
inline constexpr size_t kMaxWordBytes = 64;
// The other end of collectives and multicast.
inline constexpr PortId kSwitchPort = PortId::of(kSwitchNode);

// One operation, from Meter::begin() to Meter::end().
struct Timing {
  TimePoint start;  // left at zero if it is not timed
  uint64_t bytes = 0;
  PortId local;
  PortId remote;
  uint32_t weight = 0;
  Activity activity{};

  explicit operator bool() const { return start != TimePoint{}; }
};

// As a Memory it stands before the home's, and counts what other ports do to it.
class Meter final : public Memory {
 public:
  // Places in the traffic map, after the groups of GPUs.
  static constexpr size_t kOtherMemory = profile::kMaxGroups;
  static constexpr size_t kSwitches = profile::kMaxGroups + 1;
  enum Direction : uint8_t { kSent, kReceived };

  struct ActivityCounters {
    uint64_t count = 0;
    uint64_t bytes = 0;
    uint64_t begun = 0;
    uint64_t nanoseconds = 0;  // of all that `latency` stands for
    std::array<uint64_t, profile::kLatencyBuckets> latency{};
  };
  struct PortCounters {
    uint64_t operations = 0;  // that it asked for
    std::array<uint64_t, 2> bytes{};
  };
  // What one group with ports on this node asked for, by Direction and the other end.
  using Row = std::array<std::array<uint64_t, kSwitches + 1>, 2>;
  struct Span {
    Timing timing;
    Duration length;
  };

  Meter(const Topology& topology, Memory& memory);

  // One operation that `local`, a port of this node, asks for. It moves `bytes` in `direction`.
  void count(Activity activity, PortId local, Direction direction, PortId remote, uint64_t bytes) {
    count(activity, local);
    add_bytes(activity, local, direction, remote, bytes);
  }
  void count(Activity activity, PortId local) {
    ++activities_[static_cast<size_t>(activity)].count;
    ++ports_[local.device()].operations;
  }
  void add_bytes(Activity activity, PortId local, Direction direction, PortId remote,
                 uint64_t bytes) {
    activities_[static_cast<size_t>(activity)].bytes += bytes;
    ports_[local.device()].bytes[direction] += bytes;
    std::unique_ptr<Row>& row = rows_[group_of(local)];
    if (!row) [[unlikely]]
      row = std::make_unique<Row>();
    (*row)[direction][group_of(remote)] += bytes;
  }
  // The other end of such an operation: `port`, of this node, gave or took bytes unasked.
  void count_served(PortId port, Access access, uint64_t bytes) {
    ports_[port.device()].bytes[access == Access::kRead ? kSent : kReceived] += bytes;
  }
  uma_status open(ChannelId channel, FabricAddress address, GrantKey key, uint64_t bytes,
                  Access access, std::byte*& data) override;
  EndedOwner ended_owner(GrantKey key) const override { return memory_.ended_owner(key); }

  Timing begin(Activity activity, PortId local, PortId remote, uint64_t bytes) {
    const uint32_t weight =
        profile::sample_weight(activities_[static_cast<size_t>(activity)].begun++);
    if (weight == 0 && max_spans_ == 0) return {};
    return {Clock::now(), bytes, local, remote, weight, activity};
  }
  // For an operation that succeeded.
  void end(const Timing& timing) {
    if (timing) record(timing);
  }
  // Puts a sentence on the fabric's timeline of faults.
  std::function<void(std::string_view kind, std::string_view sentence)> note_fault;

  Ledger& ledger() { return ledger_; }
  const auto& activities() const { return activities_; }
  const auto& ports() const { return ports_; }
  const auto& rows() const { return rows_; }

  // Keeps the last `max_spans` operations from now on; 0 stops that.
  void trace(size_t max_spans);
  const std::deque<Span>& spans() const { return spans_; }
  uint64_t spans_made() const { return spans_made_; }

 private:
  size_t group_of(PortId port) const {
    const size_t node = port.node();
    if (node + 1 >= first_gpu_.size()) return kSwitches;
    const uint32_t gpu = first_gpu_[node] + port.device();
    return gpu < first_gpu_[node + 1] ? gpu >> group_bits_ : kOtherMemory;
  }
  void record(const Timing& timing);

  Memory& memory_;
  std::vector<uint32_t> first_gpu_{0};  // by node, and then the total
  unsigned group_bits_;
  Ledger ledger_;
  std::array<ActivityCounters, kActivityNames.size()> activities_{};
  std::array<PortCounters, size_t{1} << kDeviceBits> ports_{};
  std::array<std::unique_ptr<Row>, kSwitches + 1> rows_;
  size_t max_spans_ = 0;
  uint64_t spans_made_ = 0;
  std::deque<Span> spans_;
};

}  // namespace uma::node
