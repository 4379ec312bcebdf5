// Work and faults on a simulated fabric, both picked by a seed, and the recovery from them.
#pragma once

#include <string>

#include "tests/fabric/simulation/requests.h"

namespace uma::sim {

inline constexpr Duration kPeerTimeout = 2s;

// Every kind has lossy links, resets, freezes and one-way partitions.
struct StormKind {
  const char* name;
  Duration length;
  bool spares_manager = false;  // it is not killed, and its connections are not reset
  bool victim_only = false;
  bool kills_nodes = false;
};

// Programs must notice neither of these two.
inline constexpr StormKind kBrief{"Brief", 250ms};
inline constexpr StormKind kHalfTheTimeout{"HalfTheTimeout", kPeerTimeout / 2, true};
// Traffic between the other nodes must go on.
inline constexpr StormKind kOneVictim{"OneVictim", 4 * kPeerTimeout, false, true, true};
inline constexpr StormKind kAnything{"Anything", 4 * kPeerTimeout, false, false, true};

// How many seeds of one kind take a few seconds in this build.
uint64_t quick_seed_count();

class Storm {
 public:
  static constexpr NodeId kNodes = 3;

  Storm(const StormKind& kind, uint64_t seed);

  // Throws a Failure if a promise is broken.
  void run();

  Simulation& simulation() { return simulation_; }
  const Requests& requests() const { return requests_; }
  const Allocations& allocations() const { return allocations_; }
  std::string timeline() const;

 private:
  struct Fault {
    TimePoint time;
    const char* what;
    Host host;
    Host other;
  };

  size_t pick(size_t choices) { return network_.pick(choices); }
  NodeId any_node() { return static_cast<NodeId>(pick(kNodes)); }
  void work();
  void strike();
  void recover();
  void await(const std::function<bool()>& done, const char* otherwise);
  bool get_buffers();
  void await_buffers();
  void note(const char* what, Host host, Host other);
  std::string name_of(Host host) const;

  const StormKind& kind_;
  Simulation simulation_;
  Network& network_;
  Verdict verdict_;
  Allocations allocations_;
  Requests requests_;
  std::vector<Fault> faults_;
};

}  // namespace uma::sim
