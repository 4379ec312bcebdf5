#include "node/profile/summary.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "protocol/profile/wall_clock.h"

namespace uma::node {
namespace {

using control::Json;

std::string name_of(size_t group) {
  if (group == Meter::kOtherMemory) return "memory";
  return group == Meter::kSwitches ? "switch" : std::to_string(group);
}

}  // namespace

Json summarize_ports(const Context& context) {
  Json ports = Json::array();
  for (unsigned device = 0; device < context.meter.ports().size(); ++device) {
    const auto& [operations, bytes] = context.meter.ports()[device];
    const bool is_gpu = device < context.topology.nodes[context.id].gpus;
    if (!is_gpu && bytes[Meter::kSent] + bytes[Meter::kReceived] == 0) continue;
    ports.push_back({{"port", PortId::of(context.id, device).value},
                     {"operations", operations},
                     {"bytes_sent", bytes[Meter::kSent]},
                     {"bytes_received", bytes[Meter::kReceived]}});
  }
  return ports;
}

Json summarize_operations(const Meter& meter) {
  Json operations = Json::object();
  for (size_t index = 0; index < kActivityNames.size(); ++index) {
    const Meter::ActivityCounters& counters = meter.activities()[index];
    if (counters.count == 0) continue;
    operations[kActivityNames[index]] = {{"count", counters.count}, {"bytes", counters.bytes}};
  }
  return operations;
}

Json summarize_latency(const Meter& meter) {
  Json latency = Json::object();
  for (size_t index = 0; index < kActivityNames.size(); ++index) {
    const Meter::ActivityCounters& counters = meter.activities()[index];
    std::vector<uint64_t> buckets(counters.latency.begin(), counters.latency.end());
    while (!buckets.empty() && buckets.back() == 0) buckets.pop_back();
    if (buckets.empty()) continue;
    latency[kActivityNames[index]] = {{"buckets", buckets}, {"nanoseconds", counters.nanoseconds}};
  }
  return latency;
}

Json summarize_traffic(const Meter& meter) {
  Json traffic = Json::object();
  const auto add = [&](size_t from, size_t to, uint64_t bytes) {
    if (bytes == 0) return;
    Json& cell = traffic[name_of(from)][name_of(to)];
    cell = bytes + (cell.is_null() ? 0 : cell.get<uint64_t>());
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

Json summarize_allocations(const Ledger& ledger, size_t limit) {
  Json allocations = Json::array();
  for (const Ledger::Entry* entry : ledger.busiest(limit)) {
    allocations.push_back({{"base", fmt::format("{:#x}", entry->extent.base.value)},
                           {"bytes", entry->extent.bytes},
                           {"port", entry->extent.address.port().value},
                           {"flags", entry->extent.flags},
                           {"name", entry->name},
                           {"freed", entry->freed},
                           {"accesses", entry->accesses},
                           {"bytes_read", entry->bytes_read},
                           {"bytes_written", entry->bytes_written}});
  }
  return allocations;
}

Json summarize_spans(const Meter& meter, uint64_t first) {
  const uint64_t wall_minus_steady =
      profile::wall_nanoseconds() - Clock::now().time_since_epoch() / 1ns;
  Json rows = Json::array();
  uint64_t number = meter.spans_made() - meter.spans().size();
  for (const auto& [timing, length] : meter.spans()) {
    if (number++ < first) continue;
    rows.push_back({timing.start.time_since_epoch() / 1ns + wall_minus_steady, length / 1ns,
                    kActivityNames[static_cast<size_t>(timing.activity)], timing.local.value,
                    timing.remote.value, timing.bytes});
  }
  return rows;
}

}  // namespace uma::node
