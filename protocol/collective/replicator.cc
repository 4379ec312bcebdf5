// Copies multicast requests, and turns the nodes' shares into one answer.
#include "protocol/collective/replicator.h"

#include <algorithm>

namespace uma::collective {

size_t share_bytes(const Request& request, uint64_t copies) {
  if (request.action != Action::kLoadReduce || copies == 0) return 0;
  const Reduction reduction = request.reduction;
  return request.bytes / reduction.element_bytes() * reduction.bytes_in(form_after(copies));
}

Replicator::Replicator(SendToNode send, MayMeet may_meet)
    : send_(std::move(send)), may_meet_(std::move(may_meet)) {}

bool Replicator::receive_request(const Incoming& packet, const Request& request, Bytes payload) {
  Reader reader(payload);
  Bytes node_set;
  if (!reader.take(request.node_set_bytes, node_set) ||
      !request.is_well_formed(reader.rest().size())) {
    return false;
  }
  const std::vector<NodeId> nodes = decode_node_set(node_set);
  const auto may_meet = [&](NodeId node) { return may_meet_(packet.source, node); };
  if (nodes.empty() || !std::ranges::all_of(nodes, may_meet)) return false;

  std::map<Key, Open>& open = open_[packet.source];
  open.erase(open.lower_bound({request.stream, 0}),
             open.lower_bound({request.stream, request.oldest}));
  if (open.size() >= kMaxOpenPerNode) open.erase(open.begin());
  Open& entry = open[{request.stream, request.sequence}];
  entry = {request, {}, nodes.size()};
  for (const NodeId node : nodes) {
    entry.shares[node] = {};
    send_(node, packet.buffer);
  }
  return true;
}

bool Replicator::receive_share(const Incoming& packet) {
  Share share{packet.buffer, {}, {}};
  if (!packet.read(share.answer, share.data)) return false;
  const NodeId requester = share.answer.requester;
  const auto of_node = open_.find(requester);
  if (of_node == open_.end()) return true;
  const auto entry = of_node->second.find({share.answer.stream, share.answer.sequence});
  if (entry == of_node->second.end()) return true;
  Open& open = entry->second;
  const auto place = open.shares.find(packet.source);
  if (place == open.shares.end() ||
      share.data.size() != share_bytes(open.request, share.answer.value)) {
    return false;
  }
  if (place->second.packet) return true;
  place->second = std::move(share);
  if (--open.missing == 0) {
    answer(requester, open);
    of_node->second.erase(entry);
  }
  return true;
}

void Replicator::answer(NodeId requester, const Open& open) {
  const Request& request = open.request;
  Answer header{.requester = requester, .stream = request.stream, .sequence = request.sequence};
  std::vector<Operand> operands;
  for (const auto& [node, share] : open.shares) {
    if (header.status == UMA_OK) {
      header.status = share.answer.status;
      header.culprit = share.answer.culprit;
    }
    header.value += share.answer.value;
    if (!share.data.empty())
      operands.push_back({share.data.data(), form_after(share.answer.value)});
  }
  const size_t bytes = header.status == UMA_OK && !operands.empty() ? request.bytes : 0;
  Buffer packet = start_packet(kSwitchNode, requester, bytes_of(header), bytes);
  reduce(request.reduction, operands, bytes / request.reduction.element_bytes(),
         packet.extend(bytes).data(), Form::kElements);
  send_(requester, packet);
}

}  // namespace uma::collective
