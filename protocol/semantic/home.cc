#include "protocol/semantic/home.h"

namespace uma {

Home::Session& Home::session_of(NodeId node, Epoch epoch) {
  return sessions_[uint64_t{node} << 32 | static_cast<uint32_t>(epoch)];
}

void Home::receive(Plane plane, const PacketHeader& header, Bytes body) {
  Reader reader(body);
  Request request{.plane = plane, .packet = header};
  if (!reader.read(request.header) || request.header.destination_epoch != epoch_ ||
      request.header.answer_bytes > kMaxPayloadBytes) {
    return;
  }
  Session& session = session_of(header.source.node(), request.header.source_epoch);
  if (session.retired) return;

  settle(session, request.header.settled);
  if (header.kind == PacketKind::kRequest) accept(session, request, reader.rest());
  while (!session.early.empty() && session.early.begin()->first <= session.next) {
    const auto entry = session.early.extract(session.early.begin());
    const Early& early = entry.mapped();
    session.bytes -= early.operations.size() + kRequestHeaderBytes;
    if (entry.key() == session.next) apply(session, early.request, early.operations.bytes());
  }
}

void Home::settle(Session& session, uint64_t settled) {
  while (!session.answers.empty() && session.next - session.answers.size() < settled) {
    session.bytes -= session.answers.front().size();
    session.answers.pop_front();
  }
  // The requester gave up on the ones between, and reported that to its programs.
  session.next = std::max(session.next, settled);
}

void Home::accept(Session& session, const Request& request, Bytes operations) {
  const uint64_t sequence = request.header.sequence;
  if (sequence < session.next) {
    ++replays_;
    if (reapply_replays_) execute(memory_, request.header.channel, operations, {});
    const uint64_t age = session.next - sequence;
    if (age <= session.answers.size()) {
      planes_.send(request.plane, session.answers[session.answers.size() - age]);
    }
  } else if (session.bytes > 2 * kPairWindowBytes) {
    // Only a requester that ignores the window gets here.
  } else if (sequence == session.next) {
    apply(session, request, operations);
  } else if (const auto [entry, is_new] = session.early.try_emplace(sequence); is_new) {
    entry->second = {request, Buffer::copy_of(operations)};
    session.bytes += operations.size() + kRequestHeaderBytes;
  } else {
    entry->second.request.plane = request.plane;
  }
}

void Home::apply(Session& session, const Request& request, Bytes operations) {
  const size_t answer_bytes = request.header.answer_bytes;
  Buffer reply = Buffer::with_capacity(sizeof(PacketHeader) + sizeof(ReplyHeader) + answer_bytes);
  reply.append(bytes_of(PacketHeader{.destination = request.packet.source,
                                     .source = request.packet.destination,
                                     .traffic_class = TrafficClass::kReply,
                                     .kind = PacketKind::kReply}));
  const MutableBytes header = reply.extend(sizeof(ReplyHeader));
  const Outcome outcome =
      execute(memory_, request.header.channel, operations, reply.extend(answer_bytes));
  if (outcome.status != UMA_OK) reply.truncate(reply.size() - answer_bytes);
  const ReplyHeader filled{.source_epoch = epoch_,
                           .destination_epoch = request.header.source_epoch,
                           .sequence = session.next++,
                           .failed_address = outcome.failed_address,
                           .status = outcome.status,
                           .ended_owner = outcome.ended_owner};
  std::memcpy(header.data(), &filled, sizeof filled);
  session.bytes += reply.size();
  session.answers.push_back(reply);
  planes_.send(request.plane, std::move(reply));
}

void Home::retire(NodeId node, Epoch epoch) { session_of(node, epoch) = {.retired = true}; }

size_t Home::retained_bytes() const {
  size_t bytes = 0;
  for (const auto& [key, session] : sessions_) bytes += session.bytes;
  return bytes;
}

}  // namespace uma
