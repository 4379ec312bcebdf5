// The manager's control connections, and the daemons behind them. It stores nothing on disk, and
// learns all of it again from the daemons.
#pragma once

#include <list>

#include "fabricd/core/membership.h"
#include "net/control/channel_ends.h"
#include "net/control/methods.h"
#include "net/messages/membership.h"

namespace uma::fabricd {

using control::Done;
using control::Responder;

// A part of the manager. It registers its methods with the Registry.
class Service {
 public:
  virtual ~Service() = default;
  // Also when the same incarnation joins again. The daemon already has the topology.
  virtual void on_joined(const Caller& /*caller*/, const messages::Join& /*join*/) {}
  // That incarnation has died, left or been replaced, and is never taken back.
  virtual void on_node_lost(NodeId /*node*/, Epoch /*epoch*/) {}
  virtual void on_switch_lost(unsigned /*number*/) {}
};

class Registry : public control::Methods<Caller&> {
 public:
  static constexpr Duration kRedialGrace = Membership::kRedialGrace;
  static constexpr Duration kStartGrace = Membership::kStartGrace;
  // Connections beyond two for each daemon: its own, and its next or a command on its host.
  static constexpr size_t kSpareConnections = 1024;

  Registry(Loop& loop, const Topology& topology, const media::Address& address,
           const ClusterKey& key);

  void add(Service& service) { services_.push_back(&service); }

  Loop& loop() const { return loop_; }
  const Topology& topology() const { return topology_; }
  media::Address address() const { return server_.address(); }
  const std::vector<Member>& nodes() const { return membership_.nodes(); }
  // Numbered rack x planes + plane.
  const std::vector<Member>& switches() const { return membership_.switches(); }
  // False while running nodes may not have told this manager what they know. A call that depends
  // on that fails with UMA_ERROR_NOT_READY, and the node sends it again.
  bool settled() const { return membership_.settled(loop_.now()); }
  void give_up_on_absent() { membership_.give_up_on_absent(); }
  bool expects_returns() const { return membership_.expects_returns(loop_.now()); }
  void await(NodeId bay) { membership_.await(bay); }
  void vacate(NodeId bay);
  // A bay that has had no pool under this manager, or whose pool has left.
  bool is_vacant(size_t node) const;
  // Gives a daemon up for lost. A node then starts over.
  void expel(const Caller& caller, const std::string& why);

  // Throws UMA_ERROR_UNKNOWN_DEVICE unless the topology has it.
  void require_node(size_t node) const;

  // Fails with UMA_ERROR_NODE_LOST, or with UMA_ERROR_NOT_READY if the node may yet come.
  template <control::CallMessage M>
  void pass_to_node(NodeId node, const M& message,
                    const Responder<typename M::Result>& responder) const {
    relay({node, M::kMethod, control::Document::of(message)}, responder);
  }
  template <control::CallMessage M, class OnReply>
  void call_node(NodeId node, const M& message, OnReply on_reply) const {
    relay({node, M::kMethod, control::Document::of(message)},
          control::RawResponder::to(control::decoding<M>(std::move(on_reply))));
  }
  // Dropped unless it is connected.
  template <control::Notification M>
  static void notify(const Member& member, const M& message) {
    if (member.caller != nullptr) member.caller->channel->notify(message);
  }

  // A fault: for that long the manager is alive, and what nodes ask of it waits.
  void stall(Duration duration) { stall_.set_after(duration); }
  bool is_stalled() const { return stall_.deadline() != kNever; }

 private:
  bool is_stalled(const Caller& caller) const;
  void end_stall();
  void accept(std::unique_ptr<control::Channel> channel);
  void check_place(size_t node, bool in_bay) const;
  void join(Caller& caller, const messages::Join& request,
            const Responder<messages::Admission>& responder);
  void relay(const messages::Relay& call, const control::RawResponder& responder) const;
  void report_loss(Caller::Role role, unsigned number, const Member& member);
  void expire();

  Loop& loop_;
  const Topology& topology_;
  std::string topology_text_;
  Membership membership_;
  std::vector<Service*> services_;
  std::list<Caller> callers_;
  Timer expiry_;
  Timer stall_;
  control::Server server_;
};

}  // namespace uma::fabricd
