// Which daemons are in the fabric: joins, departures and losses. It does no I/O.
#pragma once

#include <list>
#include <set>

#include "net/control/channel.h"
#include "topology/topology.h"

namespace uma::fabricd {

// The other end of one control connection. An operator's command never joins.
struct Caller {
  enum class Role { kOperator, kNode, kSwitch };

  Role role = Role::kOperator;
  unsigned number = 0;
  std::unique_ptr<control::Channel> channel;
  std::list<std::function<void()>> stalled;  // what it has asked during a stall

  // Throws a Failure unless it is a node that has joined.
  NodeId node() const;
};

struct Member {
  enum class State { kAbsent, kJoined, kLost, kLeft };

  State state = State::kAbsent;
  Caller* caller = nullptr;  // null for a moment, too, while a joined daemon dials again
  TimePoint give_up_at = kNever;
  int pid = 0;
  std::string host;
  Epoch epoch = Epoch::kNone;
  std::string why;  // it was lost
};

// "node 3" or "switch 0".
std::string name_of(Caller::Role role, unsigned number);

class Membership {
 public:
  // How long a daemon whose connection closed may take to come back before it is lost.
  static constexpr Duration kRedialGrace = 600ms;
  // How long a new manager waits for a sign that nodes were running before it.
  static constexpr Duration kStartGrace = 1s;

  struct Handlers {
    // That incarnation has died, left or been replaced, and is never taken back.
    std::function<void(Caller::Role, unsigned number, const Member&)> on_lost;
    // The connection no longer stands for a member, and is to be closed with this reason.
    std::function<void(const Caller&, const Failure&)> on_dismissed;
  };
  struct Application {
    Caller::Role role;
    unsigned number;
    Epoch epoch;
    int pid;
    std::string host;
    bool returning = false;  // it has been a member with this epoch
  };

  Membership(const Topology& topology, TimePoint now, Handlers handlers);

  // Throws a Failure. UMA_ERROR_STALE_HANDLE tells the daemon to start over with a new epoch.
  void join(Caller& caller, const Application& application);
  // These three ignore an operator.
  void leave(const Caller& caller);
  void expel(const Caller& caller, const std::string& why);
  void closed(const Caller& caller, const Failure& reason, TimePoint now);

  // A node says that an earlier manager gave this incarnation up.
  void learn_of_loss(unsigned node, Epoch epoch);
  // From now on, a node that ran under an earlier manager and has not joined must start over.
  void give_up_on_absent() { absent_are_lost_ = true; }
  // True while a node may yet come back from an earlier manager, with its memory.
  bool expects_returns(TimePoint now) const;

  // A node says that this bay has a pool.
  void await(NodeId bay);
  // The pool in this bay was ended on purpose.
  void vacate(NodeId bay);

  // When to call expire(). Only closed() makes it earlier.
  TimePoint deadline() const { return deadline_; }
  void expire(TimePoint now);

  const std::vector<Member>& nodes() const { return nodes_; }
  // Numbered rack x planes + plane.
  const std::vector<Member>& switches() const { return switches_; }
  // False while running nodes may not have told this manager what they know.
  bool settled(TimePoint now) const;

 private:
  Member& member_of(Caller::Role role, unsigned number);
  void lose(Caller::Role role, unsigned number, Member::State state, const std::string& why);

  Handlers handlers_;
  Duration peer_timeout_;
  TimePoint started_;
  TimePoint deadline_ = kNever;
  std::vector<Member> nodes_;
  std::vector<Member> switches_;
  std::set<NodeId> awaited_;  // absent, and perhaps running
  bool absent_are_lost_ = false;
  bool has_predecessor_ = false;
  std::set<std::pair<unsigned, Epoch>> lost_epochs_;
};

}  // namespace uma::fabricd
