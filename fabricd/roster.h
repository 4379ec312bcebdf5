// What the manager has to tell the daemons about the nodes. It does no I/O.
#pragma once

#include "fabricd/core/membership.h"
#include "net/messages/membership.h"

namespace uma::fabricd {

class Roster {
 public:
  using Entry = messages::MemberNews;

  explicit Roster(const std::vector<Member>& nodes) : nodes_(nodes) {}

  // For a daemon that has just joined.
  std::vector<Entry> whole() const;
  void changed(NodeId node) { changed_.insert(node); }
  // For every daemon, in one message: a thousand nodes may start at once.
  std::vector<Entry> take_changes();

  // A node that died while there was no manager is still a member to the others, until this call.
  // It is due that long after the manager's start.
  void give_up_on_absent();
  static Duration patience(const Topology& topology) {
    return Membership::kStartGrace + topology.peer_timeout;
  }

 private:
  Entry entry_of(NodeId node) const;

  const std::vector<Member>& nodes_;
  std::set<NodeId> changed_;
  bool absent_are_lost_ = false;
};

}  // namespace uma::fabricd
