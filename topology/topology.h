// The description of one fabric: its nodes, planes and settings. docs/topology.md has the format.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/clock.h"
#include "protocol/fabric/address.h"

namespace uma {

inline constexpr unsigned kTopologyVersion = 1;
inline constexpr unsigned kMaxPlanes = 64;
inline constexpr unsigned kMaxRacks = 64;
inline constexpr uint64_t kMaxHbmBytes = 448 * kGiB;  // Also of host memory, and of a pool.
inline constexpr unsigned kMaxPoolBays = 256;

struct NodeSpec {
  unsigned gpus = 1;
  uint64_t hbm_bytes = 80 * kGiB;  // Of each GPU; whole pages.
  unsigned rack = 0;
  uint32_t clique = 0;              // Unique within a rack only.
  uint32_t partition = 0;           // The same number means the same partition in every rack.
  uint64_t host_bytes = 64 * kGiB;  // Host memory on the fabric; whole pages.
  uint64_t pool_bytes = 0;          // Only a pool has these two, and it has no other memory.
  uint64_t quota_bytes = 0;         // The most that one channel may hold of the pool; 0: all of it.

  bool is_pool() const { return gpus == 0; }
  // A place for a pool that may join the running fabric, and that knows its own size.
  bool is_bay() const { return gpus == 0 && pool_bytes == 0; }
  bool operator==(const NodeSpec&) const = default;
};

struct VerbsSpec {
  std::string device;  // Empty: the one that has the link's IP address.
  unsigned port = 0;   // 0: any.
  int gid_index = -1;  // -1: the one that has the link's IP address.

  bool operator==(const VerbsSpec&) const = default;
};

// The addresses that every program reserves. Both are multiples of 2 MiB.
//
// The default suits any launcher. With the private addresses that follow it, it lies above ASan's
// shadow, which ends at 0x1000'8000'0000, and below a quarter of the lowest address of a
// position-independent program, 0x1555'5555'5000. Open MPI 5's launcher puts each segment that it
// shares in the middle of its largest free range, so its first eight miss that stretch.
struct WindowSpec {
  uint64_t base = 0x1010'0000'0000;
  uint64_t bytes = 4 * kTiB;

  bool is_given = false;  // by a file or an option; otherwise a command may choose another
  bool operator==(const WindowSpec& other) const {
    return base == other.base && bytes == other.bytes;
  }
};

// The file of each node to which managed memory is evicted last.
struct SpillSpec {
  std::string folder;  // Empty: TMPDIR, or else /var/tmp.
  uint64_t bytes = 0;  // 0: there is none.

  bool operator==(const SpillSpec&) const = default;
};

struct ChannelSpec {
  std::string name;                // Letters, digits, '.', '_' and '-'; at most 63.
  std::vector<std::string> users;  // User names, decimal user IDs, or "*" for everyone.

  // Looks names up in this host's user database.
  bool admits(uint32_t uid) const;
  bool operator==(const ChannelSpec&) const = default;
};

// Damage done on purpose to the frames of every link.
struct FaultSpec {
  double drop = 0;  // Shares of all frames, from 0 to below 1.
  double corrupt = 0;
  uint64_t seed = 1;

  bool operator==(const FaultSpec&) const = default;
};

// A switch-to-switch link between two racks, in both directions.
struct TrunkSpec {
  unsigned rack_a = 0;
  unsigned rack_b = 0;

  bool operator==(const TrunkSpec&) const = default;
};

enum class Tier { kOwnHbm, kHostMemory, kPeerHbm, kRemoteHostMemory, kPool };
inline constexpr size_t kTierCount = 5;
inline constexpr std::array<std::string_view, kTierCount> kTierNames = {
    "own_hbm", "host_memory", "peer_hbm", "remote_host_memory", "pool"};

struct TierSpec {
  double latency_ns = 0;        // Of one load: there and back.
  double bytes_per_second = 0;  // Of one GPU, in one direction.

  bool operator==(const TierSpec&) const = default;
};

// The speed of the modelled hardware.
struct LinkProfile {
  std::array<TierSpec, kTierCount> tiers;

  const TierSpec& operator[](Tier tier) const { return tiers[static_cast<size_t>(tier)]; }
  bool operator==(const LinkProfile&) const = default;
};

inline constexpr std::string_view kProfileNames[] = {"gh200", "gb200", "ualink"};
// `name` is one of kProfileNames.
LinkProfile named_profile(std::string_view name);

inline constexpr std::string_view kGpuNames[] = {"h100", "gb200"};

// What every GPU says that it is, to a CUDA program.
struct GpuSpec {
  enum Model { kH100, kGb200 };  // indexes kGpuNames
  Model model = kH100;

  bool is_given = false;  // by a file, an option or a preset; otherwise it follows the profile
  bool operator==(const GpuSpec& other) const { return model == other.model; }
};

struct Route {
  enum class Path { kDirect, kTrunk, kNone };
  Path path = Path::kDirect;
  std::string reason;  // A sentence on why the path is not direct; empty if it is.
};

struct Topology {
  std::string name;                        // For people; may be empty.
  std::vector<NodeSpec> nodes = {{}, {}};  // Indexed by NodeId; never empty.
  GpuSpec gpu;
  unsigned planes = 1;
  std::string medium = "shm";  // "shm", "tcp", "verbs" or "ucx".
  VerbsSpec verbs;
  bool isolate_gpus = false;  // As written; daemons ask gpus_isolated().
  Duration peer_timeout = 5s;
  unsigned multicast_groups = 128;
  unsigned teams = 1024;
  WindowSpec window;
  std::vector<ChannelSpec> channels;
  FaultSpec faults;
  std::vector<TrunkSpec> trunks;
  LinkProfile profile = named_profile("gh200");
  double dilate = 0;  // Pace at this many times the profile; 0: never.
  unsigned pool_bays = 8;
  SpillSpec spill;
  bool trusted_network = false;  // Data links between hosts are not sealed.

  // Pacing needs every access to a neighbour to cross the switch.
  bool gpus_isolated() const { return isolate_gpus || dilate > 0; }
  unsigned gpu_count() const;
  // The nodes that the file names. In a daemon, bays follow them.
  size_t declared_nodes() const;
  // Racks are numbered from 0 without gaps. Each has a switch of its own in every plane.
  unsigned rack_count() const;
  unsigned switch_count() const { return rack_count() * planes; }
  // Null if no channel has that name.
  const ChannelSpec* find_channel(std::string_view channel) const;
  bool has_trunk(unsigned rack_a, unsigned rack_b) const;
  // Whether `from` may address `to`. Symmetric. A trunk carries unicast only.
  Route route(NodeId from, NodeId to) const;

  bool operator==(const Topology&) const = default;
};

// As the daemons have it: with a node for each bay. They are dealt in turn to the sets of nodes
// that share a rack, a clique and a partition.
Topology with_bays(Topology topology);

// Reads the text of a topology file. Throws Failure: "<origin>:LINE:COLUMN: <sentence>".
Topology parse_topology(std::string_view text, std::string_view origin = "topology");
// Reads a preset, or else the file of that name. Throws Failure.
Topology load_topology(const std::string& file_or_preset);
// Changes one setting, named by its keys in a file ("planes", "faults.drop"), with the same checks.
// Throws Failure: "<origin>: <sentence>".
void apply_setting(Topology& topology, std::string_view path, std::string_view value,
                   std::string_view origin);
// Text with every setting spelt out, from which parse_topology gives an equal one without bays.
std::string to_text(const Topology& topology);

inline constexpr std::string_view kPresetNames[] = {"dgx-h100", "nvl72", "sd200", "ualink-1024"};
std::optional<Topology> find_preset(std::string_view name);

}  // namespace uma
