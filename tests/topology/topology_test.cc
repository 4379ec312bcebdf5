// Topology files: what they mean, how they may be saved, and how mistakes are named.
#include "topology/topology.h"

#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "base/failure.h"
#include "topology/quantity.h"

namespace uma {
namespace {

// Every key of version 1. Files like this one must open, with this meaning, in every release.
constexpr std::string_view kVersion1 = R"({
  "version": 1,
  "preset": "nvl72",
  "name": "two \"racks\" // café",
  "gpus_per_node": 2,
  "hbm": "96GB",
  "nodes": [
    {"count": 2, "clique": 7},
    {"gpus": 8, "hbm": "1.5 GiB", "rack": 1, "clique": 7},
    {"rack": 2, "clique": 7},
    {"clique": 8},
    {"clique": 7, "partition": 3}
  ],
  "planes": 2,
  "medium": "verbs",
  "verbs": {"device": "mlx5_0", "port": 1, "gid_index": 0},
  "isolate_gpus": true, "trusted_network": true,
  "peer_timeout": "1500 ms",
  "multicast_groups": 4,
  "teams": 9,
  "window": {"base": "0x10_0000_0000", "size": "16GiB"},
  "channels": [{"name": "shared", "users": [1001, "root"]}],
  "faults": {"drop": "5%", "corrupt": 0.01, "seed": 18446744073709551615},
  "trunks": [{"racks": [1, 0]}],
  "profile": {"preset": "ualink", "pool": {"latency": "2 us", "bandwidth": "400 Gbit/s"}},
  "dilate": 1000
})";

std::string refusal(const std::function<void()>& attempt) {
  try {
    attempt();
  } catch (const Failure& failure) {
    return failure.what();
  }
  return "accepted";
}

std::string refusal(std::string_view text) {
  return refusal([&] { parse_topology(text, "f"); });
}

std::string replace_all(std::string_view text, char old, std::string_view with) {
  std::string result;
  for (const char c : text) result += c == old ? with : std::string_view(&c, 1);
  return result;
}

TEST(Topology, Version1KeepsItsMeaning) {
  const Topology t = parse_topology(kVersion1);
  EXPECT_EQ(t.name, "two \"racks\" // café");
  ASSERT_EQ(t.nodes.size(), 6U);
  EXPECT_EQ(t.nodes[1], (NodeSpec{2, 96 * kGiB, 0, 7, 0}));
  EXPECT_EQ(t.nodes[2], (NodeSpec{8, 1536 * kMiB, 1, 7, 0}));
  EXPECT_EQ(t.nodes[5], (NodeSpec{2, 96 * kGiB, 0, 7, 3}));
  EXPECT_EQ(t.planes, 2U);
  EXPECT_EQ(t.switch_count(), 6U);
  EXPECT_EQ(t.medium, "verbs");
  EXPECT_EQ(t.verbs, (VerbsSpec{"mlx5_0", 1, 0}));
  EXPECT_TRUE(t.isolate_gpus);
  EXPECT_TRUE(t.trusted_network);
  EXPECT_EQ(t.peer_timeout, 1500ms);
  EXPECT_EQ(t.multicast_groups, 4U);
  EXPECT_EQ(t.teams, 9U);
  EXPECT_EQ(t.window, (WindowSpec{0x10'0000'0000, 16 * kGiB}));
  EXPECT_EQ(t.faults, (FaultSpec{0.05, 0.01, UINT64_MAX}));
  EXPECT_EQ(t.profile[Tier::kPool], (TierSpec{2000, 50e9}));
  EXPECT_EQ(t.profile[Tier::kPeerHbm], named_profile("ualink")[Tier::kPeerHbm]);
  EXPECT_EQ(t.dilate, 1000);
  EXPECT_EQ(parse_topology(to_text(t)), t);
}

TEST(Topology, TheGpuFollowsTheProfileUnlessItIsGiven) {
  EXPECT_EQ(parse_topology("{}").gpu.model, GpuSpec::kH100);
  EXPECT_EQ(parse_topology(R"({"preset": "nvl72", "profile": "gh200"})").gpu.model,
            GpuSpec::kGb200);

  // As the first release stored it, with the profile spelt out.
  std::string stored = to_text(*find_preset("nvl72"));
  const std::string key = R"("gpu": "gb200",)";
  stored.erase(stored.find(key), key.size());
  EXPECT_EQ(parse_topology(stored).gpu.model, GpuSpec::kGb200);

  Topology t;
  apply_setting(t, "gpu", "h100", "--gpu");
  apply_setting(t, "profile", "gb200", "--profile");
  EXPECT_EQ(parse_topology(to_text(t)).gpu.model, GpuSpec::kH100);
  EXPECT_NE(refusal(R"({"gpu": "a100"})").find("h100"), std::string::npos);
}

TEST(Topology, PoolsAreNodesWithoutGpus) {
  Topology t = parse_topology(R"({
    "host_memory": "1GB", "gpus_per_node": 2, "pool_quota": "2GB", "pools": ["3GB"], "pool_bays": 3,
    "nodes": [{}, {"host_memory": 0, "clique": 1}, {"count": 2, "pool": "8GB", "quota": "4GB"}],
    "spill": {"folder": "/var/spill", "size": "1 TB"}})");
  ASSERT_EQ(t.nodes.size(), 5U);
  EXPECT_EQ(t.gpu_count(), 4U);
  EXPECT_EQ(std::pair(t.nodes[0].host_bytes, t.nodes[1].host_bytes), std::pair(kGiB, 0UL));
  EXPECT_EQ(t.nodes[3], (NodeSpec{0, 0, 0, 0, 0, 0, 8 * kGiB, 4 * kGiB}));
  EXPECT_EQ(t.nodes[4], (NodeSpec{0, 0, 0, 0, 0, 0, 3 * kGiB, 2 * kGiB}));
  EXPECT_EQ(t.spill, (SpillSpec{"/var/spill", kTiB}));

  const Topology running = with_bays(t);
  ASSERT_EQ(running.nodes.size(), 8U);
  EXPECT_EQ(running.declared_nodes(), 5U);
  for (const NodeId bay : {5, 6, 7}) EXPECT_EQ(running.nodes[bay].clique, bay == 6 ? 1U : 0U);
  EXPECT_EQ(parse_topology(to_text(running)), t);

  // These count and change only the nodes that have GPUs.
  apply_setting(t, "gpus_per_node", "3", "--gpus-per-node");
  for (const size_t count : {3, 1}) {
    apply_setting(t, "nodes", std::to_string(count), "--nodes");
    EXPECT_EQ(std::pair(t.nodes.size(), size_t{t.gpu_count()}), std::pair(count + 3, 3 * count));
    EXPECT_EQ(t.nodes[count].pool_bytes, 8 * kGiB);
  }
}

TEST(Topology, PresetsHaveTheirMachinesSizes) {
  const auto shape = [](const char* name) {
    const Topology t = load_topology(name);
    return std::tuple(t.nodes.size(), t.gpu_count(), t.nodes[0].hbm_bytes / kGiB, t.planes);
  };
  EXPECT_EQ(shape("dgx-h100"), std::tuple(1U, 8U, 80U, 1U));
  EXPECT_EQ(shape("nvl72"), std::tuple(18U, 72U, 192U, 9U));
  EXPECT_EQ(shape("sd200"), std::tuple(16U, 128U, 64U, 1U));
  EXPECT_EQ(shape("ualink-1024"), std::tuple(256U, 1024U, 64U, 1U));
  EXPECT_EQ(refusal([] { load_topology("nvl27"); }),
            R"("nvl27" is neither a file nor a preset; did you mean "nvl72"?)");
}

TEST(Topology, RouteGivesItsReason) {
  const Topology t = parse_topology(kVersion1);
  EXPECT_EQ(t.route(0, 1).path, Route::Path::kDirect);
  EXPECT_EQ(t.route(0, 2).path, Route::Path::kTrunk);
  EXPECT_EQ(t.route(2, 0).path, Route::Path::kTrunk);
  for (const NodeId other : {3, 4, 5, 6}) EXPECT_EQ(t.route(0, other).path, Route::Path::kNone);
  EXPECT_EQ(t.route(0, 3).reason,
            "node 0 is in rack 0 and node 3 in rack 2, and no trunk joins them");
  EXPECT_EQ(t.route(0, 4).reason, "node 0 is in clique 7 and node 4 in clique 8");
  EXPECT_EQ(t.route(2, 5).reason, "node 2 is in partition 0 and node 5 in partition 3");
}

TEST(Topology, ChannelsAdmitByNameNumberOrStar) {
  const Topology t = parse_topology(kVersion1);
  EXPECT_TRUE(t.find_channel("shared")->admits(0));
  EXPECT_TRUE(t.find_channel("shared")->admits(1001));
  EXPECT_FALSE(t.find_channel("shared")->admits(1002));
  EXPECT_EQ(t.find_channel("other"), nullptr);
  EXPECT_TRUE((ChannelSpec{"all", {"*"}}.admits(1002)));
}

TEST(Topology, IsReadAsPeopleSaveIt) {
  const std::string plain = "{\n\"nodes\": [{\"count\": 3}],\n\"hbm\": \"192GB\"\n}\n";
  const std::string saved[] = {
      "\xEF\xBB\xBF" + replace_all(plain, '\n', "\r\n"),
      replace_all("// a \"note\"\n" + plain, '\n', "\r"),
      "# Latin-1: caf\xE9\n" + plain,
      replace_all(plain, ' ', "\xC2\xA0"),
      "{/* , */ \"nodes\": [{\"count\": \"3\",}, ], # why\n \"hbm\": \"192 GiB\", // last\n}",
      R"({"nodes": 3.0, "hbm": 206158430208})",
  };
  for (const std::string& text : saved)
    EXPECT_EQ(parse_topology(text), parse_topology(plain)) << text;

  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char c : plain) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  for (const std::string& text : {little, big, little.substr(2), big.substr(2)}) {
    EXPECT_EQ(parse_topology(text), parse_topology(plain));
  }
}

TEST(Topology, MistakesAreNamedWithTheirPlace) {
  const std::pair<std::string, std::string> cases[] = {
      {"{\r\n /* é */ \"plane\": 2}", R"(f:2:10: unknown key "plane"; did you mean "planes"?)"},
      {R"({"nodes": [{"gpu": 2}]})", R"(f:1:13: unknown key "gpu"; did you mean "gpus"?)"},
      {"{\"teams\": 1,\n\"teams\": 2}", R"(f:2:1: the key "teams" appears twice)"},
      {R"({"planes": 0})", R"(f:1:12: "planes" must be a whole number from 1 to 64, not "0")"},
      {R"({"planes": 1.5})", "f:1:12: "},
      {R"({"planes": null})", "f:1:12: "},
      {R"({"hbm": 192})", R"(f:1:9: "hbm" must be a size from "1 MiB" to "448 GiB", not "192")"},
      {R"({"hbm": "1,5 GB"})", "f:1:9: "},
      {R"({"medium": "TCP"})", R"(f:1:12: "medium" cannot be "TCP"; did you mean "tcp"?)"},
      {R"({"nodes": []})", "f:1:11: "},
      {R"({"nodes": [{"pool": "1GB"}]})", "f:1:11: all of the nodes are pools"},
      {R"({"nodes": [{"pool": "1GB", "gpus": 1}]})", R"(f:1:36: a pool has no "gpus")"},
      {R"({"nodes": [{"quota": "1GB"}]})", R"(f:1:22: "quota" goes only with "pool")"},
      {R"({"pools": 2})", R"(f:1:11: "pools" must be a size)"},
      {R"({"nodes": 4096, "pools": "1GB"})", "f:1:26: a fabric has at most 4096 nodes"},
      {R"({"nodes": [{"count": 4096}, {}]})", "f:1:29: a fabric has at most 4096 nodes"},
      {R"({"nodes": [{}, {"rack": 2}]})", "f:1:11: rack 1 has no node"},
      {R"({"trunks": [{"racks": [0, 1]}]})", R"(f:1:27: "racks" must be racks that have nodes)"},
      {R"({"channels": [{"name": "a"}]})", R"(f:1:15: this entry of "channels" needs "users")"},
      {R"({"window": {"base": "0x7f0000000000"}})", "f:1:12: a window of 4 TiB"},
      {R"({"novelty": 1, "version": 2})", "f:1:27: version 2 needs a later UMA"},
      {"{nodes: 2}", "f:1:2: this is not JSON: keys and text need plain double quotes"},
      {"{\"nodes\": 2\n \"planes\": 1}", "f:2:2: this is not JSON"},
      {"<!-- /* -->\n<system/>", "f:1:1: this looks like XML, such as NCCL's"},
      {"# a\n\nSwitchName=s0 Nodes=n[1-4]", "f:3:1: this looks like KEY=VALUE lines"},
      {"---\nnodes: 2", "f:1:1: this looks like YAML, which UMA does not read; docs/topology.md"},
      {"[fabric]\nnodes = 2", "f:1:1: this looks like INI or TOML"},
      {"\tGPU0\tGPU1\n", "f:1:2: this looks like the output of `nvidia-smi topo`"},
      {"10.0.0.1\n10.0.0.2", "f:1:1: this looks like plain text or a list"},
      {R"("nodes": 2)", "f:1:1: this looks like settings without { }"},
      {std::string("{\0}\0\0\0x\0", 8), "f:1:1: this is neither UTF-8 nor UTF-16"},
      {std::string("{\0}\0\0\xDC", 6), "f:1:1: this is neither UTF-8 nor UTF-16"},
      {"```json\n{}\n```", "f:1:1: this looks like Markdown"},
      {"{} /* ", "f:1:4: this comment is never closed"},
      {"[]", "f:1:1: a topology must be an object"},
      {" \n", "f:1:1: the file has no settings"},
      {std::string(100'000, '['), "f:1:17: nesting is limited to 16"},
  };
  for (const auto& [text, start] : cases) EXPECT_EQ(refusal(text).substr(0, start.size()), start);
  EXPECT_EQ(refusal([] { load_topology("/dev/zero"); }),
            "/dev/zero:1:1: the file is larger than 1 MiB");
}

TEST(Topology, SettingsAreCheckedLikeKeys) {
  Topology t = parse_topology(kVersion1);
  apply_setting(t, "faults.drop", "0.25", "--drop");
  EXPECT_EQ(t.faults, (FaultSpec{0.25, 0.01, UINT64_MAX}));
  apply_setting(t, "nodes", "2", "--nodes");
  EXPECT_TRUE(t.trunks.empty());
  EXPECT_EQ(refusal([&] { apply_setting(t, "faults.drop", "5", "--drop"); }),
            R"(--drop: "drop" must be a number from 0 to 0.9, not "5")");
}

TEST(Topology, DamagedFilesAreRefusedOrSurviveARoundTrip) {
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string text(kVersion1);
    const char* alphabet = "0123456789.e-\"\\{}[],:/* \xC3";
    const char letter = alphabet[random() % std::strlen(alphabet)];
    text.replace(random() % text.size(), random() % 3, random() % 3, letter);
    if (refusal(text) != "accepted") continue;
    ++accepted;
    ASSERT_EQ(parse_topology(to_text(parse_topology(text))), parse_topology(text)) << text;
  }
  EXPECT_GT(accepted, 500);
}

TEST(Quantity, MemoryIsBinaryAndLinksAreDecimal) {
  EXPECT_EQ(parse_size("4kb"), 4096U);
  EXPECT_EQ(parse_size("2 G"), 2 * kGiB);
  EXPECT_EQ(parse_bandwidth("900GB/s"), 900e9);
  EXPECT_EQ(parse_bandwidth("800 Gb/s"), 100e9);
  EXPECT_EQ(parse_bandwidth("1 KiB/s"), 1024);
  for (const char* bad : {"", "GB", "-1GB", "nan", "inf", "1e99", "1 GBB", "0x"}) {
    EXPECT_EQ(parse_size(bad), std::nullopt) << bad;
  }
}

}  // namespace
}  // namespace uma
