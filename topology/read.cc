// Gives each key of a topology file its meaning. A key changes only what it names.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <bitset>
#include <cmath>
#include <cstring>
#include <functional>

#include "base/failure.h"
#include "base/fd.h"
#include "topology/fields.h"
#include "topology/quantity.h"
#include "topology/topology.h"

namespace uma::topology {
namespace {

constexpr uint64_t kWindowUnit = 2 * kMiB;
constexpr uint64_t kLowestWindow = 4 * kGiB;
constexpr uint64_t kUserAddressEnd = 128 * kTiB;
constexpr size_t kMaxListItems = 1024;
constexpr std::string_view kMedia[] = {"shm", "tcp", "verbs", "ucx"};

unsigned as_gpus(const Value& value) { return as_count(value, 1, kMaxGpusPerNode); }

uint64_t as_hbm(const Value& value) {
  return round_down(as_size(value, kMiB, kMaxHbmBytes), kPageBytes);
}

// A size that may be 0, for none.
uint64_t as_optional_size(const Value& value, uint64_t max) {
  return parse_size(value.text) == 0U ? 0 : round_down(as_size(value, kMiB, max), kPageBytes);
}

uint64_t as_host_memory(const Value& value) { return as_optional_size(value, kMaxHbmBytes); }

void make_pool(NodeSpec& node, uint64_t bytes) {
  node = {0, 0, node.rack, node.clique, node.partition, 0, bytes};
}

void read_pool(const Fields& fields, NodeSpec& node) {
  const Value* size = fields.find("pool");
  const Value* quota = fields.find("quota");
  if (!size && quota) throw Mistake{quota->offset, R"("quota" goes only with "pool")"};
  if (!size) return;
  for (const char* key : {"gpus", "hbm", "host_memory"}) {
    if (const Value* v = fields.find(key)) {
      throw Mistake{v->offset,
                    fmt::format(R"(a pool has no "{}"; give it a group of its own)", key)};
    }
  }
  make_pool(node, as_hbm(*size));
  if (quota) node.quota_bytes = as_optional_size(*quota, kMaxHbmBytes);
}

void check_count(const Value& value, const std::vector<NodeSpec>& nodes) {
  if (nodes.size() <= kMaxNodes) return;
  throw Mistake{value.offset, fmt::format("a fabric has at most {} nodes", kMaxNodes)};
}

void read_node_group(const Value& group, NodeSpec node, std::vector<NodeSpec>& nodes) {
  const Fields fields(group, {"count", "gpus", "hbm", "host_memory", "pool", "quota", "rack",
                              "clique", "partition"});
  if (const Value* v = fields.find("host_memory")) node.host_bytes = as_host_memory(*v);
  if (const Value* v = fields.find("gpus")) node.gpus = as_gpus(*v);
  if (const Value* v = fields.find("hbm")) node.hbm_bytes = as_hbm(*v);
  if (const Value* v = fields.find("rack")) node.rack = as_count(*v, 0, kMaxRacks - 1);
  if (const Value* v = fields.find("clique")) node.clique = as_count(*v, 0, UINT32_MAX);
  if (const Value* v = fields.find("partition")) node.partition = as_count(*v, 0, UINT32_MAX);
  read_pool(fields, node);
  const Value* count = fields.find("count");
  nodes.insert(nodes.end(), count ? as_count(*count, 1, kMaxNodes) : 1, node);
  check_count(group, nodes);
}

// A count is of the nodes that have GPUs, and leaves the pools.
void resize_nodes(size_t count, const NodeSpec& added, std::vector<NodeSpec>& nodes) {
  std::vector<NodeSpec> kept;
  for (const NodeSpec& node : nodes) {
    if (!node.is_pool() && count == 0) continue;
    count -= node.is_pool() ? 0 : 1;
    kept.push_back(node);
  }
  const auto last = std::find_if_not(kept.rbegin(), kept.rend(), std::mem_fn(&NodeSpec::is_pool));
  kept.insert(last.base(), count, added);
  nodes = std::move(kept);
}

void check_racks(const Value& value, const std::vector<NodeSpec>& nodes) {
  std::bitset<kMaxRacks> racks;
  for (const NodeSpec& node : nodes) racks.set(node.rack);
  for (size_t rack = 0; rack < racks.count(); ++rack) {
    if (racks[rack]) continue;
    throw Mistake{value.offset, fmt::format("rack {} has no node; number the racks from 0", rack)};
  }
}

void read_nodes(const Fields& top, std::vector<NodeSpec>& nodes) {
  NodeSpec last;
  for (NodeSpec& node : nodes) {
    if (node.is_pool()) continue;
    if (const Value* v = top.find("host_memory")) node.host_bytes = as_host_memory(*v);
    if (const Value* v = top.find("gpus_per_node")) node.gpus = as_gpus(*v);
    if (const Value* v = top.find("hbm")) node.hbm_bytes = as_hbm(*v);
    last = node;
  }
  const Value* value = top.find("nodes");
  if (!value) return;
  if (value->kind == Value::Kind::kScalar) {
    resize_nodes(as_count(*value, 1, kMaxNodes), last, nodes);
    check_count(*value, nodes);
  } else {
    nodes.clear();
    for (const Value& group : as_list(*value, kMaxNodes)) read_node_group(group, last, nodes);
  }
  if (nodes.empty()) refuse(*value, "at least one node");
  if (std::ranges::all_of(nodes, &NodeSpec::is_pool)) {
    throw Mistake{value->offset, "all of the nodes are pools; programs need one with a GPU"};
  }
  check_racks(*value, nodes);
}

// One more pool, beside the first node.
void add_pool(const Value& size, std::vector<NodeSpec>& nodes) {
  make_pool(nodes.emplace_back(NodeSpec(nodes.front())), as_hbm(size));
  check_count(size, nodes);
}

void read_pools(const Value& value, std::vector<NodeSpec>& nodes) {
  if (value.kind == Value::Kind::kScalar) return add_pool(value, nodes);
  for (const Value& size : as_list(value, kMaxNodes)) add_pool(size, nodes);
}

// For the pools that have no quota of their own.
void read_pool_quota(const Value& value, std::vector<NodeSpec>& nodes) {
  const uint64_t bytes = as_optional_size(value, kMaxHbmBytes);
  for (NodeSpec& node : nodes) {
    if (node.is_pool() && node.quota_bytes == 0) node.quota_bytes = bytes;
  }
}

void read_spill(const Value& value, SpillSpec& spill) {
  const Fields fields(value, {"folder", "size"});
  if (const Value* v = fields.find("folder")) spill.folder = as_text(*v, 1023);
  if (const Value* v = fields.find("size")) spill.bytes = as_optional_size(*v, 64 * kTiB);
}

void read_verbs(const Value& value, VerbsSpec& verbs) {
  const Fields fields(value, {"device", "port", "gid_index"});
  if (const Value* v = fields.find("device")) verbs.device = as_text(*v, 63);
  if (const Value* v = fields.find("port")) verbs.port = as_count(*v, 1, 255);
  if (const Value* v = fields.find("gid_index")) {
    verbs.gid_index = static_cast<int>(as_count(*v, 0, 255));
  }
}

Duration as_timeout(const Value& value) {
  const auto ns = parse_nanoseconds(value.text, 1e9);
  if (!ns || *ns < 1e8 || *ns > 86'400e9) refuse(value, R"(a time from "100 ms" to "24 h")");
  return std::chrono::nanoseconds(std::llround(*ns));
}

void read_window(const Value& value, WindowSpec& window) {
  window.is_given = true;
  const Fields fields(value, {"base", "size"});
  if (const Value* v = fields.find("base")) {
    window.base = parse_whole(v->text).value_or(0);
    if (window.base < kLowestWindow || window.base >= kUserAddressEnd ||
        window.base % kWindowUnit != 0) {
      refuse(*v, R"(a multiple of 2 MiB from "0x1_0000_0000" to below "0x8000_0000_0000")");
    }
  }
  if (const Value* v = fields.find("size")) {
    window.bytes = as_size(*v, 64 * kMiB, kUserAddressEnd);
    if (window.bytes % kWindowUnit != 0) refuse(*v, "a multiple of 2 MiB");
  }
  if (window.base + window.bytes > kUserAddressEnd) {
    throw Mistake{value.offset, fmt::format("a window of {} at {:#x} ends above user addresses",
                                            format_size(window.bytes), window.base)};
  }
}

void read_channel(const Value& value, Topology& topology) {
  const Fields fields(value, {"name", "users"});
  const Value& name = fields.require("name");
  ChannelSpec channel{as_text(name, 63), {}};
  const bool plain = std::ranges::all_of(
      channel.name, [](unsigned char c) { return std::isalnum(c) || std::strchr("._-", c); });
  if (channel.name.empty() || !plain) refuse(name, "letters, digits, '.', '_' and '-'");
  if (topology.find_channel(channel.name)) refuse(name, "different for each channel");
  for (const Value& user : as_list(fields.require("users"), kMaxListItems)) {
    channel.users.push_back(as_text(user, 255));
    if (user.text.empty()) refuse(user, R"(user names, user IDs or "*")");
  }
  topology.channels.push_back(std::move(channel));
}

void read_faults(const Value& value, FaultSpec& faults) {
  const Fields fields(value, {"drop", "corrupt", "seed"});
  if (const Value* v = fields.find("drop")) faults.drop = as_number(*v, 0, 0.9);
  if (const Value* v = fields.find("corrupt")) faults.corrupt = as_number(*v, 0, 0.9);
  if (const Value* v = fields.find("seed")) faults.seed = as_whole(*v, 0, UINT64_MAX);
}

void read_trunk(const Value& value, Topology& topology) {
  const Value& racks = Fields(value, {"racks"}).require("racks");
  if (as_list(racks, kMaxListItems).size() != 2) refuse(racks, "two racks");
  const auto rack = [&](const Value& end) {
    const unsigned number = as_count(end, 0, kMaxRacks - 1);
    if (number >= topology.rack_count()) refuse(end, "racks that have nodes");
    return number;
  };
  const TrunkSpec trunk{rack(racks.items[0]), rack(racks.items[1])};
  if (trunk.rack_a == trunk.rack_b) refuse(racks.items[1], "two different racks");
  if (topology.has_trunk(trunk.rack_a, trunk.rack_b)) {
    throw Mistake{racks.offset, "an earlier trunk already joins these racks"};
  }
  topology.trunks.push_back(trunk);
}

void read_tier(const Value& value, TierSpec& tier) {
  const Fields fields(value, {"latency", "bandwidth"});
  if (const Value* v = fields.find("latency")) {
    tier.latency_ns = parse_nanoseconds(v->text, 0).value_or(-1);
    if (tier.latency_ns < 0 || tier.latency_ns > 1e9) refuse(*v, R"(a time from "0 ns" to "1 s")");
  }
  if (const Value* v = fields.find("bandwidth")) {
    tier.bytes_per_second = parse_bandwidth(v->text).value_or(0);
    if (tier.bytes_per_second < 1e3 || tier.bytes_per_second > 1e15) {
      refuse(*v, R"(a rate from "1 kB/s" to "1000 TB/s")");
    }
  }
}

void read_profile(const Value& value, LinkProfile& profile) {
  if (value.kind != Value::Kind::kObject) {
    profile = named_profile(as_choice(value, kProfileNames));
    return;
  }
  std::vector<std::string_view> known(kTierNames.begin(), kTierNames.end());
  known.emplace_back("preset");
  const Fields fields(value, known);
  if (const Value* v = fields.find("preset")) profile = named_profile(as_choice(*v, kProfileNames));
  for (size_t tier = 0; tier < kTierCount; ++tier) {
    if (const Value* v = fields.find(kTierNames[tier])) read_tier(*v, profile.tiers[tier]);
  }
}

// `value` is null if the key is absent.
void read_gpu(const Value* value, Topology& topology) {
  GpuSpec& gpu = topology.gpu;
  if (value == nullptr && gpu.is_given) return;
  gpu.is_given = value != nullptr;
  const bool is_gb200 = gpu.is_given ? as_choice(*value, kGpuNames) == kGpuNames[GpuSpec::kGb200]
                                     : topology.profile == named_profile("gb200");
  gpu.model = is_gb200 ? GpuSpec::kGb200 : GpuSpec::kH100;
}

// Comes before any other check: a later version's new keys are not misspellings.
void check_version(const Value& root) {
  const auto version = std::ranges::find(root.items, "version", &Value::key);
  if (version == root.items.end() || as_count(*version, 1, UINT32_MAX) <= kTopologyVersion) return;
  throw Mistake{version->offset,
                fmt::format("version {} needs a later UMA; this one reads up to {}", version->text,
                            kTopologyVersion)};
}

void read_topology(const Value& root, Topology& topology) {
  check_version(root);
  const Fields top(root,
                   {"version",      "preset",           "name",      "nodes",  "gpus_per_node",
                    "hbm",          "planes",           "medium",    "verbs",  "isolate_gpus",
                    "peer_timeout", "multicast_groups", "teams",     "window", "channels",
                    "faults",       "trunks",           "profile",   "dilate", "host_memory",
                    "pools",        "pool_quota",       "pool_bays", "spill",  "trusted_network",
                    "gpu"});
  if (const Value* v = top.find("preset")) topology = *find_preset(as_choice(*v, kPresetNames));
  if (const Value* v = top.find("name")) topology.name = as_text(*v, 255);
  read_nodes(top, topology.nodes);
  if (const Value* v = top.find("pools")) read_pools(*v, topology.nodes);
  if (const Value* v = top.find("pool_quota")) read_pool_quota(*v, topology.nodes);
  if (const Value* v = top.find("pool_bays")) topology.pool_bays = as_count(*v, 0, kMaxPoolBays);
  if (const Value* v = top.find("spill")) read_spill(*v, topology.spill);
  if (const Value* v = top.find("planes")) topology.planes = as_count(*v, 1, kMaxPlanes);
  if (const Value* v = top.find("medium")) topology.medium = as_choice(*v, kMedia);
  if (const Value* v = top.find("verbs")) read_verbs(*v, topology.verbs);
  if (const Value* v = top.find("isolate_gpus")) topology.isolate_gpus = as_bool(*v);
  if (const Value* v = top.find("trusted_network")) topology.trusted_network = as_bool(*v);
  if (const Value* v = top.find("peer_timeout")) topology.peer_timeout = as_timeout(*v);
  if (const Value* v = top.find("multicast_groups")) {
    topology.multicast_groups = as_count(*v, 0, 65536);
  }
  if (const Value* v = top.find("teams")) topology.teams = as_count(*v, 1, 65536);
  if (const Value* v = top.find("window")) read_window(*v, topology.window);
  if (const Value* v = top.find("channels")) {
    for (const Value& channel : as_list(*v, kMaxListItems)) read_channel(channel, topology);
  }
  if (const Value* v = top.find("faults")) read_faults(*v, topology.faults);
  if (const Value* v = top.find("trunks")) {
    for (const Value& trunk : as_list(*v, kMaxListItems)) read_trunk(trunk, topology);
  }
  if (const Value* v = top.find("profile")) read_profile(*v, topology.profile);
  read_gpu(top.find("gpu"), topology);
  if (const Value* v = top.find("dilate")) topology.dilate = as_number(*v, 0, 1e6);
  // Fewer nodes can leave a trunk without one of its racks.
  std::erase_if(topology.trunks, [&](const TrunkSpec& trunk) {
    return std::max(trunk.rack_a, trunk.rack_b) >= topology.rack_count();
  });
}

// The document {"a": {"b": value}} for the path "a.b".
Value nest(std::string_view path, std::string_view value) {
  const size_t dot = path.find('.');
  Value member = dot == path.npos ? Value{Value::Kind::kScalar, std::string(value)}
                                  : nest(path.substr(dot + 1), value);
  member.key = path.substr(0, dot);
  return {Value::Kind::kObject, {}, {std::move(member)}};
}

}  // namespace
}  // namespace uma::topology

namespace uma {

Topology parse_topology(std::string_view text, std::string_view origin) {
  std::string decoded;
  try {
    decoded = topology::decode(text);
    Topology result;
    topology::read_topology(topology::parse_document(decoded, "docs/topology.md"), result);
    return result;
  } catch (const topology::Mistake& mistake) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  fmt::format("{}:{}: {}", origin, topology::place_of(decoded, mistake.offset),
                              mistake.sentence));
  }
}

void apply_setting(Topology& topology, std::string_view path, std::string_view value,
                   std::string_view origin) {
  try {
    topology::read_topology(topology::nest(path, value), topology);
  } catch (const topology::Mistake& mistake) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT, fmt::format("{}: {}", origin, mistake.sentence));
  }
}

Topology load_topology(const std::string& file_or_preset) {
  if (auto preset = find_preset(file_or_preset)) return *preset;
  const Fd file(open(file_or_preset.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno == ENOENT && file_or_preset.find_first_of("./") == std::string::npos) {
    throw Failure(UMA_ERROR_INVALID_ARGUMENT,
                  fmt::format("{} is neither a file nor a preset; {}", quote(file_or_preset),
                              suggest(file_or_preset, kPresetNames)));
  }
  if (!file) throw_errno("cannot open the topology " + file_or_preset);
  // One byte over the limit is enough to refuse an endless file.
  std::string text(topology::kMaxDocumentBytes + 1, '\0');
  size_t size = 0;
  for (ssize_t count = 1; count != 0; size += count) {
    count = read(file.get(), text.data() + size, text.size() - size);
    if (count < 0) throw_errno("cannot read the topology " + file_or_preset);
  }
  text.resize(size);
  return parse_topology(text, file_or_preset);
}

}  // namespace uma
