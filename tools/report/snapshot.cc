#include "tools/report/snapshot.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/failure.h"
#include "protocol/profile/groups.h"
#include "protocol/profile/latency.h"
#include "protocol/program/devices.h"
#include "topology/quantity.h"

namespace uma::tools {
namespace {

using Json = nlohmann::json;

// Null, which is as good as an empty list, if it is not there.
const Json& part(const Json& object, const std::string& key) {
  static const Json nothing;
  const auto found = object.find(key);
  return found == object.end() ? nothing : *found;
}

template <class T = uint64_t>
T value(const Json& object, const std::string& key) {
  const Json& found = part(object, key);
  return found.is_null() ? T{} : found.get<T>();
}

void require(bool condition, const char* what) {
  if (!condition) throw Failure(UMA_ERROR_INVALID_ARGUMENT, fmt::format("its {} is damaged", what));
}

Snapshot::Node read_node(const Json& entry, NodeId id, unsigned first_gpu) {
  Snapshot::Node node{.id = id,
                      .state = value<std::string>(entry, "state"),
                      .host = value<std::string>(entry, "host"),
                      .rack = value<unsigned>(entry, "rack"),
                      .clique = value<unsigned>(entry, "clique"),
                      .gpus = value<unsigned>(entry, "gpus"),
                      .first_gpu = first_gpu,
                      .programs = value(entry, "programs"),
                      .traps = value(entry, "traps")};
  require(node.gpus <= kMaxGpusPerNode, "list of nodes");
  for (unsigned gpu = 0; gpu < node.gpus; ++gpu) node.ports.push_back({PortId::of(id, gpu)});
  for (const Json& counters : part(entry, "ports")) {
    const PortId port{value<uint32_t>(counters, "port")};
    (port.device() < node.gpus ? node.ports[port.device()] : node.ports.emplace_back()) = {
        port, value(counters, "operations"), value(counters, "bytes_sent"),
        value(counters, "bytes_received")};
  }
  for (const Json& device : part(entry, "devices")) {
    const PortId wanted{value<uint32_t>(device, "port")};
    const auto port = std::ranges::find(node.ports, wanted, &Snapshot::Port::id);
    if (port == node.ports.end()) continue;
    port->used_bytes = value(device, "used_bytes");
    port->capacity_bytes = value(device, "capacity_bytes");
  }
  for (const Json& link : part(entry, "links")) {
    node.links.push_back({value<unsigned>(link, "plane"), value<bool>(link, "up"),
                          value(link, "packets_sent"), value(link, "packets_received"),
                          value(link, "bytes_sent"), value(link, "bytes_received"),
                          value(link, "retransmits"), value(link, "crc_errors")});
  }
  return node;
}

Snapshot::Switch read_switch(const Json& entry) {
  Snapshot::Switch read{value<unsigned>(entry, "plane"),    value<unsigned>(entry, "rack"),
                        value<std::string>(entry, "state"), value(entry, "packets_forwarded"),
                        value(entry, "bytes_forwarded"),    value(entry, "collective_bytes")};
  for (const Json& port : part(entry, "ports")) read.queued_bytes += value(port, "queued_bytes");
  return read;
}

std::map<std::string, Snapshot::Operation> read_operations(const Json& profile) {
  std::map<std::string, Snapshot::Operation> operations;
  for (const auto& item : part(profile, "operations").items()) {
    if (value(item.value(), "count") == 0) continue;
    const Json& latency = part(part(profile, "latency"), item.key());
    operations[item.key()] = {value(item.value(), "count"), value(item.value(), "bytes"),
                              value(latency, "nanoseconds"),
                              value<std::vector<uint64_t>>(latency, "buckets")};
    require(operations[item.key()].latency.size() <= profile::kLatencyBuckets, "histogram");
  }
  return operations;
}

std::vector<Snapshot::Flow> read_traffic(const Json& traffic, unsigned groups) {
  const auto end_of = [groups](const std::string& key) {
    if (key == "memory") return Snapshot::Flow::kOtherMemory;
    if (key == "switch") return Snapshot::Flow::kSwitches;
    const uint64_t group = parse_whole(key).value_or(groups);
    require(group < groups, "traffic map");
    return static_cast<int>(group);
  };
  std::vector<Snapshot::Flow> flows;
  for (const auto& row : traffic.items()) {
    for (const auto& cell : row.value().items()) {
      if (cell.value() != 0) flows.push_back({end_of(row.key()), end_of(cell.key()), cell.value()});
    }
  }
  return flows;
}

std::vector<Snapshot::Allocation> read_allocations(const Json& list) {
  std::map<std::pair<std::string, std::string>, Snapshot::Allocation> by_name;
  for (const Json& entry : list) {
    const auto name = value<std::string>(entry, "name");
    const auto base = value<std::string>(entry, "base");
    const Snapshot::Allocation first{name, base, PortId{value<uint32_t>(entry, "port")},
                                     value<unsigned>(entry, "flags")};
    auto& sum = by_name.try_emplace({name, name.empty() ? base : ""}, first).first->second;
    ++sum.pieces;
    sum.bytes += value(entry, "bytes");
    sum.accesses += value(entry, "accesses");
    sum.read += value(entry, "bytes_read");
    sum.written += value(entry, "bytes_written");
  }
  std::vector<Snapshot::Allocation> allocations;
  for (auto& [key, sum] : by_name) {
    if (sum.accesses != 0 || !sum.name.empty()) allocations.push_back(std::move(sum));
  }
  std::ranges::stable_sort(allocations, std::greater{},
                           [](const auto& sum) { return sum.read + sum.written; });
  return allocations;
}

std::vector<Snapshot::KernelLine> read_kernel_lines(const Json& kernels) {
  std::vector<Snapshot::KernelLine> lines;
  for (const auto& kernel : kernels.items()) {
    for (const auto& item : kernel.value().items()) {
      const Snapshot::KernelLine line{kernel.key(), item.key(), value(item.value(), "bytes_read"),
                                      value(item.value(), "bytes_written")};
      if (line.read != 0 || line.written != 0) lines.push_back(line);
    }
  }
  std::ranges::stable_sort(lines, std::greater{},
                           [](const auto& line) { return line.read + line.written; });
  return lines;
}

std::vector<Snapshot::Fault> read_faults(const Json& list) {
  std::vector<Snapshot::Fault> faults;
  for (const Json& entry : list) {
    faults.push_back({value<std::string>(entry, "kind"), value<std::string>(entry, "sentence"),
                      value(entry, "time_us"), value(entry, "lasts_us"), value(entry, "count"),
                      entry.value("node", -1)});
  }
  std::ranges::stable_sort(faults, {}, &Snapshot::Fault::time_us);
  return faults;
}

// A counter that is lower than before has started again.
void subtract_all(Json& later, const Json& earlier) {
  if (later.is_object()) {
    for (const auto& item : later.items()) subtract_all(item.value(), part(earlier, item.key()));
  } else if (later.is_array() && earlier.is_array()) {
    for (size_t index = 0; index < std::min(later.size(), earlier.size()); ++index) {
      subtract_all(later[index], earlier[index]);
    }
  } else if (later.is_number() && earlier.is_number() && later >= earlier) {
    later = later.get<uint64_t>() - earlier.get<uint64_t>();
  }
}

// Pairs the entries of two lists that agree under `key` and in their epoch.
void subtract_lists(Json& later, const Json& earlier, const char* key) {
  constexpr std::array kCounters{"bytes_",      "packets_",   "frames_",  "collective_", "traps",
                                 "retransmits", "crc_errors", "accesses", "operations"};
  std::map<Json, const Json*> before;
  for (const Json& entry : earlier) before[part(entry, key)] = &entry;
  for (Json& entry : later) {
    const Json* old = before[part(entry, key)];
    if (old == nullptr || part(*old, "epoch") != part(entry, "epoch")) continue;
    for (const auto& item : entry.items()) {
      const std::string& name = item.key();
      if (name == "links" || name == "ports") {
        const char* inner = name == "links" ? "plane" : entry.contains("id") ? "port" : "node";
        subtract_lists(item.value(), part(*old, name), inner);
      } else if (std::ranges::any_of(kCounters,
                                     [&](auto start) { return name.starts_with(start); })) {
        subtract_all(item.value(), part(*old, name));
      }
    }
  }
}

}  // namespace

Snapshot::Snapshot(const Json& status) {
  const Json& topology = part(status, "topology");
  name = value<std::string>(topology, "name");
  trunks = value<decltype(trunks)>(topology, "trunks");
  medium = value<std::string>(status.at("manager"), "medium");
  time_us = value(status, "time_us");
  for (const Json& entry : status.at("nodes")) {
    const size_t id = entry.at("id");
    require(id >= nodes.size() && id < kMaxNodes, "list of nodes");
    while (nodes.size() < id) nodes.push_back({static_cast<NodeId>(nodes.size()), "absent"});
    gpus += nodes.emplace_back(read_node(entry, static_cast<NodeId>(nodes.size()), gpus)).gpus;
  }
  for (const Json& entry : status.at("switches")) switches.push_back(read_switch(entry));

  const Json& profile = part(status, "profile");
  gpus_per_group = std::max(value<unsigned>(profile, "gpus_per_group"), 1U);
  require(groups() <= profile::kMaxGroups, "traffic map");
  operations = read_operations(profile);
  traffic = read_traffic(part(profile, "traffic"), groups());
  allocations = read_allocations(part(status, "allocations"));
  sites = sites_of(part(profile, "jobs"));
  kernel_lines = read_kernel_lines(part(profile, "kernels"));
  faults = read_faults(part(status, "faults"));
  for (const auto& item : part(profile, "managed").items()) {
    if (item.value().is_number()) managed[item.key()] = item.value();
  }
  const Json& programs = part(profile, "programs");
  traps = value(programs, "traps");
  trap_nanoseconds = value(programs, "trap_nanoseconds");
  cache_fills = value(programs, "cache_fills");
  cache_fill_bytes = value(programs, "cache_fill_bytes");
  failed_accesses = value(programs, "failed_accesses");
}

std::string Snapshot::name_of(PortId port) const {
  if (port.node() >= nodes.size()) return "switches";
  const Node& node = nodes[port.node()];
  if (port.device() < node.gpus) return fmt::format("GPU {}", node.first_gpu + port.device());
  const char* kind = port.device() == kHostDevice   ? "host memory"
                     : port.device() == kPoolDevice ? "pool"
                                                    : "node";
  return fmt::format("{} {}", kind, node.id);
}

std::string Snapshot::name_of_group(int group) const {
  if (group < 0) return group == Flow::kSwitches ? "switches" : "host and pool memory";
  const unsigned first = group * gpus_per_group;
  const unsigned last = std::min(first + gpus_per_group, gpus) - 1;
  return first == last ? fmt::format("GPU {}", first) : fmt::format("GPUs {}-{}", first, last);
}

uint64_t Snapshot::data_bytes() const {
  uint64_t bytes = 0;
  for (const Flow& flow : traffic) bytes += flow.bytes;
  return bytes;
}

Snapshot::Operation Snapshot::operation(const std::string& key) const {
  const auto found = operations.find(key);
  return found == operations.end() ? Operation{} : found->second;
}

uint64_t Snapshot::Operation::timed() const {
  return std::accumulate(latency.begin(), latency.end(), uint64_t{0});
}

double Snapshot::Operation::quantile(double share) const {
  double left = share * static_cast<double>(timed());
  for (size_t bucket = 0; bucket < latency.size(); ++bucket) {
    const auto here = static_cast<double>(latency[bucket]);
    if (here > 0 && left <= here) {
      const double width = profile::latency_bound(1) / profile::latency_bound(0);
      return profile::latency_bound(bucket) * std::pow(width, left / here - 1);
    }
    left -= here;
  }
  return 0;
}

std::vector<Snapshot::Site> sites_of(const Json& jobs) {
  std::vector<Snapshot::Site> sites;
  for (const auto& job : jobs.items()) {
    for (const auto& item : part(job.value(), "sites").items()) {
      const Snapshot::Site site{.job = job.key(),
                                .place = item.key(),
                                .reads = value(item.value(), "reads"),
                                .writes = value(item.value(), "writes"),
                                .nanoseconds = value(item.value(), "nanoseconds")};
      if (site.reads + site.writes != 0) sites.push_back(site);
    }
  }
  return sites;
}

void subtract(Json& status, const Json& earlier) {
  for (const char* key : {"operations", "latency", "traffic", "programs", "jobs", "kernels"}) {
    subtract_all(status["profile"][key], part(part(earlier, "profile"), key));
  }
  Json managed = part(part(earlier, "profile"), "managed");
  if (managed.is_object()) {
    // These two are levels, not counts.
    for (const char* key : {"resident_bytes", "spilled_bytes"}) managed.erase(key);
    subtract_all(status["profile"]["managed"], managed);
  }
  subtract_lists(status["nodes"], part(earlier, "nodes"), "id");
  subtract_lists(status["switches"], part(earlier, "switches"), "plane");
  subtract_lists(status["allocations"], part(earlier, "allocations"), "base");
}

}  // namespace uma::tools
