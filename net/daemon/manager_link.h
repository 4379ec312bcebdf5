// A node's or a switch's connection to the manager: it joins, and joins again after every break.
#pragma once

#include <list>
#include <optional>

#include "net/control/channel_ends.h"
#include "net/control/methods.h"
#include "net/daemon/options.h"
#include "net/messages/membership.h"
#include "topology/topology.h"

namespace uma::control {

class ManagerLink : public Methods<> {
 public:
  struct Handlers {
    // Adds what the manager must know, having stored nothing.
    std::function<void(messages::Join&)> describe;
    // After every join. topology() is there from the first call on.
    std::function<void()> on_joined;
  };

  ManagerLink(Loop& loop, const DaemonOptions& options, messages::Role role, Handlers handlers);
  ~ManagerLink();

  bool joined() const { return joined_; }
  // Why the manager last turned this daemon away; empty once it has joined.
  const std::string& refusal() const { return refusal_; }
  const Topology& topology() const { return *topology_; }
  // True if this stopped the loop because the daemon must start over: the manager had given it up
  // for lost, or has another topology now.
  bool must_start_over() const { return must_start_over_; }

  // While the manager is away or answers UMA_ERROR_NOT_READY, the call is sent again for up to the
  // peer timeout, so it must be safe to repeat. `on_reply` is called once, never from here.
  template <CallMessage M, class OnReply>
  void call(const M& message, OnReply on_reply) {
    call_raw(M::kMethod, Document::of(message), decoding<M>(std::move(on_reply)));
  }
  void call_raw(const std::string& method, const Document& params, OnRawReply on_reply);
  // Dropped unless joined().
  template <Notification M>
  void notify(const M& message) {
    if (joined_ && client_.channel() != nullptr) client_.channel()->notify(message);
  }

 private:
  struct RetriedCall;

  media::Address address() const;
  void join();
  void finish_join(const Reply<messages::Admission>& reply);
  void start_over(const std::string& reason);
  void note_refusal(const std::string& sentence);
  void send(const std::shared_ptr<RetriedCall>& call);
  void postpone(const std::shared_ptr<RetriedCall>& call);
  void retry();

  Loop& loop_;
  const DaemonOptions& options_;
  messages::Role role_;
  Handlers handlers_;
  std::string topology_text_;
  std::optional<Topology> topology_;
  bool joined_ = false;
  bool must_start_over_ = false;
  std::string refusal_;
  std::list<std::shared_ptr<RetriedCall>> postponed_;
  Timer retry_timer_;
  Timer join_timer_;
  Client client_;
};

// The settings that the topology gives to every data link. `salt` makes each link's faults differ.
media::Config medium_of(const Topology& topology, const std::string& name);
EndpointConfig endpoint_of(const Topology& topology, const ClusterKey& key, uint64_t salt);

}  // namespace uma::control
