#include "protocol/coherence/exchange.h"

#include <algorithm>

namespace uma::coherence {
namespace {

bool goes_to_site(Kind kind) { return kind >= Kind::kRecall; }

}  // namespace

Exchange::Exchange(const Config& config, LossyNetwork& network, Handlers handlers)
    : config_(config),
      handlers_(std::move(handlers)),
      streams_(config.self, config.epoch, network, std::bind_front(&Exchange::receive, this)),
      next_ticket_(static_cast<uint64_t>(config.epoch) << 32) {}

void Exchange::call(NodeId to, Message message, OnMessage on_answer, Bytes head, Bytes tail) {
  message.ticket = ++next_ticket_;
  calls_.emplace(message.ticket, Open{to, std::move(on_answer)});
  if (streams_.is_gone(to)) doomed_.push_back(message.ticket);
  tell(to, message, head, tail);
}

void Exchange::tell(NodeId to, const Message& message, Bytes head, Bytes tail) {
  send(to, goes_to_site(message.kind), message, head, tail);
}

void Exchange::answer(const ReceivedMessage& call, Message answer, Bytes body) {
  answer.kind = Kind::kAnswer;
  answer.ticket = call.message.ticket;
  send(call.from, !goes_to_site(call.message.kind), answer, body, {});
}

void Exchange::refuse(const ReceivedMessage& call, uma_status status, std::string_view sentence) {
  answer(call, {.status = status}, bytes_of_text(sentence));
}

void Exchange::send(NodeId to, bool to_site, const Message& message, Bytes head, Bytes tail) {
  Buffer packet = Buffer::with_capacity(ReliableStreams::kHeaderBytes + sizeof message +
                                        head.size() + tail.size());
  packet.extend(ReliableStreams::kHeaderBytes);
  packet.append(bytes_of(message));
  packet.append(head);
  packet.append(tail);
  if (to == config_.self && !(to_site && config_.isolated)) {
    local_.push_back(std::move(packet));
  } else {
    streams_.send(to, std::move(packet));
  }
  handlers_.on_work();
}

void Exchange::deliver_local() {
  while (!local_.empty() || !doomed_.empty()) {
    for (const uint64_t ticket : std::exchange(doomed_, {})) fail(ticket);
    if (local_.empty()) continue;
    const Buffer packet = std::move(local_.front());
    local_.pop_front();
    receive(config_.self, packet.bytes().subspan(ReliableStreams::kHeaderBytes));
  }
}

void Exchange::receive(NodeId from, Bytes bytes) {
  Reader reader(bytes);
  ReceivedMessage incoming{.from = from};
  if (!reader.read(incoming.message) || incoming.message.kind == Kind::kProbe) return;
  incoming.body = reader.rest();
  if (incoming.message.status > UMA_ERROR_SYSTEM) incoming.message.status = UMA_ERROR_PROTOCOL;
  if (incoming.message.kind != Kind::kAnswer) return handlers_.on_call(incoming);
  const auto entry = calls_.find(incoming.message.ticket);
  if (entry == calls_.end() || entry->second.to != from) return;
  calls_.extract(entry).mapped().on_answer(incoming);
}

void Exchange::fail(uint64_t ticket) {
  const auto entry = calls_.extract(ticket);
  if (entry.empty()) return;
  const Open& open = entry.mapped();
  const std::string sentence = "node " + std::to_string(open.to) + " was lost";
  open.on_answer({open.to, {.status = UMA_ERROR_NODE_LOST}, bytes_of_text(sentence)});
}

void Exchange::on_node_lost(NodeId node, Epoch epoch) {
  streams_.forget(node, epoch);
  std::vector<uint64_t> tickets;
  for (const auto& [ticket, open] : calls_) {
    if (open.to == node) tickets.push_back(ticket);
  }
  std::ranges::sort(tickets);
  for (const uint64_t ticket : tickets) fail(ticket);
}

}  // namespace uma::coherence
