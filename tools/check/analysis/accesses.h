// Enters reads and writes in the shadow, after comparing each with those that are there.
#pragma once

#include "tools/check/analysis/conflicts.h"
#include "tools/check/analysis/lifetimes.h"

namespace uma::check {

class Accesses {
 public:
  // `has_room` is asked now and then in a long access, which is cut short if it says no.
  Accesses(Findings& findings, Lifetimes& lifetimes, Shadow& fabric, std::function<bool()> has_room)
      : findings_(findings),
        lifetimes_(lifetimes),
        fabric_(fabric),
        has_room_(std::move(has_room)) {}

  // `event` is the agent's, or the part of it that falls on one copy of multicast memory.
  void take(Agent& agent, const Event& event);
  std::vector<Step> polls() const;

 private:
  // One event, as it passes over its cells.
  struct Visit {
    Agent& agent;
    const Event& event;
    Access access;
    Spot spot;
    std::optional<Message> composed;
    MessagePtr last_before;  // what the last cell had, and what the write made of that
    MessagePtr last_after;
    uint64_t unwritten = 0;  // bytes in a row
  };

  void pass_over(Visit& visit, Shadow& shadow, uint64_t begin, uint64_t end);
  // Whether the cell cannot be judged without telling the warps of a striped access apart.
  static bool needs_stripes_apart(const Visit& visit, const Cell& cell, uint64_t place);
  void take_stripes(Visit& visit, Shadow& shadow, uint64_t begin, uint64_t end);
  void read(Visit& visit, Cell& cell, uint64_t place);
  void write(Visit& visit, Cell& cell, uint64_t place);
  // Reports what is wrong between the two. True if the earlier one needs no further watching.
  bool compare(Visit& visit, const Pair& pair);
  void report(const Visit& visit, const Pair& pair, std::optional<Finding::Kind> kind,
              bool may_be_poll);
  void require_written(Visit& visit, const Cell& cell, uint64_t place);
  void learn_from_outside(Visit& visit);
  static MessagePtr message_for(Visit& visit, const Cell& cell);
  static Clock landed_before(Visit& visit);

  Findings& findings_;
  Lifetimes& lifetimes_;
  Shadow& fabric_;
  std::function<bool()> has_room_;
  Sites sites_;
  boost::unordered_flat_map<std::pair<const Site*, const Site*>, Finding*> reported_;
  // A read learns only after all of its cells are checked: one part of it cannot vouch for another.
  std::vector<Sighting> sightings_;
};

}  // namespace uma::check
