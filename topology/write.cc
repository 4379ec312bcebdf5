// Writes a topology as a file that depends on no preset and no default.
#include <fmt/core.h>

#include "topology/quantity.h"
#include "topology/topology.h"

namespace uma {
namespace {

// The reader admits no control characters, so two escapes are enough.
std::string json_string(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += c;
  }
  return result + '"';
}

std::string join(const std::vector<std::string>& items, std::string_view separator) {
  std::string result;
  for (const std::string& item : items) result.append(result.empty() ? "" : separator) += item;
  return result;
}

std::string block(const std::vector<std::string>& lines) {
  return lines.empty() ? "" : "\n    " + join(lines, ",\n    ") + "\n  ";
}

std::string memory_text(const NodeSpec& node) {
  if (node.is_pool()) {
    return fmt::format(R"("pool": "{}", "quota": "{}")", format_size(node.pool_bytes),
                       format_size(node.quota_bytes));
  }
  return fmt::format(R"("gpus": {}, "hbm": "{}", "host_memory": "{}")", node.gpus,
                     format_size(node.hbm_bytes), format_size(node.host_bytes));
}

std::string nodes_text(std::span<const NodeSpec> nodes) {
  std::vector<std::string> groups;
  for (size_t first = 0, end = 0; first < nodes.size(); first = end) {
    const NodeSpec& node = nodes[first];
    while (end < nodes.size() && nodes[end] == node) ++end;
    groups.push_back(
        fmt::format(R"({{"count": {}, {}, "rack": {}, "clique": {}, "partition": {}}})",
                    end - first, memory_text(node), node.rack, node.clique, node.partition));
  }
  return block(groups);
}

std::string verbs_text(const VerbsSpec& verbs) {
  std::vector<std::string> keys;
  if (!verbs.device.empty()) keys.push_back(R"("device": )" + json_string(verbs.device));
  if (verbs.port != 0) keys.push_back(fmt::format(R"("port": {})", verbs.port));
  if (verbs.gid_index >= 0) keys.push_back(fmt::format(R"("gid_index": {})", verbs.gid_index));
  return join(keys, ", ");
}

template <class Items, class Format>
std::vector<std::string> each(const Items& items, const Format& format) {
  std::vector<std::string> lines;
  lines.reserve(items.size());
  for (const auto& item : items) lines.push_back(format(item));
  return lines;
}

std::string channel_text(const ChannelSpec& channel) {
  return fmt::format(R"({{"name": {}, "users": [{}]}})", json_string(channel.name),
                     join(each(channel.users, json_string), ", "));
}

std::string trunk_text(const TrunkSpec& trunk) {
  return fmt::format(R"({{"racks": [{}, {}]}})", trunk.rack_a, trunk.rack_b);
}

std::string profile_text(const LinkProfile& profile) {
  std::vector<std::string> lines(kTierCount);
  for (size_t tier = 0; tier < kTierCount; ++tier) {
    const double rate = profile.tiers[tier].bytes_per_second;
    const bool exact = rate / 1e9 * 1e9 == rate;
    lines[tier] = fmt::format(R"("{}": {{"latency": "{} ns", "bandwidth": "{} {}"}})",
                              kTierNames[tier], profile.tiers[tier].latency_ns,
                              exact ? rate / 1e9 : rate, exact ? "GB/s" : "B/s");
  }
  return block(lines);
}

}  // namespace

std::string to_text(const Topology& t) {
  return fmt::format(
      R"({{
  "version": {},
  "name": {},
  "nodes": [{}],
  "gpu": "{}",
  "pool_bays": {},
  "spill": {{"folder": {}, "size": "{}"}},
  "planes": {},
  "medium": {},
  "verbs": {{{}}},
  "trusted_network": {},
  "isolate_gpus": {},
  "peer_timeout": "{} s",
  "multicast_groups": {},
  "teams": {},
  "window": {{"base": "{:#x}", "size": "{}"}},
  "channels": [{}],
  "faults": {{"drop": {}, "corrupt": {}, "seed": {}}},
  "trunks": [{}],
  "profile": {{{}}},
  "dilate": {}
}}
)",
      kTopologyVersion, json_string(t.name),
      nodes_text(std::span(t.nodes).first(t.declared_nodes())), kGpuNames[t.gpu.model], t.pool_bays,
      json_string(t.spill.folder), format_size(t.spill.bytes), t.planes, json_string(t.medium),
      verbs_text(t.verbs), t.trusted_network, t.isolate_gpus, to_seconds(t.peer_timeout),
      t.multicast_groups, t.teams, t.window.base, format_size(t.window.bytes),
      block(each(t.channels, channel_text)), t.faults.drop, t.faults.corrupt, t.faults.seed,
      block(each(t.trunks, trunk_text)), profile_text(t.profile), t.dilate);
}

}  // namespace uma
