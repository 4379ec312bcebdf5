#include "node/profile/summary.h"

#include <fmt/core.h>

#include "base/wall_clock.h"

namespace uma::node {
namespace {

std::string name_of(size_t group) {
  if (group == Meter::kOtherMemory) return "memory";
  return group == Meter::kSwitches ? "switch" : std::to_string(group);
}

}  // namespace

std::vector<messages::PortTraffic> summarize_ports(const Context& context) {
  std::vector<messages::PortTraffic> ports;
  for (unsigned device = 0; device < context.meter.ports().size(); ++device) {
    const auto& [operations, bytes] = context.meter.ports()[device];
    const bool is_gpu = device < context.topology.nodes[context.id].gpus;
    if (!is_gpu && bytes[Meter::kSent] + bytes[Meter::kReceived] == 0) continue;
    ports.push_back(
        {PortId::of(context.id, device), operations, bytes[Meter::kSent], bytes[Meter::kReceived]});
  }
  return ports;
}

std::map<std::string, messages::OperationCount> summarize_operations(const Meter& meter) {
  std::map<std::string, messages::OperationCount> operations;
  for (size_t index = 0; index < kActivityNames.size(); ++index) {
    const Meter::ActivityCounters& counters = meter.activities()[index];
    if (counters.count == 0) continue;
    operations[std::string(kActivityNames[index])] = {counters.count, counters.bytes};
  }
  return operations;
}

std::map<std::string, messages::Latency> summarize_latency(const Meter& meter) {
  std::map<std::string, messages::Latency> latency;
  for (size_t index = 0; index < kActivityNames.size(); ++index) {
    const Meter::ActivityCounters& counters = meter.activities()[index];
    std::vector<uint64_t> buckets(counters.latency.begin(), counters.latency.end());
    while (!buckets.empty() && buckets.back() == 0) buckets.pop_back();
    if (buckets.empty()) continue;
    latency[std::string(kActivityNames[index])] = {buckets, counters.nanoseconds};
  }
  return latency;
}

messages::Traffic summarize_traffic(const Meter& meter) {
  messages::Traffic traffic;
  const auto add = [&](size_t from, size_t to, uint64_t bytes) {
    if (bytes != 0) traffic[name_of(from)][name_of(to)] += bytes;
  };
  for (size_t own = 0; own < meter.rows().size(); ++own) {
    const Meter::Row* row = meter.rows()[own].get();
    for (size_t other = 0; row != nullptr && other < meter.rows().size(); ++other) {
      add(own, other, (*row)[Meter::kSent][other]);
      add(other, own, (*row)[Meter::kReceived][other]);
    }
  }
  return traffic;
}

std::vector<messages::AllocationUse> summarize_allocations(const Ledger& ledger, size_t limit) {
  std::vector<messages::AllocationUse> allocations;
  for (const Ledger::Entry* entry : ledger.busiest(limit)) {
    allocations.push_back({.base = fmt::format("{:#x}", entry->extent.base.value),
                           .bytes = entry->extent.bytes,
                           .port = entry->extent.address.port(),
                           .flags = entry->extent.flags,
                           .name = entry->name,
                           .freed = entry->freed,
                           .accesses = entry->accesses,
                           .bytes_read = entry->bytes_read,
                           .bytes_written = entry->bytes_written});
  }
  return allocations;
}

std::vector<messages::Span> summarize_spans(const Meter& meter, uint64_t first) {
  const uint64_t wall_minus_steady = wall_nanoseconds() - Clock::now().time_since_epoch() / 1ns;
  std::vector<messages::Span> rows;
  uint64_t number = meter.spans_made() - meter.spans().size();
  for (const auto& [timing, length] : meter.spans()) {
    if (number++ < first) continue;
    rows.emplace_back(timing.start.time_since_epoch() / 1ns + wall_minus_steady, length / 1ns,
                      kActivityNames[static_cast<size_t>(timing.activity)], timing.local,
                      timing.remote, timing.bytes);
  }
  return rows;
}

}  // namespace uma::node
