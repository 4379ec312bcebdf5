// Holds traffic back to the topology's link profile, slowed by its `dilate`.
#pragma once

#include <map>
#include <vector>

#include "net/loop/loop.h"
#include "topology/topology.h"

namespace uma::node {

// Each GPU has a wire, and the node has one more for what it sends to the switch on their behalf.
class Pacer {
 public:
  enum Direction { kOutbound, kInbound };

  Pacer(Loop& loop, const Topology& topology, NodeId node);

  bool enabled() const { return one_way_ != Duration::zero(); }
  Duration one_way() const { return one_way_; }
  unsigned collective_wire() const { return static_cast<unsigned>(wires_.size() - 1); }

  // Books the wire, and returns when the bytes reach the far end. That is never before earlier
  // ones.
  TimePoint book(unsigned wire, Direction direction, size_t bytes);
  // Runs `work`, which keeps `bytes` of memory until then. Equal times keep their order.
  void at(TimePoint time, size_t bytes, std::function<void()> work);

  // Whether a source that can wait should book more.
  bool has_room(unsigned wire) const;
  // Called whenever that may have changed.
  void set_on_progress(std::function<void()> on_progress) { on_progress_ = std::move(on_progress); }

 private:
  struct Wire {
    TimePoint free_at[2];  // by direction
    TimePoint last_arrival;
  };
  struct Held {
    size_t bytes;
    std::function<void()> work;
  };

  void run_due();

  Loop& loop_;
  Duration one_way_{};
  double bytes_per_second_ = 0;
  std::vector<Wire> wires_;
  std::multimap<TimePoint, Held> held_;
  size_t held_bytes_ = 0;
  Timer timer_;
  std::function<void()> on_progress_;
};

}  // namespace uma::node
