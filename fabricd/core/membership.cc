#include "fabricd/core/membership.h"

#include <fmt/core.h>

#include <algorithm>

namespace uma::fabricd {

using Role = Caller::Role;

std::string name_of(Role role, unsigned number) {
  return fmt::format("{} {}", role == Role::kNode ? "node" : "switch", number);
}

NodeId Caller::node() const {
  if (role != Role::kNode) throw Failure(UMA_ERROR_ACCESS_DENIED, "only a node may make that call");
  return static_cast<NodeId>(number);
}

Membership::Membership(const Topology& topology, TimePoint now, Handlers handlers)
    : handlers_(std::move(handlers)),
      peer_timeout_(topology.peer_timeout),
      started_(now),
      nodes_(topology.nodes.size()),
      switches_(topology.switch_count()) {
  for (size_t node = topology.declared_nodes(); node-- > 0;) await(static_cast<NodeId>(node));
}

void Membership::await(NodeId bay) {
  if (member_of(Role::kNode, bay).state == Member::State::kAbsent) awaited_.insert(bay);
}

void Membership::vacate(NodeId bay) {
  Member& member = member_of(Role::kNode, bay);
  if (member.state == Member::State::kLost) member.state = Member::State::kLeft;
  if (member.state == Member::State::kJoined) {
    lose(Role::kNode, bay, Member::State::kLeft, "has left the fabric");
  }
}

bool Membership::settled(TimePoint now) const {
  return awaited_.empty() || now - started_ > kStartGrace;
}

bool Membership::expects_returns(TimePoint now) const {
  return !absent_are_lost_ && (has_predecessor_ ? !awaited_.empty() : !settled(now));
}

Member& Membership::member_of(Role role, unsigned number) {
  std::vector<Member>& members = role == Role::kNode ? nodes_ : switches_;
  if (number >= members.size()) {
    throw Failure(UMA_ERROR_UNKNOWN_DEVICE, fmt::format("the topology has no {}; its last is {}",
                                                        name_of(role, number), members.size() - 1));
  }
  return members[number];
}

void Membership::join(Caller& caller, const Application& application) {
  const auto& [role, number, epoch, pid, host, returning] = application;
  if (caller.role != Role::kOperator) throw Failure(UMA_ERROR_PROTOCOL, "it has joined already");
  Member& member = member_of(role, number);
  // It ran under an earlier manager, and has been given up or replaced since.
  const bool missed = returning && (member.state == Member::State::kAbsent ? absent_are_lost_
                                                                           : member.epoch != epoch);
  if (role == Role::kNode && (missed || lost_epochs_.contains({number, epoch}))) {
    throw Failure(UMA_ERROR_STALE_HANDLE, "the manager had given this node up for lost");
  }
  if (member.caller != nullptr && member.epoch != epoch) {
    throw Failure(UMA_ERROR_ACCESS_DENIED,
                  fmt::format("{} is already running on {}, as pid {}", name_of(role, number),
                              member.host, member.pid));
  }
  if (member.state == Member::State::kJoined && member.epoch != epoch) {
    lose(role, number, Member::State::kLost, "has restarted");
  }
  if (Caller* earlier = member.caller) {
    earlier->role = Role::kOperator;
    handlers_.on_dismissed(*earlier, Failure(UMA_ERROR_NODE_LOST, "it has dialled again"));
  }
  if (role == Role::kNode) awaited_.erase(static_cast<NodeId>(number));
  if (returning && member.state == Member::State::kAbsent) has_predecessor_ = true;

  member = {
      .state = Member::State::kJoined, .caller = &caller, .pid = pid, .host = host, .epoch = epoch};
  caller.role = role;
  caller.number = number;
}

void Membership::learn_of_loss(unsigned node, Epoch epoch) {
  const Member& member = member_of(Role::kNode, node);
  if (!lost_epochs_.emplace(node, epoch).second || member.epoch != epoch) return;
  const std::string why = "an earlier manager had given it up";
  if (member.caller != nullptr) return expel(*member.caller, why);
  lose(Role::kNode, node, Member::State::kLost, "is lost: " + why);
}

void Membership::leave(const Caller& caller) {
  if (caller.role == Role::kOperator) return;
  lose(caller.role, caller.number, Member::State::kLeft, "has left the fabric");
}

void Membership::expel(const Caller& caller, const std::string& why) {
  if (caller.role == Role::kOperator) return;
  lose(caller.role, caller.number, Member::State::kLost, "is lost: " + why);
  handlers_.on_dismissed(caller, Failure(UMA_ERROR_NODE_LOST, why));
}

void Membership::closed(const Caller& caller, const Failure& reason, TimePoint now) {
  if (caller.role == Role::kOperator) return;
  Member& member = member_of(caller.role, caller.number);
  member.caller = nullptr;
  if (reason.status() == UMA_ERROR_TIMEOUT) {
    return lose(caller.role, caller.number, Member::State::kLost,
                fmt::format("is lost: it was silent for {:g} s", to_seconds(peer_timeout_)));
  }
  member.give_up_at = now + kRedialGrace;
  deadline_ = std::min(deadline_, member.give_up_at);
}

void Membership::expire(TimePoint now) {
  deadline_ = kNever;
  for (const Role role : {Role::kNode, Role::kSwitch}) {
    const std::vector<Member>& members = role == Role::kNode ? nodes_ : switches_;
    for (unsigned number = 0; number < members.size(); ++number) {
      if (members[number].give_up_at <= now) {
        lose(role, number, Member::State::kLost, "is lost: its connection closed");
      }
      deadline_ = std::min(deadline_, members[number].give_up_at);
    }
  }
}

void Membership::lose(Role role, unsigned number, Member::State state, const std::string& why) {
  Member& member = member_of(role, number);
  if (member.caller != nullptr) member.caller->role = Role::kOperator;
  member.caller = nullptr;
  member.state = state;
  member.give_up_at = kNever;
  member.why = name_of(role, number) + " " + why;
  if (role == Role::kNode) lost_epochs_.emplace(number, member.epoch);
  handlers_.on_lost(role, number, member);
}

}  // namespace uma::fabricd
