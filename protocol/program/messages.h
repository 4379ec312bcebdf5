// What a program and its node say on their Unix socket, one struct per message.
#pragma once

#include <string>

#include "protocol/program/records.h"

namespace uma::program {

// Covers this folder's structs and the operations in them. Both ends must have the same.
inline constexpr uint32_t kVersion = 5;

inline constexpr size_t kMaxNameBytes = 256;
inline constexpr size_t kMaxSentenceBytes = 512;

inline std::string socket_name(NodeId node) { return "node-" + std::to_string(node) + ".sock"; }

struct Hello {
  // kSurvey is for the node's own user. The answer carries a file with messages::NodeWaits as text.
  enum Purpose : uint32_t { kDescribe, kAttach, kSurvey };

  uint32_t version;
  Purpose purpose;
  uint32_t gpu;  // among the node's
  uint32_t rank;
  uint32_t size;
  uint32_t incarnation;  // how many times this process has attached before
  char job[kMaxNameBytes];
  char channel[kMaxNameBytes];
};

struct NodeEntry {
  uint32_t gpus;
  uint32_t clique;
  uint64_t hbm_bytes;
};

// Followed by `node_count` entries. The answer to kAttach carries the segment and the doorbell as
// descriptors, and SlabMessages follow with those of the GPUs that the program may map.
struct Welcome {
  uint32_t version;
  uint32_t status;
  char sentence[kMaxSentenceBytes];
  uint32_t probe_state;
  uint32_t node;
  uint32_t node_count;
  uint32_t slab_count;
  ClusterUuid cluster;
  VirtualAddress window_base;
  uint64_t window_bytes;
  uint64_t peer_timeout_ns;
  uint64_t gpu_model;  // a uma_gpu_model
};

struct SlabMessage {
  uint32_t first_gpu;  // the descriptors are of this GPU and the next ones
};

inline constexpr size_t kMaxDiversions = 2048;

// From the node, at any time. The program's service thread answers each with a NoticeAnswer.
struct Notice {
  enum Kind : uint64_t {
    kRevoke,   // stop using this extent
    kMapFile,  // map the descriptor that comes with it as this extent
    // Reach the node's memory that overlaps `bytes` from `address` by packets, so that the node can
    // refuse an access. The second takes one such notice back.
    kDivert,
    kEndDiversion,
  };

  Kind kind;
  Extent extent;
};

struct NoticeAnswer {
  uint32_t status;
};

}  // namespace uma::program
