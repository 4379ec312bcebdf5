// A switch's side of multicast: it copies a request to a group's nodes and combines their answers.
#pragma once

#include <map>
#include <unordered_map>

#include "protocol/collective/request.h"

namespace uma::collective {

class Replicator {
 public:
  // Beyond this the switch forgets a request, and its node sends it again.
  static constexpr size_t kMaxOpenPerNode = 256;

  Replicator(SendToNode send, MayMeet may_meet);

  // Each returns false for a packet that no correct node sends.
  bool receive_request(const Incoming& packet, const Request& request, Bytes payload);
  bool receive_share(const Incoming& packet);
  void link_down(NodeId node) { open_.erase(node); }

 private:
  struct Share {
    Buffer packet;  // empty until it has come
    Answer answer;
    Bytes data;
  };
  struct Open {
    Request request;
    std::map<NodeId, Share> shares;
    size_t missing = 0;
  };
  using Key = std::pair<uint64_t, uint64_t>;  // stream, sequence

  void answer(NodeId requester, const Open& open);

  SendToNode send_;
  MayMeet may_meet_;
  std::unordered_map<NodeId, std::map<Key, Open>> open_;
};

// The size of the data in a share, or in an answer, that stands for this many copies.
size_t share_bytes(const Request& request, uint64_t copies);

}  // namespace uma::collective
