// What each thread, stream, block and warp knows to have happened before it.
#pragma once

#include "tools/check/analysis/shadow.h"

namespace uma::check {

// A flag that an agent has read. It orders nothing, and explains why something is not ordered.
struct Hearing {
  Access poll;
  MessagePtr seen;
  MessagePtr not_counted;
  bool was_fenced = false;  // an acquire of some scope has followed
  bool is_stale = false;    // as in its Sighting
};

// What a barrier passes on.
struct Past {
  void join(const Past& other);
  // Keeps the last hearing from each of a bounded number of writers.
  void hear(const Hearing& hearing);

  Clock clock;
  ByScope<Clock> released;  // at its last fence of that scope, or of a wider one
  std::vector<Hearing> hearings;
};

struct Member {
  std::optional<Past> past;                  // empty while it is its block's, or its kernel's
  ByScope<Clock> pending;                    // what an acquire of that scope would add
  std::array<std::vector<Time>, 2> commits;  // of groups of copies, oldest first
};

struct Block {
  std::optional<Past> past;  // empty while it is its kernel's
  Time synced = 0;
  std::vector<Member> warps;
};

struct Cluster {
  struct Barrier {
    Past gathering;
    Past completed;
  };

  std::vector<Block> blocks;
  std::map<uint64_t, Barrier> barriers;
  std::vector<uint64_t> copy_barriers;  // the places of mbarriers that copies complete on
  Shadow shared_memory;
};

// A stream, or all of a process's threads.
struct Root {
  uint32_t number = 0;
  Member own;  // the stream's
  // What any of its threads, or of its host kernel's blocks, has learned from outside.
  Clock common;
  std::map<uint32_t, Member> members;  // those threads or blocks

  // Of the kernel that it runs.
  Past launch;
  Past ended;
  uint32_t device = 0;
  uint32_t cluster_blocks = 1;
  boost::unordered_flat_map<uint32_t, std::unique_ptr<Cluster>> clusters;
};

struct Process {
  Root threads;
  std::map<uint32_t, Root> streams;
  bool is_strict = false;
  Time fenced = 0;  // by its last uma_fence
  Clock acquired;   // when its cache was last emptied
  Shadow host_memory;
};

}  // namespace uma::check
