// Forms a job's team once all its ranks have made their first collective call.
//
// If a rank is gone by then, that call fails, and the team forms only when all the rest shrink it.
// After that the manager has no part in the team, so nothing here needs to outlive it.
#pragma once

#include <list>
#include <optional>
#include <unordered_map>

#include "fabricd/core/registry.h"
#include "net/messages/teams.h"
#include "net/waits/wait.h"

namespace uma::fabricd {

class Jobs : public Service {
 public:
  explicit Jobs(Registry& registry);

  void on_node_lost(NodeId node, Epoch epoch) override;
  void add_waits(std::vector<waits::Wait>& waits) const;

 private:
  struct Rank {
    enum State : uint8_t { kAbsent, kAttached, kJoined, kSurviving, kGone };

    State state = kAbsent;
    NodeId node = 0;
    uint64_t token = 0;
    Epoch epoch{};  // of its node

    bool is_there() const { return state != kAbsent && state != kGone; }
  };
  // One name can stand for several runs: a launcher may start one program after another.
  struct Run {
    std::string label;
    ChannelId channel{};
    std::vector<Rank> ranks;
    bool formed = false;
    std::optional<Failure> failure;
    TimePoint touched;
  };

  void on_rank(const Caller& caller, const messages::RankNews& news);
  void on_ranks_ended(const Caller& caller, const messages::RanksEnded& news);
  Run* run_of(const messages::RankNews& news, bool may_add);
  void lose(Run& run, Rank& rank, const Failure& failure);
  void advance(Run& run);
  void form(Run& run);
  void announce(const Run& run, NodeId node);
  void tell_failure(Rank& rank, const Failure& failure, bool is_final);
  void sweep();

  Registry& registry_;
  std::unordered_map<uint64_t, std::list<Run>> jobs_;  // oldest run first
  Timer sweeper_;
};

}  // namespace uma::fabricd
